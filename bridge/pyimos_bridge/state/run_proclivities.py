"""The proclivities of all agents of a run, including those that have died."""

import itertools
from collections import deque
from statistics import fmean

from pyimos.core.satisfaction import count_last_third_steps


class RunProclivities:
    """Keeps the last `max_count` proclivities, in the order of their steps."""

    def __init__(self, max_count: int) -> None:
        self._recent: deque[float] = deque(maxlen=max_count)
        self._step_count = 0

    def add_proclivity(self, proclivity: float) -> None:
        self._step_count += 1
        self._recent.append(proclivity)

    def compute_late_mean(self) -> float | None:
        """Return the mean over the last third of the steps, or None if there is no step."""
        if not self._recent:
            return None
        step_count = count_last_third_steps(self._step_count)
        return fmean(itertools.islice(reversed(self._recent), step_count))
