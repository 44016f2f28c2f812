"""Turning sensor values into a perceptron's inputs, whatever their units and distributions.

A number gives two inputs. Its standard score keeps proportions, and its rank keeps the detail that
outliers or a skewed distribution would hide. A string gives a fixed random vector.
"""

import numpy as np

from pyimos.core.arrays import BoolArray, Float32Array, Float64Array, Int64Array
from pyimos.core.jit import compile_kernel
from pyimos.learners.fitted_q.noise import read_noise

QUANTILE_COUNT = 17
MAX_STANDARD_SCORE = 4.0
RANK_RANGE = 3.4  # gives uniform ranks a variance of about 1
EMBEDDING_SIZE = 16
EMBEDDING_SCALE = 0.35  # gives a string's vector the length of a number's two inputs
# A sensor's row of a scaling array: these two, the quantiles, and then their ranks.
MEAN, INVERSE_DEVIATION, QUANTILES = range(3)
RANKS = QUANTILES + QUANTILE_COUNT
SCALING_SIZE = RANKS + QUANTILE_COUNT


@compile_kernel
def count_inputs(is_categorical: BoolArray) -> int:
    """Return the number of inputs, including the final constant."""
    input_count = 1
    for is_category in is_categorical:
        input_count += EMBEDDING_SIZE if is_category else 2
    return input_count


def fit_scaling(features: Float32Array) -> Float64Array:
    """Return the scaling array for a sample of observations."""
    columns = np.sort(features.T.astype(np.float64), axis=1)
    sample_count = len(features)
    scaling = np.zeros((len(columns), SCALING_SIZE))
    deviations = columns.std(axis=1)
    scaling[:, MEAN] = columns.mean(axis=1)
    np.divide(1, deviations, scaling[:, INVERSE_DEVIATION], where=columns[:, 0] < columns[:, -1])
    indices = np.arange(QUANTILE_COUNT) * (sample_count - 1) // (QUANTILE_COUNT - 1)
    for row, column in zip(scaling, columns, strict=True):
        quantiles = row[QUANTILES:RANKS] = column[indices]
        midranks = (column.searchsorted(quantiles) + column.searchsorted(quantiles, "right")) / 2
        row[RANKS:] = RANK_RANGE * (midranks / sample_count - 0.5)
    return scaling


@compile_kernel
def encode_inputs(
    scaling: Float64Array, is_categorical: BoolArray, features: Float32Array, rows: Int64Array
) -> Float32Array:
    """Return the inputs for `rows` of `features`, with a column for each."""
    inputs = np.ones((count_inputs(is_categorical), len(rows)), np.float32)
    values, ranks = np.empty(len(rows)), np.empty(len(rows))
    unit = 0
    for sensor in range(len(is_categorical)):
        for column in range(len(rows)):
            values[column] = features[rows[column], sensor]
        if is_categorical[sensor]:
            for index in range(EMBEDDING_SIZE):
                for column in range(len(rows)):
                    noise = read_noise((int(values[column]) + 1) * (EMBEDDING_SIZE + 1), index)
                    inputs[unit + index, column] = EMBEDDING_SCALE * noise
            unit += EMBEDDING_SIZE
            continue
        for column in range(len(rows)):
            ranks[column] = scaling[sensor, RANKS]
        # The rank is interpolated as a sum of ramps, which vectorises where a search would not.
        for index in range(QUANTILE_COUNT - 1):
            low, high = scaling[sensor, QUANTILES + index], scaling[sensor, QUANTILES + index + 1]
            if low < high:
                rise = scaling[sensor, RANKS + index + 1] - scaling[sensor, RANKS + index]
                slope = rise / (high - low)
                for column in range(len(rows)):
                    ranks[column] += slope * (min(max(values[column], low), high) - low)
        mean, inverse_deviation = scaling[sensor, MEAN], scaling[sensor, INVERSE_DEVIATION]
        for column in range(len(rows)):
            score = (values[column] - mean) * inverse_deviation
            inputs[unit, column] = min(max(score, -MAX_STANDARD_SCORE), MAX_STANDARD_SCORE)
            inputs[unit + 1, column] = ranks[column]
        unit += 2
    return inputs
