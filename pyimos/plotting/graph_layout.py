"""A deterministic two-dimensional layout of a graph."""

import networkx as nx
import numpy as np
from scipy.sparse.csgraph import shortest_path
from scipy.spatial import KDTree
from scipy.spatial.distance import pdist

from pyimos.core.arrays import Float64Array

MIN_NODE_DISTANCE = 0.8  # in layout units: an edge has a length of about 1


def compute_layout(nodes: list[int], edges: list[tuple[int, int]]) -> Float64Array:
    """Return positions that approximate the graph distances, with the principal axis along x."""
    if len(nodes) <= 2:
        return np.array([[0.0, 0.0], [1.0, 0.0]])[: len(nodes)]
    graph = nx.Graph()
    graph.add_nodes_from(nodes)
    graph.add_edges_from(edges)
    distances = shortest_path(nx.to_numpy_array(graph), unweighted=True)
    is_disconnected = np.isinf(distances)
    distances[is_disconnected] = distances[~is_disconnected].max() + 1
    distances **= 0.75  # allots more of the area to short distances
    # Initialize by classical multidimensional scaling; Kamada-Kawai alone leaves the graph folded.
    centered = distances**2 - (distances**2).mean(axis=0)
    eigenvalues, eigenvectors = np.linalg.eigh(
        (centered.mean(axis=1, keepdims=True) - centered) / 2
    )
    initial_positions = eigenvectors[:, -2:] * np.sqrt(np.abs(eigenvalues[-2:]))
    # Jitter separates coincident nodes.
    initial_positions += np.random.default_rng(0).normal(0, 0.05, initial_positions.shape)
    distances_by_node = {
        node: dict(zip(nodes, row, strict=True)) for node, row in zip(nodes, distances, strict=True)
    }
    layout = nx.kamada_kawai_layout(
        graph, distances_by_node, dict(zip(nodes, initial_positions, strict=True))
    )
    positions = np.array([layout[node] for node in nodes])
    positions *= distances.sum() / (2 * pdist(positions).sum())
    return _remove_overlaps(positions @ np.linalg.svd(positions, full_matrices=False)[2].T)


def _remove_overlaps(positions: Float64Array) -> Float64Array:
    """Repel nodes within `MIN_NODE_DISTANCE`, as those with equal neighbors tend to be."""
    for _ in range(50):
        first, second = KDTree(positions).query_pairs(MIN_NODE_DISTANCE, output_type="ndarray").T
        offsets = positions[first] - positions[second]
        shifts = offsets * (MIN_NODE_DISTANCE / np.hypot(*offsets.T).clip(1e-6) - 1)[:, None] / 3
        np.add.at(positions, first, shifts)
        np.add.at(positions, second, -shifts)
    return positions
