"""The choices in a trace, as input for the decision tree that describes a policy."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy.special import bdtrc

from pyimos.analysis.criteria.verdict import SIGNIFICANCE_LEVEL
from pyimos.learners.labels import parse_observations
from pyimos.learners.observations import DecisionEncoder, list_sensor_types
from pyimos.learners.observing import DecisionSample
from pyimos.learners.policy import DEFAULT_MAX_LEAVES, MAX_CONDITIONS, Policy

MAX_SAMPLES, MAX_TEST_SAMPLES = 10_000, 4000


class RecordedChoices:
    """Has the members of a learner that `fit_policy` reads, for the `row_indices` of `trace`.

    A trace has no values and no lists of available actions. So the chosen action has the value 1,
    and every other action in these rows has 0.
    """

    def __init__(self, trace: pd.DataFrame, row_indices: Sequence[int]) -> None:
        rows = trace[["observation", "action"]].iloc[_select_evenly(row_indices, MAX_SAMPLES)]
        rows = rows.dropna().astype(str)
        observations = parse_observations(rows["observation"].tolist())
        # Agents with their own learners may differ in their sensors. Keep the most frequent ones.
        types = [tuple(list_sensor_types(observation)) for observation in observations]
        common_types = Counter(types).most_common(1)[0][0] if types else ()
        indices = [index for index, item in enumerate(types) if item == common_types]
        self._observations = [observations[index] for index in indices]
        self._codes, labels = pd.factorize(rows["action"].iloc[indices])
        self.encoder = DecisionEncoder()
        self.encoder.sensor_types = list(common_types)
        actions = parse_observations(labels.tolist())
        is_scalar = all(len(action) == 1 for action in actions) and len(set(actions)) == len(labels)
        self.encoder.actions = [action[0] for action in actions] if is_scalar else labels.tolist()

    def sample_decisions(self, max_count: int) -> list[DecisionSample]:
        actions = self.encoder.actions
        return [
            DecisionSample(
                self._observations[index],
                actions,
                [float(code == self._codes[index]) for code in range(len(actions))],
            )
            for index in _select_evenly(range(len(self._observations)), max_count)
        ]

    def depends_on_observations(self) -> bool:
        """Return whether a tree fitted to half of the choices predicts the rest beyond chance."""
        samples = self.sample_decisions(MAX_TEST_SAMPLES)
        if len(samples) < 2:
            return False
        names = [str(index) for index in range(len(samples[0].observation))]
        policy = Policy(samples[::2], names, DEFAULT_MAX_LEAVES, MAX_CONDITIONS)
        actions, test_samples = self.encoder.actions, samples[1::2]
        actual = np.array([np.argmax(sample.values) for sample in test_samples])
        predicted = np.array(
            [actions.index(policy.choose_action(s.observation, actions)) for s in test_samples]
        )
        chance_rate = np.bincount(actual, minlength=len(actions))[predicted].mean() / len(actual)
        match_count = int((actual == predicted).sum())
        return bool(bdtrc(match_count - 1, len(actual), chance_rate) <= SIGNIFICANCE_LEVEL)


def _select_evenly(indices: Sequence[int], max_count: int) -> list[int]:
    positions = np.linspace(0, len(indices) - 1, min(max_count, len(indices))).astype(int)
    return [indices[position] for position in positions]
