"""The stored form of an improviser, including its work in progress."""

from typing import Annotated, Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from pyimos.core.array_storage import StoredArray, decode_array, encode_array, validate_indices
from pyimos.learners.planner.alphabet import Alphabet
from pyimos.learners.planner.state_merging import NONE
from pyimos.learners.planner.stochastic.belief_filter import BeliefFilter
from pyimos.learners.planner.stochastic.belief_policy import COLD_SWEEPS, BeliefPolicy
from pyimos.learners.planner.stochastic.challengers import BATCH_COUNT, MAX_STATES, Challenger
from pyimos.learners.planner.stochastic.experience import (
    INTERACTION,
    MAX_HISTORY_STEPS,
    MAX_TRANSITIONS,
    SOURCE,
    Experience,
)
from pyimos.learners.planner.stochastic.hidden_model import HiddenModel
from pyimos.learners.planner.stochastic.improviser import Improviser, ImproviserState
from pyimos.learners.planner.stochastic.layout import Family, Layout
from pyimos.learners.planner.stochastic.markov_policy import MarkovPolicy, RewardStatistics
from pyimos.learners.planner.stochastic.search import MAX_ITERATIONS, ModelSearch
from pyimos.learners.planner.stochastic.simd import pad_to_lanes
from pyimos.learners.planner.validation import Count, validate_field

MAX_COUNT = 1e9


class _StoredExperience(msgspec.Struct):
    sources: StoredArray  # this and the next two are by transition
    interactions: StoredArray
    counts: StoredArray
    first_proclivities: list[tuple[int, float]]
    history: StoredArray
    observed_outcomes: list[int]
    outcome: int
    step_count: Count


class _StoredMarkovPolicy(msgspec.Struct):
    outcomes: StoredArray  # those that have a value
    values: StoredArray
    cursor: Count
    statistics: RewardStatistics
    action_rewards: StoredArray


class _StoredModel(msgspec.Struct):
    family: Family
    transition_count: Count
    state_count: Annotated[int, msgspec.Meta(ge=1, le=MAX_STATES)]
    block_counts: StoredArray
    symbol_counts: StoredArray


class _StoredChallenger(msgspec.Struct):
    model: _StoredModel
    remaining_batches: Annotated[int, msgspec.Meta(ge=0, le=BATCH_COUNT)]
    iteration_count: Count
    step_count: Count
    score: float
    champion_score: float
    min_iteration_count: Annotated[int, msgspec.Meta(ge=0, le=MAX_ITERATIONS)] = 0
    last_estimate: _StoredModel | None = None


class _StoredSearch(msgspec.Struct):
    champions: list[_StoredModel]
    best_family: Family
    challenger: _StoredChallenger | None
    failure_count: Count
    has_new_best: bool
    workloads: list[Count]  # in the order of Family


class _StoredPolicy(msgspec.Struct):
    model: _StoredModel
    points: StoredArray
    point_starts: list[int]
    values: StoredArray
    q_values: StoredArray
    rewards: StoredArray
    remaining_sweeps: Annotated[int, msgspec.Meta(ge=0, le=COLD_SWEEPS)]


class _StoredFilter(msgspec.Struct):
    policy: _StoredPolicy
    belief: StoredArray
    trial_counts: StoredArray


class _StoredImproviser(msgspec.Struct):
    state: ImproviserState
    experience: _StoredExperience
    markov_policy: _StoredMarkovPolicy
    search: _StoredSearch
    belief_filter: _StoredFilter | None
    next_policy: _StoredPolicy | None


def encode_improviser(improviser: Improviser) -> Any:
    """Return `improviser` as JSON-compatible data."""
    belief_filter, next_policy = improviser.belief_filter, improviser.next_policy
    stored = _StoredImproviser(
        improviser.state,
        _encode_experience(improviser.experience),
        _encode_markov_policy(improviser.markov_policy),
        _encode_search(improviser.search),
        None if belief_filter is None else _encode_filter(belief_filter),
        None if next_policy is None else _encode_policy(next_policy),
    )
    return msgspec.to_builtins(stored)


