"""Stepping and recording one learner, independently of the engine."""

from collections.abc import Sequence
from typing import Any

from pyimos.core.errors import InputError, format_value
from pyimos.core.interactions import InteractionKey, Interactions
from pyimos.learners.interaction_updates import get_current_interactions
from pyimos.learners.protocol import Learner
from pyimos.learners.registry import get_learner_name
from pyimos.traces.phases import Phase, Version
from pyimos.traces.recorder import Recorder
from pyimos.traces.settings import LifeSettings
from pyimos.version import __version__


class BaseLog:
    """Tracks the step count, phase and current proclivities of a life, and its trace settings.

    `interactions` is used if the learner does not expose any. `settings` comes from the engine,
    and is stored in the trace's metadata. `progress` resumes from an earlier `get_progress()`.
    """

    def __init__(
        self,
        learner: Learner,
        interactions: Interactions,
        settings: LifeSettings,
        map: Sequence[str] | None = None,
        progress: tuple[int, int] = (0, 1),
    ) -> None:
        self.interactions = get_current_interactions(learner, interactions)
        self.learner = learner
        self.steps, self.phase = progress
        self._engine_settings = settings
        self._revision = self.interactions.revision
        self._map = _copy_map(map)
        self._map_changed = False
        self._phase_start_step = 0
        self._recorder: Recorder | None = None
        self._phases: list[Phase] = []  # packed
        self._map_version = self._interactions_version = Version()
        self._row_prefix: tuple[str, int, int]  # life, run, agent

    def get_progress(self) -> tuple[int, int]:
        """Return the number of steps taken, and the phase of the next step."""
        if self._has_changed():
            self._start_phase()
        return self.steps, self.phase

    def start_recording(
        self,
        recorder: Recorder,
        run: int = 0,
        agent: int = 0,
        extra_settings: LifeSettings | None = None,
    ) -> None:
        """Record subsequent steps in `recorder`, adding `extra_settings` to the life's settings."""
        life = str(len(recorder.lives))
        self._recorder = recorder
        self._row_prefix = life, run, agent
        self._phases = []
        self._map_version = self._interactions_version = Version()
        learner = self.learner
        recorder.lives[life] = {
            "version": __version__,
            "learner": get_learner_name(learner),
            "learner_seed": getattr(learner, "seed", None),
            "learner_options": getattr(learner, "options", {}),
            **self._engine_settings,
            **(extra_settings or {}),
            "interactions": recorder.intern_setting(tuple(self.interactions)),
            "phases": self._phases,
        }
        self._start_phase()

    def set_map(self, rows: Sequence[str] | None) -> None:
        """Set the current map. The next step starts a new phase."""
        self._map = _copy_map(rows)
        self._map_changed = True

    def _fit_state(self, state: Sequence[Any]) -> Sequence[Any]:
        """Return `state`, or nulls if it does not match the recorder's custom columns."""
        column_count = 0 if self._recorder is None else len(self._recorder.custom_columns)
        return state if len(state) == column_count else [None] * column_count

    def _has_changed(self) -> bool:
        return self._map_changed or self.interactions.revision != self._revision

    def _start_phase(self) -> None:
        # Consecutive changes with no step between them start a single phase.
        if self._has_changed() and self.steps > self._phase_start_step:
            self.phase += 1
            self._phase_start_step = self.steps
        has_new_proclivities = not self._phases or self._revision != self.interactions.revision
        self._map_changed = False
        self._revision = self.interactions.revision
        if self._recorder is None:
            return
        if self._phases and self._phases[-1]["first_step"] > self.steps:
            self._phases.pop()
        if self._map is not None:
            self._map_version = self._recorder.maps.add_version(self._map_version, self._map)
        if has_new_proclivities or len(self.interactions) != len(self._interactions_version.items):
            self._interactions_version = self._recorder.interactions.add_version(
                self._interactions_version, tuple(self.interactions.proclivities.items())
            )
        self._phases.append(
            {
                "phase": self.phase,
                "first_step": self.steps + 1,
                "map": None if self._map is None else self._map_version.delta_index,
                "interactions": self._interactions_version.delta_index,
            }
        )


class LifeLog(BaseLog):
    """Steps a learner of outcomes, and records its steps."""

    def __init__(
        self,
        learner: Learner,
        interactions: Interactions,
        settings: LifeSettings,
        map: Sequence[str] | None = None,
        progress: tuple[int, int] = (0, 1),
    ) -> None:
        super().__init__(learner, interactions, settings, map, progress)
        # The interactions whose declared proclivity takes precedence over the world's value.
        self.overridden_keys: set[InteractionKey] = set()
        self.action = self._validate_action(learner.start())

    def step(self, outcome: str, proclivity: float | None, state: Sequence[Any] = ()) -> float:
        """Pass `outcome` to the learner, and return this step's proclivity."""
        action, learner = self.action, self.learner
        if (
            self.overridden_keys
            and type(outcome) is str
            and (action, outcome) in self.overridden_keys
        ):
            proclivity = None
        proclivity = self.interactions.resolve_proclivity(action, outcome, proclivity)
        if self._map_changed or self.interactions.revision != self._revision:
            self._start_phase()
        self.steps += 1
        if self._recorder is not None:
            self._recorder.add_row(
                (
                    *self._row_prefix,
                    self.steps,
                    self.phase,
                    action,
                    outcome,
                    proclivity,
                    getattr(learner, "expected", None),
                    getattr(learner, "cycle", None),
                    getattr(learner, "intention", None),
                    getattr(learner, "schema_count", None),
                    *self._fit_state(state),
                    getattr(learner, "mode", None),
                )
            )
        action = learner.step(outcome, proclivity)
        is_declared = type(action) is str and action in self.interactions.outcomes
        self.action = action if is_declared else self._validate_action(action)
        return proclivity

    def _validate_action(self, action: object) -> str:
        if not isinstance(action, str) or action not in self.interactions.outcomes:
            raise InputError(
                f"The learner chose {format_value(action)}, which is not one of its actions: "
                f"{format_value(self.interactions.actions)}."
            )
        return str(action)


def _copy_map(rows: Sequence[Any] | None) -> tuple[str, ...] | None:
    """Return `rows` as a tuple of strings. A world may edit its rows, or use lists of cells."""
    if rows is None:
        return None
    if set(map(type, rows)) <= {str}:
        return tuple(rows)
    return tuple("".join(map(str, row)) for row in rows)
