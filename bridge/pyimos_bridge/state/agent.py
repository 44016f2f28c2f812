"""The Python state of one NetLogo agent."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from pyimos.core.errors import InputError
from pyimos.core.interactions import Interaction, Interactions
from pyimos.learners.interaction_updates import (
    declare_interaction,
    get_current_interactions,
    revalue_interaction,
)
from pyimos.learners.registry import (
    LEARNERS,
    get_learner_factory,
    get_learner_name,
    is_adapter,
    make_learner,
    takes_observations,
    takes_vectors,
)
from pyimos.traces.decision_log import DecisionLog
from pyimos.traces.log import LifeLog
from pyimos_bridge.state.loading import load_learner_kind
from pyimos_bridge.state.recording import TraceRecording

if TYPE_CHECKING:
    from pyimos.learners.agent import Agent as Decider

MAX_RECENT_STEPS = 10_000


class LearnerSpec(NamedTuple):
    """The arguments of a learner that is instantiated once its interactions are declared."""

    name: str
    seed: int
    options: dict[str, Any]


class Agent:
    """The learner and the step statistics of one NetLogo agent.

    ``imos:create`` sets `learner_spec`. The first use of `learner` replaces that with
    `learner_instance`, and `start` or `start_deciding` creates `log`.

    Attributes
    ----------
    who : int
        The who number of a turtle, or -1 for any other agent.
    name : str
        The name that NetLogo prints, such as "turtle 0".
    log : LifeLog, DecisionLog or None
        The step count, or None before the life has started.
    decider : pyimos.Agent or None
        The learner and the episode of an agent that uses the observation-first interface.
    total_proclivity : float
        The sum of the proclivities of all steps.
    recent_proclivities : deque of float
        The proclivities of the last 10,000 steps.
    """

    def __init__(self, recording: TraceRecording, who: int, name: str) -> None:
        self._recording = recording
        self.who = who
        self.name = name
        self.reset()

    def reset(self) -> None:
        self.learner_spec: LearnerSpec | None = None
        self.declared_interactions = Interactions()
        self.learner_instance: Any = None
        self.log: LifeLog | DecisionLog | None = None
        self.decider: Decider | None = None
        self._choice_watched_values: Sequence[Any] = ()  # for the trace row of a death
        self.total_proclivity = 0.0
        self.recent_proclivities: deque[float] = deque(maxlen=MAX_RECENT_STEPS)

    @property
    def has_learner(self) -> bool:
        return self.learner_instance is not None or self.learner_spec is not None

    @property
    def learner(self) -> Any:
        """The learner, which is instantiated from `learner_spec` on first use."""
        self.require_learner()
        if self.learner_spec is not None:
            interactions, (name, seed, options) = self.declared_interactions, self.learner_spec
            if not interactions and not takes_observations(LEARNERS.get_factory(name)):
                raise self._make_no_interaction_error()
            self.set_learner(make_learner(name, interactions, seed, options), interactions)
        return self.learner_instance

    @property
    def interactions(self) -> Interactions:
        self.require_learner()
        return self.declared_interactions

    def require_learner(self) -> None:
        if not self.has_learner:
            raise InputError(
                f"({self.name}) has no learner. Call imos:create or imos:share-learner first."
            )

    def create_learner(self, spec: LearnerSpec) -> None:
        """Begin a new life from `spec`. Only a learner of sensor vectors is instantiated now."""
        factory = get_learner_factory(spec.name, spec.options)
        if takes_vectors(factory):
            self.set_learner(factory(seed=spec.seed, **spec.options))
            return
        if spec.name in LEARNERS.built_in:
            # Report an invalid option at this line of the model, not at the first step.
            factory([("", "", 0)], seed=spec.seed, **spec.options)
            load_learner_kind(spec.name)
        self.reset()
        self.learner_spec = spec

    def set_learner(self, learner: Any, interactions: Iterable[Interaction] | None = None) -> None:
        """Begin a new life with the instance `learner`."""
        load_learner_kind(get_learner_name(learner))
        if interactions is None:
            interactions = getattr(learner, "interactions", ())
        current_interactions = get_current_interactions(learner, Interactions(interactions))
        self.reset()
        self.learner_instance, self.declared_interactions = learner, current_interactions

    def continue_life(self, log: LifeLog) -> None:
        """Step the life of `log`, which the caller has started and continues to record."""
        self.set_learner(log.learner)
        self.log, self.declared_interactions = log, log.interactions

    def declare_interaction(self, action: str, outcome: str, proclivity: float) -> None:
        options = getattr(self.learner_spec or self.learner_instance, "options", {})
        is_declared = (action, outcome) in self.declared_interactions.proclivities
        if is_declared and options.get("keep_first_proclivity"):
            return
        if self.learner_spec is None:
            learner = self._get_outcome_learner()
            declare_interaction(learner, self.declared_interactions, action, outcome, proclivity)
        else:
            self.declared_interactions.declare(action, outcome, proclivity)

    def revalue_interaction(self, action: str, outcome: str, proclivity: float) -> None:
        if self.learner_spec is None:
            learner = self._get_outcome_learner()
            revalue_interaction(learner, self.declared_interactions, action, outcome, proclivity)
        else:
            self.declared_interactions.revalue(action, outcome, proclivity)

    def start(self, progress: tuple[int, int] = (0, 1)) -> str:
        """Return the current action, first starting the life at (steps, phase) if necessary."""
        log = self.log
        if not isinstance(log, LifeLog):
            learner, map_rows = self._get_outcome_learner(), self._recording.map_rows
            if takes_observations(learner) and not self.declared_interactions:
                raise self._make_no_interaction_error()
            log = self.log = LifeLog(learner, self.declared_interactions, {}, map_rows, progress)
            self._recording.attach_log(log, self.who, self.name)
        return log.action

    def step(self, outcome: Any, proclivity: Any, watched_values: Sequence[Any]) -> str:
        """Pass `outcome` to the learner, and return its next action."""
        log = self.log
        if not isinstance(log, LifeLog):
            self.require_learner()
            self._require_outcome_interface()
            raise InputError(
                f"({self.name}) has not started. Get its first action from imos:start."
            )
        self._add_proclivity(log.step(outcome, proclivity, watched_values))
        return log.action

    def make_decider(self, default_seed: int | None = None) -> Decider:
        """Return a `pyimos.Agent` for the learner, or for a new fitted-q from `default_seed`."""
        from pyimos.learners.agent import Agent as Decider

        if self.log is not None or _has_stepped_on_history(self.learner_instance):
            raise InputError(
                f"The learner of ({self.name}) takes outcomes, from imos:start and "
                "imos:next-action, so it cannot be shared or used with imos:choose-action. "
                "Call imos:create for a new learner."
            )
        if self.learner_instance is not None or self.declared_interactions:
            return Decider(self.learner)
        name, seed, options = self.learner_spec or LearnerSpec("fitted-q", default_seed or 0, {})
        return Decider(name, seed=seed, **options)

    def start_deciding(
        self, decider: Decider, shared_name: str | None = None, progress: tuple[int, int] = (0, 1)
    ) -> DecisionLog:
        """Begin a life of the observation-first interface at (steps, phase)."""
        self.set_learner(decider.learner)
        self.decider = decider
        log = self.log = DecisionLog(
            decider.learner, self._recording.map_rows, progress, shared_name
        )
        self._recording.attach_log(log, self.who, self.name)
        return log

    def choose_action(self, observation: Any, actions: Any, watched_values: Sequence[Any]) -> Any:
        """Complete the pending decision, and return an item of `actions`."""
        decider = self.decider
        assert decider is not None
        choice, reward = decider.last_choice, decider.episode.reward
        action = decider.choose_action(observation, actions)
        if choice is not None:
            self._add_decision(choice, reward, decider.last_choice, watched_values)
        self._choice_watched_values = watched_values
        return action

    @property
    def has_pending_decision(self) -> bool:
        return self.decider is not None and self.decider.last_choice is not None

    def end_episode(self, watched_values: Sequence[Any] | None = None) -> None:
        """Complete any pending decision. A dead agent has no `watched_values`."""
        decider = self.decider
        if decider is not None and decider.last_choice is not None:
            values = self._choice_watched_values if watched_values is None else watched_values
            self._add_decision(decider.last_choice, decider.episode.reward, None, values)
            decider.end_episode()

    def set_learning(self, enabled: bool) -> None:
        self.require_learner()
        if self.learner_spec is not None and (enabled or self.learner_spec.name == "random"):
            return
        if self.learner_spec is not None and not self.declared_interactions:
            # With no interaction, a learner of outcomes can only be meant for imos:choose-action.
            self.set_learner(self.make_decider().learner)
        learner = self.learner
        if hasattr(learner, "freeze"):
            if enabled:
                learner.thaw()
            elif not getattr(learner, "frozen", False):
                learner.freeze()
        elif not enabled and (name := get_learner_name(learner)) != "random":
            raise InputError(
                f"The {name} learner of ({self.name}) can be frozen only once it has used "
                "imos:choose-action. With imos:next-action, use fitted-q or q-learning."
            )

    def _add_decision(
        self, choice: Any, reward: float, next_choice: Any, watched_values: Sequence[Any]
    ) -> None:
        assert isinstance(self.log, DecisionLog)
        self.log.add_decision(choice, reward, next_choice, watched_values)
        self._add_proclivity(reward)

    def _add_proclivity(self, proclivity: float) -> None:
        self.total_proclivity += proclivity
        self.recent_proclivities.append(proclivity)
        if (run_proclivities := self._recording.proclivities) is not None:
            run_proclivities.add_proclivity(proclivity)

    def _make_no_interaction_error(self) -> InputError:
        return InputError(
            f"({self.name}) has no interaction. Call imos:interaction or imos:choose-action first."
        )

    def _require_outcome_interface(self) -> None:
        learner = self.learner_instance
        has_observed = (
            takes_observations(learner)
            and (is_adapter(learner) or learner.encoder.sensor_types is not None)
            and not _has_stepped_on_history(learner)
        )
        if self.decider is not None or has_observed:
            raise InputError(
                f"The learner of ({self.name}) takes observations, from imos:choose-action, so it "
                "has no interactions or outcomes. Call imos:create for a new learner."
            )

    def _get_outcome_learner(self) -> Any:
        self._require_outcome_interface()
        if takes_vectors(self.learner):
            raise InputError(f"The learner of ({self.name}) takes sensor values, not outcomes.")
        return self.learner


def _has_stepped_on_history(learner: Any) -> bool:
    """Return whether `learner` takes observations, but has had its last outcomes as those."""
    return takes_observations(learner) and getattr(learner, "action", None) is not None
