import numpy as np
import pandas as pd

from pyimos.analysis.lives import split_lives
from pyimos.analysis.rewards import tabulate_decisions


def test_decisions_have_returns_and_ticks_that_continue_after_reset():
    trace = pd.DataFrame(
        [
            (0, 1, 1, "0", 1.0),
            (1, 1, 1, "0", 2.0),
            (1, 2, 2, "0", 3.0),
            (0, 2, 1, "(end)", -5.0),
            (2, 1, 1, "0", 4.0),  # after reset-ticks
            (2, 2, 2, "0", 6.0),
        ],
        columns=["agent", "step", "tick", "outcome", "proclivity"],
    ).assign(action="a", run=0)
    frame = tabulate_decisions(trace, split_lives(trace), uses_ticks=True)
    assert frame["time"].tolist() == [1, 1, 2, 1, 2, 3]
    np.testing.assert_array_equal(frame["episode_return"], [np.nan] * 3 + [-4] + [np.nan] * 2)
    assert frame.loc[frame["is_late"], "reward"].tolist() == [4, 6]
