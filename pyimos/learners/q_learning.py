"""Tabular Q-learning, as an experimental control."""

import bisect
import itertools
import math
from collections import Counter
from collections.abc import Iterable
from typing import Annotated, Any

import msgspec

from pyimos.core.errors import InputError, make_unknown_name_error, validate_number
from pyimos.core.interactions import Interaction
from pyimos.core.random_streams import choose_uniformly
from pyimos.learners.observations import MAX_MAGNITUDE
from pyimos.learners.observing import DecisionSample, Episode, ObservationLearner

MAX_STATES = 1_000_000
RATE_SCHEDULES = ("constant", "harmonic")

_Count = Annotated[int, msgspec.Meta(ge=1)]
# The features, the visit count, and each action's value and sample count.
_StoredState = tuple[list[float], _Count, list[float], list[_Count]]
_Index = Annotated[int, msgspec.Meta(ge=0)]
_Codes = Annotated[tuple[_Index, ...], msgspec.Meta(min_length=1)]


class _StoredAvailability(msgspec.Struct):
    availability: list[tuple[_Index, _Codes, _Count]] = []  # state, action codes, decision count


class QLearning(ObservationLearner):
    """A baseline: ε-greedy Q-learning, with a table row for each distinct observation.

    Parameters
    ----------
    interactions : iterable of (str, str, float), optional
        The initial (action, outcome, proclivity) triples, for use through `step`.
    rate : float, default 0.1
        The learning rate.
    rate_schedule : {"constant", "harmonic"}, default "constant"
        With "harmonic", the nth sample of a value has the weight 1/n, down to `rate`. The first
        sample is `initial_value`.
    discount : float, default 0.9
        The discount per decision.
    exploration : float, default 0.1
        The probability of a random action.
    exploration_decay : float, default 0
        The number of decisions over which that probability falls by a factor of e, or 0 to keep
        it constant.
    initial_value : float, default 0
        The value of an untried action. A high value encourages exploration.
    history : int, default 2
        The number of interactions that form the observation, for use through `step`.
    seed : int, default 0
        The seed for exploration and ties.
    """

    def __init__(
        self,
        interactions: Iterable[Interaction] = (),
        *,
        rate: float = 0.1,
        rate_schedule: str = "constant",
        discount: float = 0.9,
        exploration: float = 0.1,
        exploration_decay: float = 0,
        initial_value: float = 0,
        history: int = 2,
        seed: int = 0,
    ) -> None:
        if rate_schedule not in RATE_SCHEDULES:
            raise make_unknown_name_error("rate_schedule", rate_schedule, RATE_SCHEDULES)
        super().__init__(
            interactions,
            rate=validate_number("rate", rate, 0, 1),
            rate_schedule=rate_schedule,
            discount=validate_number("discount", discount, 0, 1),
            exploration=validate_number("exploration", exploration, 0, 1),
            exploration_decay=validate_number("exploration_decay", exploration_decay, 0, 10**15),
            initial_value=validate_number(
                "initial_value", initial_value, -MAX_MAGNITUDE, MAX_MAGNITUDE
            ),
            history=history,
            seed=seed,
        )
        self._state_indices: dict[tuple[float, ...], int] = {}
        self._values: list[list[float]] = []  # by state and action code
        self._sample_counts: list[list[int]] = []  # by state and action code
        self._visit_counts: list[int] = []
        # By state and available action codes, for describing the policy.
        self._availability_counts: Counter[tuple[int, tuple[int, ...]]] = Counter()
        self._decision_count = 0

    @property
    def schema_count(self) -> int:
        """The number of distinct observations."""
        return len(self._values)

    def sample_decisions(self, max_count: int) -> list[DecisionSample]:
        # The table can be large, so only the states of evenly spaced visits are decoded.
        count = min(max_count, self._decision_count)
        visits = [(2 * index + 1) * self._decision_count // (2 * count) for index in range(count)]
        cumulative_counts = list(itertools.accumulate(self._availability_counts.values()))
        all_decisions, keys = list(self._availability_counts), list(self._state_indices)
        decisions = [all_decisions[bisect.bisect(cumulative_counts, visit)] for visit in visits]
        observations = self.encoder.decode_observations(
            [list(keys[state]) for state, _ in decisions]
        )
        return [
            DecisionSample(
                observation,
                [self.encoder.actions[code] for code in codes],
                [self._get_row(state)[code] for code in codes],
            )
            for observation, (state, codes) in zip(observations, decisions, strict=True)
        ]

    def memory(self) -> Any:
        counts = [(*key, count) for key, count in self._availability_counts.items()]
        if counts == self._list_full_availability():
            return super().memory()
        return super().memory() | {"availability": counts}

    def recall(self, memory: Any) -> None:
        super().recall(memory)
        counts = msgspec.convert(memory, _StoredAvailability).availability
        for state, codes, count in counts or self._list_full_availability():
            if state >= len(self._values) or max(codes) >= len(self.encoder.actions):
                raise ValueError("stored field 'availability' does not match 'model'")
            self._availability_counts[state, codes] += count
        if self._availability_counts.total() != self._decision_count:
            raise ValueError("stored field 'availability' does not match the visit counts")

    def _list_full_availability(self) -> list[tuple[int, tuple[int, ...], int]]:
        """Return the default of the stored field: every action was always available."""
        codes = tuple(range(len(self.encoder.actions)))
        return [(state, codes, count) for state, count in enumerate(self._visit_counts)]

    def _learn_and_select(
        self, episode: Episode, features: list[float], codes: list[int]
    ) -> tuple[int, list[int]]:
        state = self._state_indices.get(key := tuple(features))
        if state is None:
            if len(self._values) == MAX_STATES:
                raise InputError(
                    f"q-learning has met {MAX_STATES:,} distinct observations, the limit. "
                    "Round the sensors, or use fitted-q."
                )
            state = self._state_indices[key] = len(self._values)
            self._values.append([])
            self._sample_counts.append([])
            self._visit_counts.append(0)
        self._visit_counts[state] += 1
        self._availability_counts[state, tuple(sorted(set(codes)))] += 1
        values = self._get_row(state)
        if episode.decision is not None:
            future_value = self.options["discount"] * max([values[code] for code in codes])
            self._learn_terminal(episode.decision, episode.reward + future_value)
        if self.random.random() >= self._compute_exploration_probability():
            best_value = max([values[code] for code in codes])
            codes = [code for code in codes if values[code] == best_value]
        self._decision_count += 1
        code = choose_uniformly(self.random, codes)
        return code, [state, code]

    def _compute_exploration_probability(self) -> float:
        probability: float = self.options["exploration"]
        decay = self.options["exploration_decay"]
        return probability * math.exp(-self._decision_count / decay) if decay else probability

    def _learn_terminal(self, decision: list[int], reward: float) -> None:
        state, code = decision
        values = self._get_row(state)
        self._sample_counts[state][code] += 1
        rate = self.options["rate"]
        if self.options["rate_schedule"] == "harmonic":
            rate = max(rate, 1 / self._sample_counts[state][code])
        values[code] += rate * (reward - values[code])

    def _exploit(self, features: list[float], codes: list[int]) -> int:
        state = self._state_indices.get(tuple(features))
        if state is None:
            return choose_uniformly(self.random, codes)
        return self._pick_best(self._get_row(state), codes)

    def _get_row(self, state: int) -> list[float]:
        """Return the values of `state`, extended for any new actions."""
        values = self._values[state]
        if new_action_count := len(self.encoder.actions) - len(values):
            values += [self.options["initial_value"]] * new_action_count
            self._sample_counts[state] += [1] * new_action_count
        return values

    def _export_model(self) -> Any:
        feature_rows = [list(map(float, features)) for features in self._state_indices]
        columns = feature_rows, self._visit_counts, self._values, self._sample_counts
        return list(zip(*columns, strict=True))

    def _restore_model(self, model: Any) -> None:
        for features, count, values, sample_counts in msgspec.convert(model, list[_StoredState]):
            if not len(values) == len(sample_counts) <= len(self.encoder.actions):
                raise ValueError("stored field 'model' does not match 'actions'")
            self._state_indices[tuple(features)] = len(self._values)
            self._values.append(values)
            self._sample_counts.append(sample_counts)
            self._visit_counts.append(count)
        self._decision_count = sum(self._visit_counts)
