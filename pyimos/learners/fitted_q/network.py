"""Neural fitted Q iteration (Riedmiller 2005), spread evenly over the decisions.

Each update recomputes a few returns, sweeping from the newest decision to the oldest, and takes
one gradient step. That bounds the duration of a call, and leaves no partial fit to store.
"""

from random import Random
from typing import Any

import msgspec
import numpy as np

from pyimos.core.array_storage import StoredArray, decode_array, encode_array, pad_array
from pyimos.core.arrays import BoolArray, Float32Array
from pyimos.core.random_streams import choose_uniformly
from pyimos.learners.fitted_q import advantages, perceptron
from pyimos.learners.fitted_q.advantages import (
    ADVANTAGE_SCALE,
    COUNT,
    FUTURE,
    OFFSET,
    REWARD,
    SQUARE_SUM,
    VALUE_SCALE,
    Decisions,
    Estimator,
)
from pyimos.learners.fitted_q.experience import PENDING, Experience
from pyimos.learners.fitted_q.inputs import SCALING_SIZE, count_inputs, fit_scaling
from pyimos.learners.fitted_q.noise import draw_integers

DISCOUNT = 0.96
TRACE_DECAY = 0.95
TRACE_TOLERANCE = 4.0
# While decisions are few, each is replayed more often. Later, that gains nothing.
EARLY_DECISIONS, EARLY_BATCH_SIZE, BATCH_SIZE = 20_000, 128, 64
SWEEP_SIZE = 48  # the returns that an update recomputes
UPDATE_INTERVAL = 8  # decisions
BACKLOG_INTERVAL = 4  # the same, for the decisions that were made before the model existed
MAX_UPDATES_PER_CALL = 4
PRIOR_PRECISION = 15.0  # of an advantage weight; it matters less as the experience grows
VALUE_PENALTY = 1e-4
AVERAGING_DECISIONS = 800  # the least number that the average of the weights spans
AVERAGING_FRACTION = 0.04  # of the experience
TEMPERATURE = 0.2  # in units of the noise in the returns
UNIFORM_FRACTION = 0.01
NOISE_DURATION = 100  # the mean number of decisions for which an agent keeps its noise
NOISE_STREAM_COUNT = 2**24
MIN_RELATIVE_SCALE = 1e-3
ROUNDING_FRACTION = 1e-9  # of the mean return
MAX_RESCALING = 10.0
SCALING_GROWTH = 0.25  # of the experience, between fits of the inputs' scaling
MAX_SCALING_CELLS = 40_000  # observations × sensors


class _Progress(msgspec.Struct):
    update_count: int = 0
    pending_updates: int = 0
    sweep_position: int = 0  # a decision number; the sweep has covered it and the later ones
    sweep_count: int = 0
    next_scaling: int = 0  # a decision number


class _StoredNetwork(msgspec.Struct):
    progress: _Progress
    arrays: dict[str, StoredArray]


