"""Evaluating a bank of odd filters at one point of an image.

An odd filter satisfies f(-x, -y) = -f(x, y), so half of its weights, applied to the differences
of opposite pixels, give its response. The cost of a gaze step is independent of the image size,
and no response map is stored.
"""

from functools import partial
from typing import NamedTuple

import numpy as np

from pyimos.core.arrays import Float32Array, Float64Array, Int64Array
from pyimos.core.jit import compile_kernel

# The kernels are shaped for the compiler's loop vectorizer. Computed indices are unsigned, because
# numba's check for a negative index would prevent vectorization.
SEGMENT_LENGTH = 32  # adjacent pixels per inner loop: four AVX vectors
FILTERS_PER_PASS = 4  # the number of accumulators in `_apply_weights`
CACHE_LINE_BYTES = 64
MIN_RESPONSE = 2e-5  # a smaller magnitude may be float32 rounding error, and becomes 0


class FilterLayout(NamedTuple):
    """An image and a filter bank, arranged as the first arguments of `write_responses`."""

    pixels: Float32Array  # y upward, padded by wrapping around
    margin: int  # width of the padding, in pixels
    segment_offsets: Int64Array  # (dy, dx) from the filter center to each segment's first pixel
    weights: Float32Array  # (filters, segments * SEGMENT_LENGTH), zero-padded on both axes

    def compute_responses(self, x: float, y: float, filter_count: int) -> Float64Array:
        """Return the responses at the pixel nearest to (x, y), which must be inside the image."""
        responses = np.empty(filter_count)
        write_responses(*self, x, y, np.empty(self.weights.shape[1], np.float32), responses)
        return responses


def build_filter_layout(image: Float32Array, filters: Float64Array) -> FilterLayout:
    """Arrange `image` and `filters`, of shape (count, size, size). Both have y upward."""
    filter_count, size, _ = filters.shape
    radius = size // 2
    padded_count = -(-filter_count // FILTERS_PER_PASS) * FILTERS_PER_PASS
    segments_per_row = -(-size // SEGMENT_LENGTH)
    weights = _allocate_aligned_zeros((padded_count, radius + 1, segments_per_row * SEGMENT_LENGTH))
    weights[:filter_count, :, :size] = filters[:, radius:]
    weights[:, 0] /= 2  # the center row is its own opposite, so it is counted twice
    margin = radius + SEGMENT_LENGTH
    pixels = np.ascontiguousarray(np.pad(image, margin, mode="wrap"), np.float32)
    rows, segments = np.indices((radius + 1, segments_per_row), np.int64).reshape(2, -1)
    segment_offsets = np.column_stack([rows, segments * SEGMENT_LENGTH - radius])
    return FilterLayout(pixels, margin, segment_offsets, weights.reshape(padded_count, -1))


def _allocate_aligned_zeros(shape: tuple[int, ...]) -> Float32Array:
    """Return zeros that start on a cache line, so that no vector load spans two lines."""
    byte_count = np.dtype(np.float32).itemsize * int(np.prod(shape))
    buffer = np.zeros(byte_count + CACHE_LINE_BYTES, np.uint8)
    start = -buffer.ctypes.data % CACHE_LINE_BYTES
    return buffer[start : start + byte_count].view(np.float32).reshape(shape)


@compile_kernel
def _subtract_opposite_pixels(
    pixels: Float32Array,
    segment_offsets: Int64Array,
    row: int,
    column: int,
    differences: Float32Array,
) -> None:
    """Fill `differences` with each segment's pixels minus their opposites about the center."""
    # This equals SEGMENT_LENGTH. With the constant, the loop would be unrolled and stay scalar.
    segment_length = len(differences) // len(segment_offsets)
    for segment in range(len(segment_offsets)):
        dy, dx = segment_offsets[segment, 0], segment_offsets[segment, 1]
        for k in range(segment_length):
            differences[np.uint64(segment * segment_length + k)] = (
                pixels[np.uint64(row + dy), np.uint64(column + dx + k)]
                - pixels[np.uint64(row - dy), np.uint64(column - dx - k)]
            )


# "reassoc" lets the sums be vectorized, and "contract" allows fused multiply-add.
@partial(compile_kernel, fastmath={"reassoc", "contract"})
def _apply_weights(
    weights: Float32Array, differences: Float32Array, responses: Float64Array
) -> None:
    """Fill `responses` with `weights @ differences`, setting values up to MIN_RESPONSE to 0."""
    for first in range(0, len(weights), FILTERS_PER_PASS):
        sum_0 = sum_1 = sum_2 = sum_3 = np.float32(0)
        for k in range(len(differences)):
            sum_0 += weights[first, k] * differences[k]
            sum_1 += weights[first + 1, k] * differences[k]
            sum_2 += weights[first + 2, k] * differences[k]
            sum_3 += weights[first + 3, k] * differences[k]
        for index, total in enumerate((sum_0, sum_1, sum_2, sum_3), first):
            if index < len(responses):
                responses[index] = total if abs(total) > MIN_RESPONSE else 0.0


@compile_kernel
def write_responses(
    pixels: Float32Array,
    margin: int,
    segment_offsets: Int64Array,
    weights: Float32Array,
    x: float,
    y: float,
    differences: Float32Array,
    responses: Float64Array,
) -> None:
    """Fill `responses` at the pixel nearest to (x, y), which must be inside the image.

    `differences` is a work buffer of length `weights.shape[1]`.
    """
    row, column = int(y + 0.5) + margin, int(x + 0.5) + margin
    _subtract_opposite_pixels(pixels, segment_offsets, row, column, differences)
    _apply_weights(weights, differences, responses)
