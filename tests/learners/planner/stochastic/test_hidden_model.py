"""The vectorized kernels against plain NumPy, and the operations on models."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pyimos.core.interactions import Interactions
from pyimos.learners.planner.alphabet import Alphabet
from pyimos.learners.planner.stochastic.experience import TARGET, Experience
from pyimos.learners.planner.stochastic.hidden_model import HiddenModel
from pyimos.learners.planner.stochastic.layout import BLOCK, SYMBOL, Family, Layout
from pyimos.learners.planner.stochastic.proposals import (
    make_labeled_model,
    make_markov_model,
    make_random_model,
    merge_similar_states,
    split_states,
)
from pyimos.learners.planner.stochastic.state_labels import (
    label_last_cues,
    label_next_outcomes,
    label_predictive_sequence,
    label_states,
)
from tests.support.random_machines import SEEDS, RandomMachine

FAMILIES = st.sampled_from(list(Family))


def record_steps(steps):
    """Return the experience of `steps`, which are (action, outcome, proclivity)."""
    alphabet = Alphabet(Interactions(steps), {})
    experience = Experience(alphabet)
    for action, outcome, _ in steps:
        experience.add_step(alphabet.interaction_indices[action, outcome])
    return experience


def fit_random_model(seed, family, state_count):
    world, rng = RandomMachine(seed), np.random.default_rng(seed)
    actions = rng.choice(world.actions, 150).tolist()
    experience = record_steps([(action, *world.enact(action)) for action in actions])
    layout = Layout(family, experience, experience.transition_count)
    return make_random_model(
        layout, experience.history, state_count, False, rng
    ), experience.history


@given(seed=SEEDS, family=FAMILIES, state_count=st.integers(1, 19))
def test_iteration_matches_textbook_forward_backward(seed, family, state_count):
    model, history = fit_random_model(seed, family, state_count)
    edges = model.layout.transition_edges[history]
    matrices = model.blocks[edges[:, BLOCK]] * model.symbols[edges[:, SYMBOL], None]
    matrices = matrices[:, :, :state_count].astype(np.float64)
    forward, backward = [np.full(state_count, 1 / state_count)], [np.ones(state_count)]
    for matrix, reversed_matrix in zip(matrices, matrices[::-1], strict=True):
        forward.append(forward[-1] @ matrix)
        backward.insert(0, reversed_matrix @ backward[0])
    likelihood = forward[-1].sum()
    posteriors = np.einsum("ts,tsn,tn->tsn", forward[:-1], matrices, backward[1:]) / likelihood
    block_counts = np.zeros((len(model.blocks), state_count, state_count))
    symbol_counts = np.zeros((len(model.symbols), state_count))
    np.add.at(block_counts, edges[:, BLOCK], posteriors)
    np.add.at(symbol_counts, edges[:, SYMBOL], posteriors.sum(axis=1))

    fitted, filtering = model.reestimate(history)
    assert filtering.log_likelihood == pytest.approx(np.log(likelihood), abs=1e-3)
    assert np.allclose(fitted.block_counts[:, :, :state_count], block_counts, atol=1e-3)
    assert np.allclose(fitted.symbol_counts[:, :state_count], symbol_counts, atol=1e-3)
    assert (fitted.unseen_probabilities > -1e-5).all()


@given(seed=SEEDS, family=FAMILIES, state_count=st.integers(2, 10))
def test_merge_preserves_counts_and_split_adds_states(seed, family, state_count):
    model, history = fit_random_model(seed, family, state_count)
    model, rng = model.reestimate(history)[0], np.random.default_rng(seed)
    merged = merge_similar_states(model, state_count // 2, rng)
    assert merged.state_count == state_count - state_count // 2
    assert np.allclose(merged.block_counts.sum((1, 2)), model.block_counts.sum((1, 2)), atol=1e-3)
    assert split_states(model, 2, True, rng).state_count == state_count + 2


@given(seed=SEEDS, family=FAMILIES)
def test_counts_keep_their_meaning_in_later_layout(seed, family):
    world, rng = RandomMachine(seed), np.random.default_rng(seed)
    steps = [(action, *world.enact(action)) for action in rng.choice(world.actions, 80).tolist()]
    experience = record_steps(steps)
    early_history = experience.history[:10]
    early_layout = Layout(family, experience, int(early_history.max()) + 1)
    layout = Layout(family, experience, experience.transition_count)
    early_model, model = (
        make_markov_model(each).reestimate(early_history)[0] for each in (early_layout, layout)
    )
    extended = HiddenModel(layout, early_model.block_counts, early_model.symbol_counts)
    assert np.allclose(extended.blocks, model.blocks)
    assert np.allclose(extended.symbols, model.symbols)


@pytest.mark.parametrize("family", list(Family))
def test_penalty_rejects_states_that_fit_only_chance(family):
    rng = np.random.default_rng(0)
    experience = record_steps([("a", outcome, 0) for outcome in rng.choice(["t", "f"], 2000)])
    layout, history = Layout(family, experience, 4), experience.history
    scores = []
    for state_count in (1, 8):
        model = make_random_model(layout, history, state_count, False, rng)
        for _ in range(200):
            model, filtering = model.reestimate(history)
        scores.append((filtering.log_likelihood, filtering.log_likelihood - model.penalty))
    assert scores[1][0] > scores[0][0]
    assert scores[1][1] < scores[0][1]


def test_predictive_sequence_adds_states_that_count():
    experience = record_steps([("a", outcome, 0) for outcome in "fffft" * 100])
    layout, history = Layout(Family.SHARED, experience, 3), experience.history
    model = make_markov_model(layout).reestimate(history)[0]
    filtering = model.filter_history(history)
    labels = label_states(model, history, filtering)
    labels = label_predictive_sequence(layout, history, filtering, labels, np.random.default_rng(0))
    counter = make_labeled_model(layout, history, labels, 16)
    assert counter.state_count == 5
    assert counter.filter_history(history).log_likelihood > -20 > filtering.log_likelihood


def test_last_cue_is_carried_to_step_that_it_predicts():
    cues = np.random.default_rng(0).choice(["up", "down"], 100).tolist()
    outcomes = [outcome for cue in cues for outcome in (cue, "x", "y", "z", f"was-{cue}")]
    experience = record_steps([("a", outcome, 0) for outcome in outcomes])
    layout = Layout(Family.CLONED, experience, experience.transition_count)
    history = experience.history
    model = make_markov_model(layout).reestimate(history)[0]
    filtering = model.filter_history(history)
    labels = label_states(model, history, filtering)
    targets = experience.transitions[history, TARGET]
    labels = label_last_cues(layout, history, targets, filtering, labels)
    remembering_model = make_labeled_model(layout, history, labels, 16)
    gain = remembering_model.filter_history(history).log_likelihood - filtering.log_likelihood
    assert gain > 0.9 * 100 * np.log(2)


def test_next_outcome_labels_ignore_action_with_one_outcome():
    steps = [("a", "x", 0), ("a", "y", 0)] * 5 + [("a", "x", 0), ("b", "z", 0), ("a", "x", 0)]
    experience = record_steps(steps)
    layout = Layout(Family.SHARED, experience, experience.transition_count)
    targets = experience.transitions[experience.history, TARGET]
    labels = label_next_outcomes(layout, experience.history, targets)
    assert labels[:-1].tolist() == [0, 1] * 5 + [0]