class NetworkModel:
    """Action values that generalise over sensors, fitted to `experience`."""

    def __init__(self, experience: Experience, is_categorical: BoolArray) -> None:
        self._experience, self._is_categorical = experience, is_categorical
        self._input_count = count_inputs(is_categorical)
        shape = 4, perceptron.count_weights(self._input_count, 2)
        self._value_parameters = np.zeros(shape, np.float32)
        self._advantage_parameters = np.zeros(shape, np.float32)
        self._scaling = np.zeros((len(is_categorical), SCALING_SIZE))
        self._scales, self._moments = np.ones((3, 2)), np.zeros((4, 2))
        self._probabilities = np.zeros((0, 1), np.float32)
        self._returns, self._has_return = np.zeros(0), np.zeros(0, np.bool_)
        self._progress = _Progress()
        self._reserve_arrays()
        self._update_temperature()

    @property
    def size(self) -> int:
        """The number of weights that the policy depends on."""
        return int(self._advantage_parameters.shape[1])

    def initialize(self, random: Random) -> None:
        """Draw the first weights, and schedule updates for the experience so far."""
        experience, row_count = self._experience, len(self._experience)
        for parameters in (self._value_parameters, self._advantage_parameters):
            for matrix in perceptron.split_layers(parameters[0], self._input_count)[:2]:
                uniforms = draw_integers(random.random(), matrix.size, 2**24) / 2**23 - 1
                matrix[:] = uniforms.reshape(matrix.shape) * np.sqrt(3 / matrix.shape[1])
                matrix[:, -1] = 0
            parameters[perceptron.AVERAGE] = parameters[perceptron.WEIGHTS]
        # The probabilities of earlier decisions are unknown, and uniform ones assume least.
        availability = experience.availability[:row_count]
        self._probabilities[:row_count] = availability / availability.sum(axis=1, keepdims=True)
        successors = experience.successors[:row_count]
        if (is_complete := successors != PENDING).any():
            mean_reward = experience.rewards[:row_count][is_complete].mean()
            future_weight = DISCOUNT * np.mean(successors[is_complete] >= 0)
            self._scales[OFFSET] = mean_reward, mean_reward * future_weight / (1 - future_weight)
        self._progress.pending_updates = row_count // BACKLOG_INTERVAL

    def update_if_due(self, random: Random) -> None:
        progress = self._progress
        if self._experience.count % UPDATE_INTERVAL == 0:
            progress.pending_updates += 1
        if progress.pending_updates:
            self.run_updates(random, MAX_UPDATES_PER_CALL)

    def run_updates(self, random: Random, max_count: int) -> None:
        """Run up to `max_count` of the pending updates."""
        self._reserve_arrays()
        experience, progress = self._experience, self._progress
        estimator = Estimator(
            self._value_parameters,
            self._advantage_parameters,
            self._scaling,
            self._scales,
            self._is_categorical,
        )
        decisions = Decisions(
            *experience.list_arrays(), self._probabilities, self._returns, self._has_return
        )
        for _ in range(min(max_count, progress.pending_updates)):
            progress.pending_updates -= 1
            self._continue_sweep(estimator, decisions)
            if progress.sweep_count:  # the first sweep measures the scales
                self._fit_batch(estimator, decisions, random)

    def choose_exploring(
        self, row: int, codes: list[int], noise_stream: int | None, random: Random
    ) -> tuple[int, int]:
        """Return one of `codes` for the new decision `row`, and the agent's next `noise_stream`."""
        experience = self._experience
        self._reserve_arrays()
        if noise_stream is None or random.random() * NOISE_DURATION < 1:
            noise_stream = int(random.random() * NOISE_STREAM_COUNT)
        self._has_return[row] = False
        code = advantages.sample_action(
            self._advantage_parameters,
            self._scaling,
            self._scales,
            self._is_categorical,
            experience.features,
            experience.availability,
            self._probabilities,
            row,
            self._temperature,
            UNIFORM_FRACTION,
            noise_stream % NOISE_STREAM_COUNT,
        )
        if random.random() < UNIFORM_FRACTION:
            code = choose_uniformly(random, codes)
        return code, noise_stream

    def compute_greedy_values(self, features: list[float]) -> list[float]:
        values: list[float] = advantages.compute_advantages(
            self._advantage_parameters,
            self._scaling,
            self._scales,
            self._is_categorical,
            np.array([features], np.float32),
            0,
        )[0].tolist()
        return values

    def export_state(self) -> Any:
        self._reserve_arrays()
        arrays = {name: encode_array(array) for name, array in self._list_stored_arrays().items()}
        return _StoredNetwork(self._progress, arrays)

    def restore_state(self, state: Any) -> None:
        stored = msgspec.convert(state, _StoredNetwork)
        self._progress = stored.progress
        for name, array in self._list_stored_arrays().items():
            stored_array = decode_array(stored.arrays[name], array)
            if stored_array.shape != array.shape:
                raise ValueError(f"stored field {name!r} does not have the shape {array.shape}")
            array[:] = stored_array
        if not (
            min(msgspec.structs.astuple(self._progress)) >= 0
            and self._progress.sweep_position <= self._experience.count
            and self._scales[1:].min() > 0
        ):
            raise ValueError("stored field 'network' has a value out of range")
        self._update_temperature()

    def _list_stored_arrays(self) -> dict[str, Any]:
        row_count = len(self._experience)
        return {
            "value_parameters": self._value_parameters,
            "advantage_parameters": self._advantage_parameters,
            "scaling": self._scaling,
            "scales": self._scales,
            "moments": self._moments,
            "probabilities": self._probabilities[:row_count],
            "returns": self._returns[:row_count],
            "has_return": self._has_return[:row_count],
        }

    def _reserve_arrays(self) -> None:
        """Extend the arrays to the rows and actions of the experience."""
        row_count, action_count = shape = self._experience.availability.shape
        if self._probabilities.shape != shape:
            self._probabilities = pad_array(self._probabilities[:row_count], shape)
            self._returns = pad_array(self._returns[:row_count], (row_count,))
            self._has_return = pad_array(self._has_return[:row_count], (row_count,))
            weight_count = perceptron.count_weights(self._input_count, 2 * action_count)
            self._advantage_parameters = pad_array(self._advantage_parameters, (4, weight_count))

    def _continue_sweep(self, estimator: Estimator, decisions: Decisions) -> None:
        experience, progress = self._experience, self._progress
        oldest_number = experience.count - len(experience)
        if progress.sweep_position <= oldest_number:
            progress.sweep_position = experience.count
            # While all returns are equal, a fit would only amplify its own rounding errors.
            rounding_error = ROUNDING_FRACTION * np.abs(self._scales[OFFSET]).max()
            if (self._moments[SQUARE_SUM] > self._moments[COUNT] * rounding_error**2).any():
                progress.sweep_count += 1
                self._rescale_outputs()
            self._moments[:] = 0
            if experience.count >= progress.next_scaling:
                progress.next_scaling = experience.count + int(SCALING_GROWTH * len(experience))
                sample_count = MAX_SCALING_CELLS // max(1, len(self._is_categorical))
                self._scaling[:] = fit_scaling(
                    experience.features[experience.sample_rows(sample_count)]
                )
        start = progress.sweep_position
        progress.sweep_position = max(oldest_number, start - SWEEP_SIZE)
        advantages.update_returns(
            estimator,
            decisions,
            experience.list_rows(start, progress.sweep_position),
            self._moments,
            self._temperature,
            DISCOUNT,
            TRACE_DECAY,
            TRACE_TOLERANCE,
        )

    def _fit_batch(self, estimator: Estimator, decisions: Decisions, random: Random) -> None:
        row_count, progress = len(self._experience), self._progress
        progress.update_count += 1
        batch_size = EARLY_BATCH_SIZE if row_count < EARLY_DECISIONS else BATCH_SIZE
        span = max(AVERAGING_DECISIONS, AVERAGING_FRACTION * row_count) / UPDATE_INTERVAL
        advantages.fit_batch(
            estimator,
            decisions,
            draw_integers(random.random(), batch_size, row_count),
            DISCOUNT,
            VALUE_PENALTY,
            PRIOR_PRECISION / row_count,
            max(1 / span, 5 / (progress.update_count + 5)),
            progress.update_count,
        )

    def _rescale_outputs(self) -> None:
        """Take the scales from the sweep's moments, and keep the predictions as they are."""
        count, total, square_sum, residual_square_sum = self._moments
        old_scales, scales = self._scales.copy(), self._scales
        scales[OFFSET] += total / count
        deviations = np.sqrt(np.maximum(0, square_sum / count - (total / count) ** 2))
        min_scale = MIN_RELATIVE_SCALE * deviations.max()
        min_scale += ROUNDING_FRACTION * np.abs(scales[OFFSET]).max()
        scales[VALUE_SCALE] = deviations
        scales[ADVANTAGE_SCALE, REWARD] = deviations[REWARD]
        scales[ADVANTAGE_SCALE, FUTURE] = np.sqrt(residual_square_sum / count)[FUTURE]
        scales[1:] = np.maximum(scales[1:], min_scale or old_scales[1:])
        # A larger change, as when an outlier is forgotten, would leave weights too large to undo.
        value_ratios, advantage_ratios = np.minimum(old_scales[1:] / scales[1:], MAX_RESCALING)
        shifts = np.clip(total / count / scales[VALUE_SCALE], -MAX_RESCALING, MAX_RESCALING)
        for row in (perceptron.WEIGHTS, perceptron.AVERAGE):
            self._get_output_layer(self._advantage_parameters[row])[:] *= advantage_ratios[:, None]
            matrix = self._get_output_layer(self._value_parameters[row])
            matrix *= value_ratios[:, None]
            matrix[..., -1] -= shifts
        # An outlier gives huge gradients until the scales grow. Their moments would stall Adam.
        if value_ratios.min() < 1 / MAX_RESCALING:
            self._progress.update_count = 0
            for parameters in (self._value_parameters, self._advantage_parameters):
                parameters[perceptron.FIRST_MOMENT :] = 0
        self._update_temperature()

    def _get_output_layer(self, weights: Float32Array) -> Float32Array:
        """Return a view of the last matrix, indexed by action (if any), part and input."""
        matrix = perceptron.split_layers(weights, self._input_count)[2]
        return matrix.reshape(-1, 2, matrix.shape[1])

    def _update_temperature(self) -> None:
        self._temperature = TEMPERATURE * float(np.sqrt(np.sum(self._scales[ADVANTAGE_SCALE] ** 2)))