def decode_improviser(data: Any, alphabet: Alphabet) -> Improviser:
    """Return the improviser in `data`. Raise ValueError if `data` is inconsistent."""
    stored, improviser = msgspec.convert(data, _StoredImproviser), Improviser(alphabet)
    improviser.state, experience = stored.state, improviser.experience
    _restore_experience(experience, stored.experience)
    _restore_markov_policy(improviser.markov_policy, stored.markov_policy, experience)
    _restore_search(improviser.search, stored.search, experience)
    if stored.belief_filter is not None:
        improviser.belief_filter = _decode_filter(stored.belief_filter, experience)
    if stored.next_policy is not None:
        validate_field("remaining_sweeps", stored.next_policy.remaining_sweeps)
        improviser.next_policy = _decode_policy(stored.next_policy, experience)
    return improviser


def _encode_experience(experience: Experience) -> _StoredExperience:
    transitions = experience.transitions[: experience.transition_count]
    return _StoredExperience(
        encode_array(transitions[:, SOURCE]),
        encode_array(transitions[:, INTERACTION]),
        encode_array(experience.counts[: len(transitions)]),
        list(experience.first_proclivities.items()),
        encode_array(experience.history),
        sorted(experience.observed_outcomes),
        experience.outcome,
        experience.step_count,
    )


def _encode_markov_policy(policy: MarkovPolicy) -> _StoredMarkovPolicy:
    outcomes = np.flatnonzero(~np.isnan(policy.values)).astype(np.int32)
    return _StoredMarkovPolicy(
        encode_array(outcomes),
        encode_array(policy.values[outcomes]),
        policy.cursor,
        policy.statistics,
        encode_array(policy.action_rewards),
    )


def _encode_model(model: HiddenModel) -> _StoredModel:
    return _StoredModel(
        model.layout.family,
        model.layout.transition_count,
        model.state_count,
        encode_array(model.block_counts),
        encode_array(model.symbol_counts),
    )


def _encode_search(search: ModelSearch) -> _StoredSearch:
    challenger = None
    if search.challenger is not None:
        model, *progress, estimate = vars(search.challenger).values()
        challenger = _StoredChallenger(_encode_model(model), *progress)
        challenger.last_estimate = None if estimate is None else _encode_model(estimate)
    return _StoredSearch(
        [_encode_model(model) for model in search.champions.values()],
        search.best_family,
        challenger,
        search.failure_count,
        search.has_new_best,
        list(search.workloads.values()),
    )


def _encode_policy(policy: BeliefPolicy) -> _StoredPolicy:
    return _StoredPolicy(
        _encode_model(policy.model),
        encode_array(policy.points),
        policy.point_starts.tolist(),
        encode_array(policy.values),
        encode_array(policy.q_values),
        encode_array(policy.rewards),
        policy.remaining_sweeps,
    )


def _encode_filter(belief_filter: BeliefFilter) -> _StoredFilter:
    return _StoredFilter(
        _encode_policy(belief_filter.policy),
        encode_array(belief_filter.belief),
        encode_array(belief_filter.trial_counts),
    )


def _restore_experience(experience: Experience, stored: _StoredExperience) -> None:
    alphabet = experience.alphabet
    sources = _decode_indices("sources", stored.sources, alphabet.outcome_count)
    interactions = _decode_indices("interactions", stored.interactions, len(alphabet.proclivities))
    counts = _decode_counts("counts", stored.counts, np.float64, sources.shape)
    validate_field("counts", len(counts) <= MAX_TRANSITIONS and counts.all())
    for row in zip(sources.tolist(), interactions.tolist(), counts.tolist(), strict=True):
        experience.set_count(*row)
    validate_field("sources", experience.transition_count == len(sources))
    first_proclivities = dict(stored.first_proclivities)
    validate_field("first_proclivities", first_proclivities.keys() == set(interactions.tolist()))
    experience.first_proclivities = first_proclivities
    history = _decode_indices("history", stored.history, len(sources))
    validate_field("history", len(history) <= MAX_HISTORY_STEPS)
    experience.set_history(history)
    validate_indices("observed_outcomes", stored.observed_outcomes, alphabet.outcome_count)
    for outcome in stored.observed_outcomes:
        experience.set_outcome(outcome)
    validate_field("outcome", stored.outcome in (NONE, *stored.observed_outcomes))
    experience.outcome, experience.step_count = stored.outcome, stored.step_count


