import numpy as np
from hypothesis import given

from pyimos.learners.planner.state_merging import (
    LikelihoodModel,
    find_root,
    make_empty_pta,
    merge_states,
)
from tests.support.random_machines import SEEDS


@given(seed=SEEDS)
def test_merge_below_min_score_is_rolled_back(seed):
    rng = np.random.default_rng(seed)
    pta = make_empty_pta(41, 2)
    for node, action in enumerate(rng.integers(2, size=40)):
        pta.edges[node, action] = node + 1, 2 * action + (rng.random() < 0.1), 1
    likelihood = LikelihoodModel(np.ones(4), 4.0)
    node_a, node_b = rng.integers(41, size=2).tolist()
    old_edges, old_parents = pta.edges.copy(), pta.parents.copy()

    score, pair_count = merge_states(pta, likelihood, node_a, node_b, np.inf)
    assert np.array_equal(pta.edges, old_edges)
    assert np.array_equal(pta.parents, old_parents)

    assert merge_states(pta, likelihood, node_a, node_b, -1e9) == (score, pair_count)
    is_merged = find_root(pta.parents, node_a) == find_root(pta.parents, node_b)
    assert is_merged == (score > -np.inf)
