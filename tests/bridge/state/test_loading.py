"""Freezing the objects that exist when a learner is loaded."""

import gc
import weakref

from pyimos_bridge.state.loading import load_learner_kind, unfreeze_objects


class Cycle:
    def __init__(self):
        self.itself = self


def test_frozen_garbage_is_collected_after_unfreezing():
    unfreeze_objects()
    cycle = Cycle()
    reference = weakref.ref(cycle)
    load_learner_kind("random")
    del cycle
    gc.collect()
    assert reference() is not None
    unfreeze_objects()
    gc.collect()
    assert reference() is None