def _restore_markov_policy(
    policy: MarkovPolicy, stored: _StoredMarkovPolicy, experience: Experience
) -> None:
    outcomes = _decode_indices("outcomes", stored.outcomes, experience.outcome_count)
    policy.values = np.full(experience.outcome_count, np.nan)
    policy.values[outcomes] = _decode_floats("values", stored.values, np.float64, outcomes.shape)
    policy.cursor, policy.statistics = stored.cursor, stored.statistics
    policy.action_rewards = _decode_floats(
        "action_rewards", stored.action_rewards, np.float64, policy.action_rewards.shape
    )


def _decode_model(stored: _StoredModel, experience: Experience) -> HiddenModel:
    validate_field("transition_count", 0 < stored.transition_count <= experience.transition_count)
    layout = Layout(stored.family, experience, stored.transition_count)
    width = pad_to_lanes(stored.state_count)
    shapes = (len(layout.blocks), stored.state_count, width), (len(layout.symbols), width)
    return HiddenModel(
        layout,
        _decode_counts("block_counts", stored.block_counts, np.float32, shapes[0]),
        _decode_counts("symbol_counts", stored.symbol_counts, np.float32, shapes[1]),
    )


def _restore_search(search: ModelSearch, stored: _StoredSearch, experience: Experience) -> None:
    search.champions = {
        model.family: _decode_model(model, experience) for model in stored.champions
    }
    search.best_family = stored.best_family
    search.workloads = dict(zip(Family, stored.workloads, strict=True))
    search.failure_count, search.has_new_best = stored.failure_count, stored.has_new_best
    if stored.challenger is not None:
        model, *progress, estimate = msgspec.structs.astuple(stored.challenger)
        search.challenger = Challenger(_decode_model(model, experience), *progress)
        if estimate is not None:
            validate_field("last_estimate", estimate.family is model.family)
            validate_field("last_estimate", estimate.state_count == model.state_count)
            search.challenger.last_estimate = _decode_model(estimate, experience)


def _decode_policy(stored: _StoredPolicy, experience: Experience) -> BeliefPolicy:
    model = _decode_model(stored.model, experience)
    layout, starts = model.layout, validate_indices("point_starts", stored.point_starts, 2**31)
    validate_field("point_starts", len(starts) == layout.context_count + 1)
    validate_field("point_starts", starts[0] == 0 and (np.diff(starts) > 0).all())
    shape = int(starts[-1]), model.width
    q_shape = shape[0], layout.action_count, model.width
    return BeliefPolicy(
        model,
        _decode_counts("points", stored.points, np.float32, shape),
        starts,
        _decode_floats("values", stored.values, np.float32, shape),
        _decode_floats("q_values", stored.q_values, np.float32, q_shape),
        _decode_floats("rewards", stored.rewards, np.float32, (layout.row_count, model.width)),
        stored.remaining_sweeps,
    )


def _decode_filter(stored: _StoredFilter, experience: Experience) -> BeliefFilter:
    policy = _decode_policy(stored.policy, experience)
    model = policy.model
    belief = _decode_counts("belief", stored.belief, np.float32, (model.width,))
    validate_field("belief", abs(belief[: model.state_count].sum() - 1) < 0.01)
    belief_filter = BeliefFilter(policy, experience.outcome, belief)
    belief_filter.trial_counts = _decode_counts(
        "trial_counts", stored.trial_counts, np.float64, model.row_counts.shape
    )
    return belief_filter


def _decode_indices(key: str, stored: StoredArray, stop: int) -> NDArray[np.int32]:
    return validate_indices(key, decode_array(stored, np.empty(0, np.int32)), stop)


def _decode_floats(
    key: str, stored: StoredArray, dtype: type, shape: tuple[int, ...]
) -> NDArray[Any]:
    validate_field(key, tuple(stored[0]) == shape)
    return decode_array(stored, np.empty([0] * len(shape), dtype))


def _decode_counts(
    key: str, stored: StoredArray, dtype: type, shape: tuple[int, ...]
) -> NDArray[Any]:
    counts = _decode_floats(key, stored, dtype, shape)
    validate_field(key, ((counts >= 0) & (counts <= MAX_COUNT)).all())
    return counts
