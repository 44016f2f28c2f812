"""Loading a learner's compiled kernels when it is created, not in the middle of its life.

numba compiles a kernel, or reads it from its cache, at the first call. fitted-q reaches some
kernels only after many decisions, so a throwaway learner makes that many first.
"""

from random import Random
from typing import Any

from pyimos.learners.registry import make_learner

WARM_UP_EVENT = "pyimos:warm_up"  # the kind of the numba event that spans a warm-up
DECISION_COUNT = 800

_pending_names = {"fitted-q"}


def warm_up_learner(name: str) -> None:
    """Load the kernels that a learner of the kind `name` would load late, once per process."""
    if name in _pending_names:
        from numba.core.event import trigger_event

        _pending_names.discard(name)
        with trigger_event(WARM_UP_EVENT):
            _run_throwaway_life(name)


def compile_learners() -> None:
    """Fill numba's cache with the kernels of every learner that chooses among named actions."""
    warm_up_learner("fitted-q")
    make_learner("planner", [("", "", 0)], 0, {})  # its constructor loads its kernels


def _run_throwaway_life(name: str) -> None:
    """Decide from observations that first repeat and then never do, both learning and frozen."""
    from pyimos.learners.observing import Episode  # NetLogo's child starts without NumPy

    learner: Any = make_learner(name, (), 0, {})
    random, episode, actions = Random(0), Episode(), (-1.0, 1.0)
    for index in range(DECISION_COUNT):
        cue = float(index % 5) if index < DECISION_COUNT // 10 else random.random()
        action_index = learner.select_action(episode, (cue, "a"), actions)
        episode.reward = cue * actions[action_index]
        if index % 20 == 19:
            learner.close_episode(episode)
        if index % 100 == 99:
            learner.freeze()
            learner.select_action(episode, (cue, "a"), actions)
            learner.sample_decisions(1)
            learner.thaw()
