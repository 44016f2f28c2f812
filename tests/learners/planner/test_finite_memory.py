import random

import numpy as np
import pytest

from pyimos.learners.planner.finite_memory import find_memory_length

INTERACTION_ACTIONS = np.array([0, 0, 1, 1], np.int32)


def find_length(get_outcome, step_count=600):
    """Return the memory found when `get_outcome` maps the earlier actions to the next outcome."""
    actions = random.Random(0).choices((0, 1), k=step_count)
    history = [2 * action + get_outcome(actions[:step]) for step, action in enumerate(actions)]
    return find_memory_length(np.array(history, np.int32), INTERACTION_ACTIONS, np.full(4, 0.7))


@pytest.mark.parametrize("length", [1, 2, 3])
def test_memory_of_delayed_echo_is_its_delay(length):
    assert find_length(lambda actions: ([0] * length + actions)[-length]) == length


def test_longer_memory_noise_and_short_history_give_none():
    assert find_length(lambda actions: ([0] * 6 + actions)[-6]) == 0
    assert find_length(lambda actions: [0, *actions][-1] ^ (len(actions) == 300)) == 0
    assert find_length(lambda actions: [0, *actions][-1], 100) == 0
