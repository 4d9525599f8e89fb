"""The sum over spins on a planar graph, as a Pfaffian (Kasteleyn 1963, Fisher 1966).

Up to flipping a whole component, a state is its set of domain walls: edges whose ends differ. The walls are the
edge sets that meet every face an even number of times. Put a ring of triangles inside each face, one triangle on
each of its edges, and join the two tips on either side of an edge. Each set of walls then extends to a perfect
matching in exactly two ways per face. The new graph is planar, so its edges can be directed with an odd number
running clockwise round every face, and then every matching enters the Pfaffian with the same sign.

Half-edge k runs along its face, and k ^ 1 is its reverse. Node 2k is the corner before it, node 2k + 1 its tip.
"""

from __future__ import annotations

import math
from decimal import Decimal, localcontext
from typing import Any

import mpmath
import networkx as nx
import numpy as np
from scipy import sparse
from scipy.sparse import csgraph

from symz.core.errors import TooLarge
from symz.core.exact import decimal_context
from symz.gaussian.determinant import UNKNOWN, LogDeterminant, by_repetition, factorize, in_decimals, in_doubles

_LARGEST_LOG = 300  # A wall's weight that doubles can still multiply by another.
MANY_EDGES = 1000  # With fewer, long arithmetic is quick.


def faces(edges: np.ndarray) -> np.ndarray | None:
    """For each half-edge the next one round its face, or None if the graph is not planar."""
    planar, embedding = nx.check_planarity(nx.Graph(edges.tolist()))
    if not planar:
        return None
    halves = list(zip(edges.ravel().tolist(), edges[:, ::-1].ravel().tolist(), strict=True))
    number = {half: k for k, half in enumerate(halves)}
    around = dict(embedding.adjacency())
    return np.array([number[head, around[head][tail]["ccw"]] for tail, head in halves])


def log_total(size: int, edges: np.ndarray, following: np.ndarray, logs: np.ndarray, tolerance: Any) -> LogDeterminant:
    """ln Σ exp(Σ logs[e, 0 if the ends of e agree else 1]) over `size` spins, with an error within `tolerance`.

    `logs` holds floats, or mpmath numbers when the tolerance is finer than theirs; -inf forbids a pair.
    """
    number, total, log = (mpmath.mpf, mpmath.fsum, mpmath.log) if logs.dtype == object else (float, math.fsum, math.log)
    if not len(edges):
        return LogDeterminant(size * log(2), 0.0)
    tree = _strongest_forest(size, edges, np.abs((logs[:, 1] - logs[:, 0]).astype(float)))
    logs = _satisfying(tree, size, edges, logs)
    if (logs[:, 0] == -math.inf).any():
        return LogDeterminant(-math.inf, 0.0)
    walls = logs[:, 1] - logs[:, 0]
    rows, columns, signs, face_count = _kasteleyn(tree, size, edges, following)

    found = UNKNOWN
    if logs.dtype != object and walls.max() < _LARGEST_LOG:
        entries = signs * np.concatenate([np.exp(walls), np.ones(len(signs) - len(walls))])
        half = sparse.coo_array((entries, (rows, columns)), shape=(4 * len(edges),) * 2).tocsr()
        matrix = half - half.T
        found = in_doubles(matrix, factorize(matrix, symmetric=False))
        if 2 * tolerance < found.error < math.inf and len(edges) > MANY_EDGES:
            found = by_repetition(matrix, found)
    if not found.error <= 2 * tolerance:
        places = math.ceil(-mpmath.log10(tolerance))
        # The Pfaffian is a sum of positive terms, so only the elimination needs long numbers: its entries do not.
        with localcontext(decimal_context(places + 24)):
            weight = {wall: Decimal(str(wall)).exp() for wall in set(walls.tolist())}
            sizes = [weight[wall] for wall in walls.tolist()] + [Decimal(1)] * (len(signs) - len(walls))
            decimals = [sign * size for sign, size in zip(signs.tolist(), sizes, strict=True)]
        # Only a first guess: the digits that cancel grow with the frustration, and slowly with the size.
        lost = 1.2 * max(0, float(walls.max())) * len(edges) ** 0.25
        try:
            found = in_decimals(rows, columns, lambda: decimals, places, skew=True, lost=int(lost))
        except TooLarge:
            if found is UNKNOWN:
                raise
    components = size - len(tree)
    value = total([*logs[:, 0], number(str(found.value)) / 2, (components - face_count) * log(2)])
    return LogDeterminant(value, number(str(found.error)) / 2, found.digits)


def _strongest_forest(size: int, edges: np.ndarray, strength: np.ndarray) -> list[tuple[int, int, int]]:
    """A spanning forest of the strongest edges, as (parent, child, edge) with parents first."""
    by_rank = np.argsort(-strength, kind="stable")
    count = len(edges)
    # A hub, joined to every vertex at the highest cost, makes the forest one tree.
    links = np.concatenate([edges[by_rank], np.column_stack([np.arange(size), np.full(size, size)])])
    costs = sparse.coo_array((np.arange(1.0, count + size + 1), links.T.astype(np.int32)), shape=(size + 1,) * 2)
    tree = csgraph.minimum_spanning_tree(costs)
    order, parent = csgraph.breadth_first_order(tree, size, directed=False)
    children = order[1:][parent[order[1:]] != size]
    ranks = (tree + tree.T)[parent[children], children].astype(int) - 1
    return list(zip(parent[children].tolist(), children.tolist(), by_rank[ranks].tolist(), strict=True))


def _satisfying(tree: list[tuple[int, int, int]], size: int, edges: np.ndarray, logs: np.ndarray) -> np.ndarray:
    """The logs after flipping spins so that each edge of the forest prefers its ends to agree.

    Hard constraints are strongest, so one that still forbids agreement closes a cycle that cannot be satisfied.
    """
    opposes = (logs[:, 1] > logs[:, 0]).tolist()
    flipped = [False] * size
    for parent, child, edge in tree:
        flipped[child] = flipped[parent] ^ opposes[edge]
    ends = np.array(flipped)[edges]
    return np.where((ends[:, 0] != ends[:, 1])[:, None], logs[:, ::-1], logs)


def _kasteleyn(
    tree: list[tuple[int, int, int]], size: int, edges: np.ndarray, following: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray, int]:
    """The rows, columns and signs of the directed edges, those across walls first; and the number of faces."""
    halves = np.arange(2 * len(edges))
    steps = sparse.coo_array((np.ones(len(halves)), (halves, following)))
    face_count, face = csgraph.connected_components(steps, directed=False)
    # One twist in each ring makes its inside odd; the triangles are odd as directed below.
    twist = np.ones(len(halves), dtype=int)
    twist[np.unique(face, return_index=True)[1]] = -1
    # What remains is one face round each vertex. From the leaves up, each is made odd by the edge to its parent.
    heads = edges[:, ::-1].ravel()
    parity = (np.bincount(heads[twist < 0], minlength=size) + np.bincount(edges[:, 1], minlength=size)).tolist()
    across = np.ones(len(edges), dtype=int)
    for parent, child, edge in reversed(tree):
        if parity[child] % 2 == 0:
            across[edge] = -1
            parity[parent] += 1
    corners, tips, next_corners = 2 * halves, 2 * halves + 1, 2 * following
    rows = np.concatenate([tips[::2], corners, tips, corners])
    columns = np.concatenate([tips[1::2], tips, next_corners, next_corners])
    return rows, columns, np.concatenate([across, np.ones_like(twist), twist, -twist]), face_count
