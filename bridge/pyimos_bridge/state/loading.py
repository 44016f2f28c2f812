"""Loading a kind of learner, so that its libraries cause no pause later in a run.

A full garbage collection scans every object of numba and pandas, which takes 100 ms, and JPype
starts one after each of Java's. Frozen objects are not scanned.
"""

import gc

from pyimos.learners.warm_up import warm_up_learner

_loaded_names: set[str] = set()


def load_learner_kind(name: str) -> None:
    """Load the kernels of the kind `name`, and freeze all objects until `unfreeze_objects`."""
    if name not in _loaded_names:
        warm_up_learner(name)
        _loaded_names.add(name)
        gc.freeze()


def unfreeze_objects() -> None:
    """Let the collector reclaim what a closed model has left."""
    if _loaded_names:
        _loaded_names.clear()
        gc.unfreeze()
