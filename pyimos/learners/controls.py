"""Two baseline learners, used as experimental controls."""

from collections.abc import Iterable
from typing import Annotated, Any

import msgspec

from pyimos.core.interactions import Interaction, InteractionKey
from pyimos.core.random_streams import choose_uniformly
from pyimos.learners.base import BaseLearner
from pyimos.learners.estimating import EstimatingLearner


class Random(BaseLearner):
    """A baseline that selects actions uniformly at random and does not learn.

    Parameters
    ----------
    interactions : iterable of (str, str, float)
        The initial (action, outcome, proclivity) triples.
    seed : int, default 0
        The seed for selecting actions.
    """

    def __init__(self, interactions: Iterable[Interaction], *, seed: int = 0) -> None:
        super().__init__(interactions, seed=seed)

    def choose(self) -> str:
        return choose_uniformly(self.random, self.interactions.actions)

    def learn(self, action: str, outcome: str, proclivity: float) -> None:
        pass

    def memory(self) -> None:
        return None

    def recall(self, memory: None) -> None:
        pass


class _StoredReactiveMemory(msgspec.Struct):
    last_interaction: InteractionKey | None = msgspec.field(name="last")
    counts: list[tuple[InteractionKey | None, str, str, Annotated[int, msgspec.Meta(ge=1)]]]


class Reactive(EstimatingLearner):
    """A baseline that selects the action with the highest mean proclivity after the last step.

    The means are conditional on the last interaction. Untried actions are selected first, and
    ties are broken at random. If an interaction's proclivity varies, 5% of actions are random.

    Parameters
    ----------
    interactions : iterable of (str, str, float)
        The initial (action, outcome, proclivity) triples.
    seed : int, default 0
        The seed for breaking ties.
    """

    def __init__(self, interactions: Iterable[Interaction], *, seed: int = 0) -> None:
        super().__init__(interactions, seed=seed)
        self._last_interaction: InteractionKey | None = None
        # By previous interaction, action and outcome. Unlike sums, counts survive a revaluation.
        self._counts: dict[InteractionKey | None, dict[str, dict[str, int]]] = {}

    def choose(self) -> str:
        counts_by_action = self._counts.get(self._last_interaction, {})
        if len(counts_by_action) < len(self.interactions.outcomes):
            untried_actions = [
                action for action in self.interactions.outcomes if action not in counts_by_action
            ]
            return choose_uniformly(self.random, untried_actions)
        proclivities, estimates = self.interactions.proclivities, self._estimates
        if estimates and self._draw_exploration():
            return choose_uniformly(self.random, self.interactions.actions)
        best_actions: list[str] = []
        best_mean = 0.0
        for action, outcome_counts in counts_by_action.items():
            total = 0.0
            for outcome, count in outcome_counts.items():
                key = action, outcome
                total += (estimates[key] if key in estimates else proclivities[key]) * count
            mean = total / sum(outcome_counts.values())
            # Rounding error must not break a tie between fractional proclivities.
            if best_actions and abs(mean - best_mean) <= 1e-12 * abs(mean):
                best_actions.append(action)
            elif not best_actions or mean > best_mean:
                best_actions, best_mean = [action], mean
        return choose_uniformly(self.random, best_actions)

    def learn(self, action: str, outcome: str, proclivity: float) -> None:
        outcome_counts = self._counts.setdefault(self._last_interaction, {}).setdefault(action, {})
        outcome_counts[outcome] = outcome_counts.get(outcome, 0) + 1
        self._last_interaction = action, outcome
        self._observe_proclivity(self._last_interaction, proclivity)

    def memory(self) -> dict[str, Any]:
        rows = [
            (previous_interaction, action, outcome, count)
            for previous_interaction, counts_by_action in self._counts.items()
            for action, outcome_counts in counts_by_action.items()
            for outcome, count in outcome_counts.items()
        ]
        return {"last": self._last_interaction, "counts": rows, **self._export_estimates()}

    def recall(self, memory: Any) -> None:
        self._restore_estimates(memory)
        stored = msgspec.convert(memory, _StoredReactiveMemory)
        self._last_interaction = stored.last_interaction
        for previous_interaction, action, outcome, count in stored.counts:
            self.interactions.resolve_proclivity(action, outcome, None)  # raises if undeclared
            counts_by_action = self._counts.setdefault(previous_interaction, {})
            counts_by_action.setdefault(action, {})[outcome] = count
