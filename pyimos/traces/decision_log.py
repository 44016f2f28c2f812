"""Recording the decisions of one `Agent`."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from pyimos.core.interactions import Interactions
from pyimos.learners.labels import END_LABEL, format_observation, format_scalar, round_observation
from pyimos.traces.log import BaseLog

if TYPE_CHECKING:
    from pyimos.learners.observations import Observation, Scalar


class DecisionLog(BaseLog):
    """Counts the completed decisions and the episodes of an agent that uses `learner`."""

    def __init__(
        self,
        learner: Any,
        map: Sequence[str] | None = None,
        progress: tuple[int, int] = (0, 1),
        shared_name: str | None = None,
    ) -> None:
        settings = {} if shared_name is None else {"shared_learner": shared_name}
        super().__init__(learner, Interactions(), settings, map, progress)
        self.episode_number = 1

    def add_decision(
        self,
        choice: tuple[Observation, Scalar],
        reward: float,
        next_choice: tuple[Observation, Scalar] | None,
        state: Sequence[Any] = (),
    ) -> None:
        """Record `choice`, an observation and an action. None as `next_choice` ends the episode."""
        if self._map_changed:
            self._start_phase()
        self.steps += 1
        if self._recorder is not None:
            observation, action = choice
            outcome = END_LABEL
            if next_choice is not None:
                outcome = format_observation(round_observation(next_choice[0]))
            self._recorder.add_row(
                (
                    *self._row_prefix,
                    self.steps,
                    self.phase,
                    format_scalar(action),
                    outcome,
                    reward,
                    *(None, None, None),  # expected, cycle and intention
                    getattr(self.learner, "schema_count", None),
                    *self._fit_state(state),
                    getattr(self.learner, "mode", None),
                    format_observation(observation),
                    self.episode_number,
                )
            )
        if next_choice is None:
            self.episode_number += 1
