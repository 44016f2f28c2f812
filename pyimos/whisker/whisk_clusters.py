"""Unsupervised clustering of whisk signals."""

from collections.abc import Sequence

import numpy as np
from sklearn.cluster import KMeans

from pyimos.core.arrays import Float32Array
from pyimos.core.numerics import limit_to_one_thread
from pyimos.whisker.spectrogram import SAMPLE_RATE
from pyimos.whisker.whisker_code import WhiskerCode

_HOP_COLUMNS = 3


class WhiskClusters:
    """A sparse code, and k-means on the log mean absolute activity of its neurons.

    Signals are at `SAMPLE_RATE`. Clusters are numbered from 1, in order of first occurrence.
    """

    def __init__(self, signals: Sequence[Float32Array], cluster_count: int) -> None:
        self.code = WhiskerCode().fit(signals, SAMPLE_RATE)
        features = np.log([self.compute_mean_activity(signal) for signal in signals])
        with limit_to_one_thread():
            kmeans = KMeans(cluster_count, n_init=10, random_state=0).fit(features)
        self.centroids = kmeans.cluster_centers_[list(dict.fromkeys(kmeans.labels_))]

    def compute_mean_activity(self, signal: Float32Array) -> Float32Array:
        """Return the mean absolute activity of each neuron."""
        with limit_to_one_thread():
            batches = list(self.code.stream([signal], SAMPLE_RATE, hop=_HOP_COLUMNS))
        mean_activity: Float32Array = np.abs(np.concatenate(batches)).mean(axis=0)
        return mean_activity

    def assign_cluster(self, mean_activity: Float32Array) -> int:
        return int(np.square(self.centroids - np.log(mean_activity)).sum(axis=1).argmin()) + 1
