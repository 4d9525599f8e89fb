"""Sequences that cross a graph behind one narrow front. They suit lattices, where greedy orders do badly."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from heapq import heappop, heappush

Graph = dict[int, set[int]]


def grown(graph: Graph, starts: Iterable[int]) -> Iterator[int]:
    """Grow a region from a far end of each component, always by the vertex that widens its border least."""
    outside = {v: len(around) for v, around in graph.items()}
    reached: dict[int, int] = {}
    for start in starts:
        border: set[int] = set()
        heap: list[tuple[int, int, int]] = []
        entering = [] if start in reached else [_far_from(start, graph)]
        while entering or border:
            for u in entering:
                reached[u] = len(reached)
                border.add(u)
                for w in graph[u]:
                    outside[w] -= 1
                    if w in border:
                        heappush(heap, (outside[w], reached[w], w))
                heappush(heap, (outside[u], reached[u], u))
            while (v := heappop(heap)[2]) not in border:
                pass
            border.remove(v)
            entering = [u for u in graph[v] if u not in reached]
            yield v


def guided(graph: Graph, guide: Iterable[int]) -> Iterator[int]:
    """Follow the guide, but take a vertex as soon as that does not widen the border."""
    reached: set[int] = set()
    border: set[int] = set()
    for v in guide:
        if v in border or v not in reached:
            entering = (graph[v] | {v}) - reached
            reached |= entering
            border |= entering
            border.remove(v)
            yield v
            free = [u for u in border & entering.union(*map(graph.__getitem__, entering)) if graph[u] <= reached]
            border.difference_update(free)
            yield from free


def drawing(graph: Graph) -> dict[int, complex]:
    """The graph in the plane, by the two slowest modes of its Laplacian. A straight line then sweeps a lattice."""
    import networkx as nx
    import numpy as np
    from scipy.sparse.linalg import eigsh

    whole = nx.from_dict_of_lists(graph)
    vertices = sorted(max(nx.connected_components(whole), key=len))
    places = dict.fromkeys(graph, 0j)
    if len(vertices) > 4:
        laplacian = nx.laplacian_matrix(whole, vertices).astype(float)
        _, modes = eigsh(laplacian, 3, sigma=-1e-4, v0=np.random.default_rng(0).random(len(vertices)), tol=1e-6)
        places.update(zip(vertices, (modes[:, 1] + 1j * modes[:, 2]).tolist(), strict=True))
    return places


def _far_from(start: int, graph: Graph) -> int:
    """A vertex of least degree among those farthest from `start`."""
    seen, layer = {start}, {start}
    while beyond := set().union(*map(graph.__getitem__, layer)) - seen:
        seen |= beyond
        layer = beyond
    return min(layer, key=lambda v: (len(graph[v]), v))
