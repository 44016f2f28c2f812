"""An `Agent` that keeps a trace."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from pyimos.learners.agent import A, Agent
from pyimos.traces.columns import to_frame
from pyimos.traces.decision_log import DecisionLog
from pyimos.traces.recorder import Recorder

if TYPE_CHECKING:
    import pandas as pd


class RecordingAgent(Agent):
    """An `Agent` that records each decision, once the next choice or `end_episode` completes it.

    Parameters
    ----------
    learner : str or learner, default "fitted-q"
        A learner's name or a learner object, as for `Agent`.
    seed : int, default 0
        The seed of a learner that is given by name.
    **options
        The options of a learner that is given by name.
    """

    def __init__(self, learner: Any = "fitted-q", *, seed: int = 0, **options: Any) -> None:
        super().__init__(learner, seed=seed, **options)
        self._recorder = Recorder()
        self._log = DecisionLog(self.learner)
        self._log.start_recording(self._recorder)

    def choose_action(self, observation: Any, actions: Sequence[A]) -> A:
        choice, reward = self.last_choice, self.episode.reward
        action = super().choose_action(observation, actions)
        if choice is not None:
            self._log.add_decision(choice, reward, self.last_choice)
        return action

    def end_episode(self, *, truncated: bool = False) -> None:
        if self.last_choice is not None:
            self._log.add_decision(self.last_choice, self.episode.reward, None)
        super().end_episode(truncated=truncated)

    def trace(self) -> pd.DataFrame:
        """Return the completed decisions.

        Returns
        -------
        pandas.DataFrame
            A trace with the reward as `proclivity`, and the columns `observation` and `episode`.
        """
        return to_frame(*self._recorder.build_table_and_settings())
