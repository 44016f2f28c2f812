"""Choosing the starting point of the next model that challenges a champion."""

import math
from dataclasses import dataclass
from random import Random

import numpy as np

from pyimos.core.arrays import Int64Array
from pyimos.core.random_streams import choose_uniformly
from pyimos.learners.planner.stochastic.champions import CALL_OPERATIONS, Champions
from pyimos.learners.planner.stochastic.experience import TARGET
from pyimos.learners.planner.stochastic.hidden_model import HiddenModel
from pyimos.learners.planner.stochastic.layout import NEXT_CONTEXT, Family
from pyimos.learners.planner.stochastic.proposals import (
    make_labeled_model,
    make_random_model,
    merge_similar_states,
    smooth_model,
    split_states,
)
from pyimos.learners.planner.stochastic.state_labels import (
    combine_labels,
    label_last_cues,
    label_next_outcomes,
    label_predictive_sequence,
    label_states,
    label_suffixes,
    renumber_labels,
)

MAX_STATES = 64  # per context
MAX_PARAMETERS = 100_000
MAX_PARAMETERS_PER_STEP = 8  # of the history
MAX_RANDOM_STATES = 16  # a larger random start seldom catches up
MAX_SUFFIX_LENGTH, MAX_SUFFIX_STATES = 4, 24
MAX_NEW_STATES = 10  # per challenger, since time grows with the square of the states
PROPOSAL_WEIGHTS = {
    "random": 1.5,
    "split": 4,
    "merge": 1.5,
    "merge-split": 1.5,
    "refit": 3,  # the champion itself, which lags behind the steps of a new policy
    "copy": 6,  # two copies of the champion, fitted slowly, to find a faint bit of memory
    "suffix": 0.7,
    "product": 0.5,
    "chain": 3,
    "cue": 6,
    "lookahead": 3,
    "transfer": 6,  # the states of the best model, in another family
}
RESTART_STEPS = 3000  # later, a challenger that ignores the champion seldom catches up
FULL_COPY_PROBABILITY = 0.6  # of a persistent split
MAX_TRANSFER_FAILURES = 15  # after which the best model has been transferred
MIN_CUE_PROBABILITY = 0.75  # the mean prediction, below which most surprises are noise
BATCH_COUNT, LABELED_BATCH_COUNT = 120, 30
# Short batches would drown a copy's signal, and its score falls before it rises.
COPY_ITERATIONS, MAX_COPY_OPERATIONS = 30, 500_000  # the latter per iteration


@dataclass
class Challenger:
    """A model that is being fitted, to replace the champion of its family."""

    model: HiddenModel
    remaining_batches: int
    iteration_count: int = 0
    step_count: int = 0  # the length of the history at the first iteration, which the scores cover
    score: float = 0.0
    champion_score: float = 0.0
    min_iteration_count: int = 0
    last_estimate: HiddenModel | None = None  # the last iteration's result, before extrapolation


