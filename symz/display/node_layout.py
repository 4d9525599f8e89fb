"""Where to put the nodes of a model's graph."""

from __future__ import annotations

from typing import Any

import networkx as nx
import numpy as np


def places(graph: nx.Graph) -> dict[Any, tuple[float, float]]:
    """Positions in units of about one edge, the long way across, with the components side by side from x = 0."""
    found: dict[Any, tuple[float, float]] = {}
    order, left = {node: k for k, node in enumerate(graph)}, 0.0
    for component in nx.connected_components(nx.Graph(graph)):
        nodes = sorted(component, key=order.__getitem__)
        points = _component(nx.convert_node_labels_to_integers(_ordered(graph, nodes)))
        points[:, 0] += left - points[:, 0].min()
        left = points[:, 0].max() + 1
        found |= {node: (float(x), float(y)) for node, (x, y) in zip(nodes, points, strict=True)}
    return found


def _ordered(graph: nx.Graph, nodes: list[Any]) -> nx.Graph:
    part = nx.empty_graph(nodes)
    part.add_edges_from(graph.edges(nodes))
    return part


def _component(graph: nx.Graph) -> np.ndarray:
    size = len(graph)
    if nx.is_tree(graph) and max(dict(graph.degree).values()) <= 2:
        steps = nx.shortest_path_length(graph, min(node for node, degree in graph.degree if degree < 2))
        return np.array([(steps[node], 0.0) for node in range(size)])
    layout = nx.kamada_kawai_layout(graph) if size <= 300 else nx.spectral_layout(graph)
    points = np.array([layout[node] for node in range(size)])
    points -= points.mean(axis=0)
    points = points @ np.linalg.svd(points, full_matrices=False)[2].T
    points[:, 0] *= -1 if points[0, 0] > 0 else 1
    return points / max(np.median([np.linalg.norm(points[a] - points[b]) for a, b in graph.edges]), 1e-3)
