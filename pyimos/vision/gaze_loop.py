"""The compiled loop in which a learner moves its gaze over an image."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pyimos.core.arrays import Float32Array, Float64Array, Int32Array, Int64Array
from pyimos.core.errors import validate_number
from pyimos.core.jit import compile_kernel
from pyimos.core.random_streams import make_random_stream
from pyimos.vision.edge_filters import Retina
from pyimos.vision.gaze_moves import compute_move_vectors
from pyimos.vision.invariance import Invariance
from pyimos.vision.odd_filters import write_responses
from pyimos.vision.rules import RecordArray, draw_uniform, process_response, write_scores

MAX_STEPS = 20_000_000
GAZE_DTYPE = np.dtype(
    [
        ("x", np.float64),
        ("y", np.float64),
        ("motor_error", np.float64),
        ("random_state", np.uint64),
    ]
)


class GazeBuffer:
    """Preallocated arrays for the trace of a gaze.

    `best_actions` holds, after each step, the best action of each of `watched_row_count` rows.
    """

    def __init__(self, step_count: int, watched_row_count: int = 0) -> None:
        self.positions = np.empty((2, step_count))
        self.states = np.empty(step_count, np.int32)
        self.actions = np.empty(step_count, np.int32)
        self.rewards = np.empty(step_count)
        self.best_actions = np.empty((step_count, watched_row_count), np.uint8)

    def get_columns(self) -> dict[str, NDArray[Any]]:
        return {
            "step": np.arange(1, len(self.rewards) + 1),
            "x": self.positions[0],
            "y": self.positions[1],
            "state": self.states,
            "action": self.actions,
            "reward": self.rewards,
        }


class GazeSimulator:
    """Moves a learner's gaze over an image. Call `reset_position` before `run_steps`."""

    def __init__(
        self,
        retina: Retina,
        learner: Invariance,
        *,
        seed: int,
        step_length: float,
        noise: float = 0.0,
        motor_error: float = 0.0,
    ) -> None:
        self._retina, self._learner, self._seed = retina, learner, seed
        self._move_vectors = compute_move_vectors(learner.actions, step_length)
        self._noise_matrix = compute_noise_matrix(retina, validate_number("noise", noise, 0, 100))
        self._motor_error = validate_number("motor_error", motor_error, 0, 1000)

    def reset_position(self, episode: int) -> None:
        """Move to a random position without learning. Each `episode` has its own random stream."""
        random = make_random_stream(f"gaze {episode}", self._seed).random
        x, y = random() * self._retina.width, random() * self._retina.height
        self._gaze_record = np.array([(x, y, self._motor_error, int(random() * 2**53))], GAZE_DTYPE)
        self._learner.start(self._retina.responses(x, y))

    def run_steps(self, buffer: GazeBuffer, start: int, stop: int) -> None:
        """Run `stop - start` steps, and record them in `buffer` from index `start`."""
        _run_steps(
            *self._learner.kernel_arrays,
            *self._retina.layout,
            self._gaze_record,
            self._move_vectors,
            self._noise_matrix,
            np.empty(self._retina.layout.weights.shape[1], np.float32),
            np.empty(self._learner.sensors),
            np.empty((self._learner.sensors, self._learner.actions)),
            buffer.positions,
            buffer.states,
            buffer.actions,
            buffer.rewards,
            buffer.best_actions,
            start,
            stop,
        )


def compute_noise_matrix(retina: Retina, noise: float) -> Float64Array:
    """Return the square root of the responses' covariance under pixel noise of deviation `noise`.

    It maps independent standard normal samples to response noise. If `noise` is 0, it has no rows.
    """
    filters = retina.filters
    if not noise:
        return np.empty((0, filters.orientations))
    # The DoG and Gabor stages are linear, so they compose to one filter on the grayscale image.
    composed_filters = [
        filters.apply_dog(np.pad(gabor, filters.dog_size)).ravel() for gabor in filters.gabors
    ]
    bank = np.array(composed_filters) / retina.contrast
    eigenvalues, eigenvectors = np.linalg.eigh(bank @ bank.T)
    matrix: Float64Array = (
        noise * (eigenvectors * np.sqrt(eigenvalues.clip(min=0))) @ eigenvectors.T
    )
    return matrix


@compile_kernel
def _wrap_coordinate(coordinate: float, size: int) -> float:
    return coordinate if 0 <= coordinate < size else coordinate % size


@compile_kernel
def _run_steps(
    state_record: RecordArray,
    tables: Float64Array,
    previous_response: Float64Array,
    visits: Int64Array,
    pixels: Float32Array,
    margin: int,
    segment_offsets: Int64Array,
    weights: Float32Array,
    gaze_record: RecordArray,
    move_vectors: Float64Array,
    noise_matrix: Float64Array,
    differences: Float32Array,
    response: Float64Array,
    scores: Float64Array,
    positions: Float64Array,
    states: Int32Array,
    actions: Int32Array,
    rewards: Float64Array,
    best_actions: NDArray[np.uint8],
    start: int,
    stop: int,
) -> None:
    learner, gaze = state_record[0], gaze_record[0]
    height, width = pixels.shape[0] - 2 * margin, pixels.shape[1] - 2 * margin
    for step in range(start, stop):
        positions[0, step], positions[1, step] = gaze.x, gaze.y
        states[step], actions[step] = learner.state, learner.action
        x, y = gaze.x + move_vectors[learner.action, 0], gaze.y + move_vectors[learner.action, 1]
        if gaze.motor_error:
            x += gaze.motor_error * (2 * draw_uniform(gaze) - 1)
            y += gaze.motor_error * (2 * draw_uniform(gaze) - 1)
        gaze.x, gaze.y = _wrap_coordinate(x, width), _wrap_coordinate(y, height)
        write_responses(
            pixels, margin, segment_offsets, weights, gaze.x, gaze.y, differences, response
        )
        for k in range(len(noise_matrix)):
            radius = math.sqrt(-2 * math.log(1 - draw_uniform(gaze)))  # Box-Muller transform
            normal_sample = radius * math.cos(2 * math.pi * draw_uniform(gaze))
            for i in range(len(response)):
                response[i] += normal_sample * noise_matrix[k, i]
        process_response(state_record, tables, previous_response, visits, response, True)
        rewards[step] = learner.reward
        if best_actions.shape[1]:
            write_scores(state_record, tables, scores)
            for i in range(len(scores)):
                best_action = 0
                for a in range(1, len(move_vectors)):
                    if scores[i, a] > scores[i, best_action]:
                        best_action = a
                best_actions[step, i] = best_action
