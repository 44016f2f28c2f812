"""The public class of `fitted-q`."""

from collections.abc import Iterable
from typing import Any

import msgspec
import numpy as np

from pyimos.core.arrays import BoolArray
from pyimos.core.interactions import Interaction
from pyimos.core.random_streams import choose_uniformly
from pyimos.learners.fitted_q.experience import TERMINAL, Experience
from pyimos.learners.fitted_q.forest import StoredForest
from pyimos.learners.fitted_q.network import NetworkModel
from pyimos.learners.fitted_q.table import TERMINAL_STATE, TableModel
from pyimos.learners.observing import DecisionSample, Episode, ObservationLearner

# The network replaces the table beyond these sizes. Strings do not generalise as well.
MAX_NUMERIC_STATES = 600
MAX_CATEGORICAL_STATES = 5000
MAX_EDGES = 30_000
CONTINUITY_STATES = 64  # it does so at this size if a sensor is evidently continuous
TABLE_DISCOUNT = 0.98
TABLE_EXPLORATION = 0.002
_FIELD_NAMES = {TableModel: "table", NetworkModel: "network", StoredForest: "forest"}


class _StoredModel(msgspec.Struct):
    experience: Any
    table: Any = None
    network: Any = None
    forest: Any = None


class FittedQ(ObservationLearner):
    """A reinforcement learner that generalises over sensors, and that many agents can share.

    While observations repeat, it solves an exact model of them. Once there are too many, it
    switches to fitted Q iteration with a small neural network.

    Parameters
    ----------
    interactions : iterable of (str, str, float), optional
        The initial (action, outcome, proclivity) triples, for use through `step`.
    history : int, default 2
        The number of interactions that form the observation, for use through `step`.
    seed : int, default 0
        The seed for exploration and for the network.
    """

    def __init__(
        self, interactions: Iterable[Interaction] = (), *, history: int = 2, seed: int = 0
    ) -> None:
        super().__init__(interactions, history=history, seed=seed)
        self._experience = Experience()
        self._model: TableModel | NetworkModel | StoredForest = TableModel(TABLE_DISCOUNT)

    @property
    def schema_count(self) -> int:
        """The number of distinct observations in the table, or of weights in the network."""
        return self._model.size

    def sample_decisions(self, max_count: int) -> list[DecisionSample]:
        experience, actions = self._experience, self.encoder.actions
        rows = experience.sample_rows(max_count)
        # The shortest decimal form of a 32-bit feature is the number that the agent observed.
        feature_rows = experience.features[rows].astype(str).astype(float).tolist()
        observations = self.encoder.decode_observations(feature_rows)
        samples = []
        for row, features, observation in zip(rows, feature_rows, observations, strict=True):
            values = self._compute_greedy_values(features)
            codes = np.flatnonzero(experience.availability[row]).tolist()
            samples.append(
                DecisionSample(observation, [actions[i] for i in codes], [values[i] for i in codes])
            )
        return samples

    def _learn_and_select(
        self, episode: Episode, features: list[float], codes: list[int]
    ) -> tuple[int, list[int]]:
        # A decision is [its number, its table state or the agent's noise stream, its action].
        experience, model, decision = self._experience, self._model, episode.decision
        if isinstance(model, StoredForest) or (
            isinstance(model, TableModel) and self._is_too_large(model)
        ):
            model = self._switch_to_network()
        if isinstance(model, NetworkModel):
            model.update_if_due(self.random)
        action_count = len(self.encoder.actions)
        row = experience.add_decision(features, codes, action_count)
        if decision is not None:
            experience.complete_decision(decision[0], episode.reward, row)
        if isinstance(model, NetworkModel):
            noise_stream = None if decision is None else decision[1]
            code, context = model.choose_exploring(row, codes, noise_stream, self.random)
        else:
            context = model.add_state(features, codes, action_count)
            if decision is not None:
                model.add_transition(decision[1], decision[2], episode.reward, context)
            values = model.compute_optimistic_values(context)
            if self.random.random() < TABLE_EXPLORATION:
                code = choose_uniformly(self.random, codes)
            else:
                code = self._pick_best(values, codes)
        experience.actions[row] = code
        return code, [experience.count - 1, context, code]

    def _learn_terminal(self, decision: list[int], reward: float) -> None:
        self._experience.complete_decision(decision[0], reward, TERMINAL)
        if isinstance(self._model, TableModel):
            self._model.add_transition(decision[1], decision[2], reward, TERMINAL_STATE)

    def _exploit(self, features: list[float], codes: list[int]) -> int:
        return self._pick_best(self._compute_greedy_values(features), codes)

    def _compute_greedy_values(self, features: list[float]) -> list[float]:
        """Return a value for every action. Those that the model lacks get less than any other."""
        values = self._model.compute_greedy_values(features) if self._experience.count else []
        return values + [min(values, default=0) - 1] * (len(self.encoder.actions) - len(values))

    def _is_too_large(self, table: TableModel) -> bool:
        is_numeric = "number" in (self.encoder.sensor_types or ())
        max_states = MAX_NUMERIC_STATES if is_numeric else MAX_CATEGORICAL_STATES
        if table.size == CONTINUITY_STATES and self._experience.count < 2 * CONTINUITY_STATES:
            return any(_is_continuous(values) for values in zip(*table.state_indices, strict=True))
        return table.size > max_states or table.edge_count > MAX_EDGES

    def _list_categorical_sensors(self) -> BoolArray:
        return np.array([name == "string" for name in self.encoder.sensor_types or ()], np.bool_)

    def _switch_to_network(self) -> NetworkModel:
        is_trained = isinstance(self._model, StoredForest)
        model = self._model = NetworkModel(self._experience, self._list_categorical_sensors())
        model.initialize(self.random)
        if is_trained:  # at once, so that it does not act on a partial fit
            model.run_updates(self.random, len(self._experience))
        return model

    def _export_model(self) -> Any:
        name = _FIELD_NAMES[type(self._model)]
        return _StoredModel(self._experience.export_state(), **{name: self._model.export_state()})

    def _restore_model(self, model: Any) -> None:
        stored, encoder = msgspec.convert(model, _StoredModel), self.encoder
        is_categorical = self._list_categorical_sensors()
        self._experience.restore_state(stored.experience, len(is_categorical), len(encoder.actions))
        if stored.forest is not None:
            self._model = StoredForest(is_categorical)
        elif stored.table is None:
            self._model = NetworkModel(self._experience, is_categorical)
        self._model.restore_state(getattr(stored, _FIELD_NAMES[type(self._model)]))


def _is_continuous(values: tuple[float, ...]) -> bool:
    """Return whether most of a sensor's `values` are distinct fractions."""
    return 2 * len({value for value in values if value % 1}) > len(values)
