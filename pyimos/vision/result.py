"""The result of a gaze, and its evaluation with frozen copies of the learner."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from pyimos.core.arrays import BoolArray, Float64Array
from pyimos.core.errors import InputError, validate_integer
from pyimos.core.files import PathLike
from pyimos.vision import scores
from pyimos.vision.edge_filters import Retina
from pyimos.vision.gaze_loop import MAX_STEPS, GazeBuffer, GazeSimulator
from pyimos.vision.invariance import Invariance

EVALUATION_EPISODE_STEPS = 100  # short, so that no single edge dominates an evaluation
CURVE_EVALUATION_STEPS = 2000
HISTOGRAM_STEPS = 10_000
REWARD_DECAY = 0.999  # equation 15

LearnerHistory = dict[int, Invariance]


def compute_next_checkpoint(step: int) -> int:
    """Return the next step at which to copy the learner: often at first, when it changes most."""
    return step + max(10, step // 10)


@dataclass(repr=False)
class GazeResult:
    """The result of `pyimos.gaze` or `pyimos.gaze_camera`.

    Attributes
    ----------
    learner : Invariance
        The learner, which can continue learning.
    trace : pandas.DataFrame
        One row per step: `x`, `y` and `state` before the move, then its `action` and `reward`.
        y points up, and the state of a blank response is -1. The settings are in `attrs`.
    history : dict of int to Invariance
        Copies of the learner by step, from step 0 to the last step.
    retina : Retina
        The image on which frozen copies are evaluated: the last of a directory, or the first
        frame of a camera.
    """

    learner: Invariance
    trace: pd.DataFrame
    history: LearnerHistory
    retina: Retina

    @property
    def final(self) -> Invariance:
        """Copy of the learner at the last step, unaffected by later use of `learner`."""
        return self.history[max(self.history)]

    @property
    def table(self) -> Float64Array:
        """Final table: row i is the edge at i·180°/n, column j the move at j·180°/n.

        n is the number of filters. Rows sum to 1.
        """
        return self.final.table

    @property
    def doubtful(self) -> BoolArray:
        """Mask of the table rows for which the scene gave too little evidence."""
        return scores.find_doubtful_rows(self.final, self.trace)

    @property
    def rows(self) -> pd.DataFrame:
        """Per filter: `edge`, `best_move` and `error` in degrees, `right`, `visits`, `doubtful`."""
        return scores.score_rows(self.final, self.doubtful)

    @property
    def settled(self) -> float:
        """The step from which every row stayed correct, or infinity. Requires `watch=True`."""
        if "rows_right" not in self.trace:
            raise InputError("Pass watch=True to gaze, so that it evaluates the table every step.")
        return scores.find_settling_step(self.trace["rows_right"].to_numpy() == self.final.sensors)

    def path(self, steps: int = 2000, *, before: bool = False) -> pd.DataFrame:
        """Return the trace of a frozen copy of the learner on `retina`.

        Parameters
        ----------
        steps : int, default 2000
            Number of steps.
        before : bool, default False
            Use the learner from before learning instead of the final one.

        Returns
        -------
        pandas.DataFrame
            The columns `step`, `x`, `y`, `state`, `action` and `reward`.
        """
        steps = validate_integer("steps", steps, 1, MAX_STEPS)
        return self._run_frozen_copy(self.history[0] if before else self.final, steps, steps)

    def rewards(self, *, before: bool = False) -> Float64Array:
        """Return the sample of rewards for the histogram of the paper's Figure 9.

        Parameters
        ----------
        before : bool, default False
            Sample the start of the run instead of its end.

        Returns
        -------
        ndarray
            Up to 10,000 rewards from the trace or, if the learner explores, from a frozen copy.
        """
        if self.final.explores:
            learner = self.history[0] if before else self.final
            sample = self._run_frozen_copy(learner, HISTOGRAM_STEPS)
        else:
            step_count = min(HISTOGRAM_STEPS, -(-len(self.trace) // 2))
            sample = self.trace.head(step_count) if before else self.trace.tail(step_count)
        return sample["reward"].to_numpy()

    def curve(self) -> pd.DataFrame:
        """Return the learning curve, with one row for each learner in `history`.

        Returns
        -------
        pandas.DataFrame
            The columns `step`, `rms_error`, `rows_right` and `reward`. The reward is the running
            average or, if the learner explores, the mean reward of a frozen copy.
        """
        tables = [learner.table for learner in self.history.values()]
        if self.final.explores:
            rewards = [
                self._run_frozen_copy(learner, CURVE_EVALUATION_STEPS)["reward"].mean()
                for learner in self.history.values()
            ]
        else:
            averages = self.running_reward()
            rewards = [averages.iloc[step - 1] if step else np.nan for step in self.history]
        return pd.DataFrame(
            {
                "step": list(self.history),
                "rms_error": [scores.compute_rms_error(table) for table in tables],
                "rows_right": [scores.find_correct_rows(table).sum() for table in tables],
                "reward": rewards,
            }
        )

    def running_reward(self) -> "pd.Series[float]":
        """Return the exponential moving average of the reward (equation 15).

        Returns
        -------
        pandas.Series
            One value per row of `trace`.
        """
        return self.trace["reward"].ewm(alpha=1 - REWARD_DECAY).mean()

    def report(self, path: PathLike) -> Path:
        """Write the report as a self-contained HTML file.

        Parameters
        ----------
        path : path-like
            Destination file.

        Returns
        -------
        pathlib.Path
            The file that was written.
        """
        from pyimos.vision.report import write_report  # matplotlib is slow to import

        return write_report(self, path)

    def __repr__(self) -> str:
        return f"<GazeResult after {len(self.trace):,} steps. {scores.summarize_rows(self.rows)}>"

    def _run_frozen_copy(
        self, learner: Invariance, steps: int, episode_steps: int = EVALUATION_EPISODE_STEPS
    ) -> pd.DataFrame:
        seed, step_length = self.trace.attrs["seed"], self.trace.attrs["step_length"]
        frozen_copy, buffer = learner.copy(), GazeBuffer(steps)
        frozen_copy.freeze()
        frozen_copy.reseed(seed)
        simulator = GazeSimulator(self.retina, frozen_copy, seed=seed, step_length=step_length)
        for episode, start in enumerate(range(0, steps, episode_steps)):
            simulator.reset_position(-1 - episode)  # training uses the non-negative episodes
            simulator.run_steps(buffer, start, min(start + episode_steps, steps))
        return pd.DataFrame(buffer.get_columns(), copy=False)
