"""Detecting a deterministic world whose state is its last few interactions.

An opponent that reacts to recent moves has irreversible actions, and so no identity relations.
But any two steps that follow the same sequence are in the same state.
"""

import numpy as np

from pyimos.core.arrays import Float64Array, Int32Array

MAX_MEMORY_STEPS = 4
MIN_HISTORY_STEPS = 200
MIN_EVIDENCE_NATS = 60.0  # the surprisal of the outcomes that were predicted by an earlier step


def find_memory_length(
    history: Int32Array, interaction_actions: Int32Array, surprisals: Float64Array
) -> int:
    """Return the fewest interactions that have always determined the next outcome, or else 0."""
    if len(history) < MIN_HISTORY_STEPS:
        return 0
    keys = interaction_actions[history].astype(np.int64)
    for length in range(1, MAX_MEMORY_STEPS + 1):
        # The key of a step is its action and the `length` interactions before it.
        keys = keys[1:] * len(interaction_actions) + history[:-length]
        _, first_steps, keys = np.unique(keys, return_index=True, return_inverse=True)
        outputs = history[length:]
        if np.array_equal(outputs, outputs[first_steps][keys]):
            evidence = surprisals[outputs].sum() - surprisals[outputs[first_steps]].sum()
            return length if evidence >= MIN_EVIDENCE_NATS else 0
    return 0