def propose_challenger(champions: Champions, family: Family, random: Random) -> Challenger | None:
    """Return a challenger of a random kind, or None if that kind has nothing to offer."""
    champion, history = champions.get_champion(family), champions.experience.history
    max_parameters = min(MAX_PARAMETERS, MAX_PARAMETERS_PER_STEP * len(history))
    max_count = min(
        max(math.isqrt(max_parameters // len(champion.layout.blocks)), 1),
        MAX_STATES,
        max(champion.state_count + MAX_NEW_STATES, MAX_SUFFIX_STATES),
    )
    kind = _choose_kind(champions, champion, max_count, random)
    champions.operation_count += 6 * CALL_OPERATIONS + 30 * champion.blocks.size
    if kind == "refit":
        return Challenger(smooth_model(champion), LABELED_BATCH_COUNT)
    if kind == "copy":
        rng = make_generator(random)
        model = split_states(smooth_model(champion), champion.state_count, True, rng)
        return Challenger(model, 0, min_iteration_count=COPY_ITERATIONS)
    if kind in ("random", "split", "merge", "merge-split"):
        model = _mutate_model(kind, champions, champion, max_count, random)
        return Challenger(model, 0 if kind == "merge" else BATCH_COUNT)
    if (labels := _label_steps(kind, champions, champion, max_count, random)) is None:
        return None
    model = make_labeled_model(champion.layout, history, labels, max_count)
    if kind == "lookahead":  # outcomes that differ only by chance should share a state
        merge_count = int(random.uniform(0.25, 0.5) * model.state_count)
        model = smooth_model(merge_similar_states(model, merge_count, make_generator(random)))
    return Challenger(model, 0 if kind == "suffix" else LABELED_BATCH_COUNT)


def make_generator(random: Random) -> np.random.Generator:
    """Return a NumPy stream for one unit of work, so that only `random` has a state to save."""
    return np.random.default_rng(int(random.random() * 2**53))


def _choose_kind(
    champions: Champions, champion: HiddenModel, max_count: int, random: Random
) -> str:
    state_count, step_count = champion.state_count, len(champions.experience.history)
    is_best = champion.layout.family is champions.best_family
    is_cheap = step_count * (35 + 6 * state_count**2) <= MAX_COPY_OPERATIONS
    restart_factor = min(1, RESTART_STEPS / step_count)
    factors = {
        "random": restart_factor,
        "suffix": restart_factor,
        "split": state_count < max_count,
        "chain": state_count < max_count,
        "merge": state_count > 2,
        "merge-split": state_count > 2,
        "refit": is_best and state_count > 3,
        "copy": is_best and is_cheap and 2 * state_count <= max_count,
        "lookahead": champion.layout.family is not Family.CLONED,
        "cue": is_best and state_count > 2,
        "transfer": not is_best and champions.failure_count <= MAX_TRANSFER_FAILURES,
    }
    weights = [weight * factors.get(kind, 1) for kind, weight in PROPOSAL_WEIGHTS.items()]
    return random.choices(list(PROPOSAL_WEIGHTS), weights)[0]


def _mutate_model(
    kind: str, champions: Champions, champion: HiddenModel, max_count: int, random: Random
) -> HiddenModel:
    rng, state_count = make_generator(random), champion.state_count
    is_persistent = random.random() < 0.5
    change_count = math.ceil(state_count * (1 - random.random()) ** 2)
    if kind == "random":
        count = math.ceil(state_count * (0.6 + random.random()) + 4 * random.random())
        count = min(count, max_count, MAX_RANDOM_STATES)
        history = champions.experience.history
        return make_random_model(champion.layout, history, count, is_persistent, rng)
    if kind == "split":
        # Only a copy of every state can carry a new bit of memory along any path.
        if is_persistent and random.random() < FULL_COPY_PROBABILITY:
            change_count = state_count
        change_count = min(change_count, max_count - state_count)
        return split_states(champion, change_count, is_persistent, rng)
    merge_count = math.ceil(change_count / 4)
    model = merge_similar_states(champion, merge_count, rng)
    return model if kind == "merge" else split_states(model, merge_count, is_persistent, rng)


def _label_steps(
    kind: str, champions: Champions, champion: HiddenModel, max_count: int, random: Random
) -> Int64Array | None:
    layout, experience = champion.layout, champions.experience
    history = experience.history
    champions.operation_count += 120 * len(history)

    def label_by_family(family: Family) -> Int64Array:
        model = champions.get_champion(family)
        return label_states(model, history, champions.filter_history(model, history))

    if kind == "suffix":
        labels = label_suffixes(layout, history, MAX_SUFFIX_LENGTH)
        return labels if labels.max() < max_count * layout.context_count else None
    outcomes = experience.transitions[history, TARGET]
    if kind == "lookahead":
        return label_next_outcomes(layout, history, outcomes)
    if kind == "transfer":
        labels = label_by_family(champions.best_family) * layout.context_count
        return renumber_labels(labels + layout.transition_edges[history, NEXT_CONTEXT])
    filtering = champions.filter_history(champion, history)
    labels = label_states(champion, history, filtering)
    if kind == "chain":
        return label_predictive_sequence(layout, history, filtering, labels, make_generator(random))
    if kind == "product":
        families = [family for family in Family if family is not layout.family]
        return combine_labels(labels, label_by_family(choose_uniformly(random, families)))
    if filtering.probabilities.mean() < MIN_CUE_PROBABILITY:
        return None
    champions.operation_count += 400 * len(history)
    return label_last_cues(layout, history, outcomes, filtering, labels)
