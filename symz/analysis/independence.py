"""Independence in a finite model's own numbers, and its factorization over given cliques."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from typing import Any

import networkx as nx
import numpy as np
import sympy as sp

from symz.analysis.entrywise import Entrywise, is_one, rounded_tables, tolerance_of
from symz.analysis.markov_graph import maximal_cliques
from symz.backends.tables.log_totals import exact_total
from symz.core.errors import BadInput, Undecided
from symz.core.exact import last_place
from symz.core.factors import Table
from symz.discrete.entries import Array, approximate
from symz.discrete.inference import no_mass
from symz.discrete.interactions import Exact, Test, interactions, multiplied, padded, solved, unexplained_zero
from symz.discrete.network import Scope
from symz.inputs import assignment
from symz.notation import text
from symz.weight.spec import Spec

Variables = tuple[sp.Expr, ...]


def independent(spec: Spec, first: Variables, second: Variables, given: Variables) -> bool:
    if not spec.is_finite:
        raise Undecided("The graph does not separate these variables, and only a finite model is examined further.")
    kept, tolerance = (*given, *first, *second), tolerance_of(spec)

    def matrices(model: Spec, exactly: bool) -> Array:
        table = exact_total(model, kept, exactly=exactly)[0]
        rows, columns = math.prod(table.shape[len(given) : -len(second)]), math.prod(table.shape[-len(second) :])
        return table.reshape(-1, rows, columns)

    found = matrices(spec, exactly=False)
    if (found == 0).all():
        raise no_mass()
    if rounding := max((float(last_place(entry)) for entry in found.flat if entry.is_Float), default=0.0):
        # Floats can show a dependence, but not its absence: along a chain it soon fades below their last digit.
        if not _are_products(found, partial(is_one, tolerance=tolerance + 10 * rounding)):
            return False
        found = matrices(spec, exactly=True)
    if not _are_products(found, partial(is_one, tolerance=tolerance)):
        return False
    if not tolerance or all(ratio == 1 for ratio in _cross_ratios(found)):
        return True
    # What rounding left behind is swamped by a larger nudge of the entries, while a real dependence hardly moves.
    nudged = matrices(_nudged(spec, math.sqrt(tolerance)), exactly=True)
    pairs = zip(_cross_ratios(found), _cross_ratios(nudged), strict=True)
    return not any(
        old.is_number and 100 * abs(approximate(new - old)) < abs(approximate(old - 1)) for old, new in pairs
    )


def _nudged(spec: Spec, size: float) -> Spec:
    rng = np.random.default_rng(0)
    arrays = {id(t): t.array * rng.uniform(1 - size, 1 + size, t.shape) for t in rounded_tables(spec)}
    factors = (Table(t.variables, arrays[id(t)]) if id(t) in arrays else t for t in spec.factors)
    return Spec(tuple(factors), spec.domains)


def is_pairwise(spec: Spec) -> bool:
    model, test = Entrywise.of(spec), partial(is_one, tolerance=tolerance_of(spec))
    if all(len(scope) <= 2 for scope in model.network.scopes):
        return True
    if model.is_positive:
        return all(all(map(test, part.flat)) for scope, part in interactions(model.tables).items() if len(scope) > 2)
    pairs, support = list(itertools.combinations(range(model.joint.ndim), 2)), model.joint != 0
    return unexplained_zero(support, pairs) is None and solved(model.joint, support, pairs, test) is not None


def factorized(spec: Spec, graph: nx.Graph | Iterable[Any]) -> Spec:
    model, tolerance = Entrywise.of(spec), tolerance_of(spec)
    names, links = model.network.variables, _numbered(model.spec, graph)
    cliques, test = maximal_cliques(links), partial(is_one, tolerance=tolerance)
    if all(_is_clique(links, scope) for scope in model.network.scopes):
        arrays = _gathered(model, cliques, model.tables)
    elif model.is_positive:
        arrays = _gathered(model, cliques, _within_cliques(model, links, test))
    else:
        arrays = _with_zeros(model, links, cliques, test)
    if tolerance and model.network.is_numeric:
        arrays = [array.astype(float) for array in arrays]
    tables = (Table([names[v] for v in clique], array) for clique, array in zip(cliques, arrays, strict=True))
    return Spec(tuple(tables), model.spec.domains)


def _numbered(spec: Spec, graph: nx.Graph | Iterable[Any]) -> nx.Graph:
    try:
        given = graph if isinstance(graph, nx.Graph) else nx.from_edgelist(graph)
    except (nx.NetworkXError, TypeError):
        raise BadInput("Expected a NetworkX graph, or a list of pairs of variables.") from None
    if given.is_directed():
        raise BadInput("Cliques belong to an undirected graph: moralize this one first, with networkx.moral_graph.")
    number = {name: k for k, name in enumerate(spec.variables)}
    place = {node: number[assignment.variable(spec, node)] for node in given}
    links = nx.empty_graph(len(number))
    links.add_edges_from((place[u], place[v]) for u, v in given.edges() if place[u] != place[v])
    return links


def _is_clique(links: nx.Graph, scope: Scope) -> bool:
    return all(itertools.starmap(links.has_edge, itertools.combinations(scope, 2)))


def _within_cliques(model: Entrywise, links: nx.Graph, test: Test) -> list[Exact]:
    """The interactions, all of which lie in cliques unless an independence fails."""
    found = interactions(model.tables)
    for scope, part in found.items():
        if not _is_clique(links, scope) and not all(map(test, part.flat)):
            raise _dependent(model, next(p for p in itertools.combinations(scope, 2) if not links.has_edge(*p)))
    return [(scope, padded(part)) for scope, part in found.items() if _is_clique(links, scope)]


def _gathered(model: Entrywise, cliques: Sequence[Scope], tables: Iterable[Exact]) -> list[Array]:
    """Each table multiplied into the first clique that holds it."""
    holders: dict[int, list[int]] = {}
    for k, clique in enumerate(cliques):
        for v in clique:
            holders.setdefault(v, []).append(k)
    parts: list[list[Exact]] = [[] for _ in cliques]
    for scope, table in tables:
        parts[next(k for k in holders[scope[0] if scope else 0] if set(scope) <= set(cliques[k]))].append(
            (scope, table)
        )
    return [multiplied(model.network.sizes, clique, own) for clique, own in zip(cliques, parts, strict=True)]


def _with_zeros(model: Entrywise, links: nx.Graph, cliques: Sequence[Scope], test: Test) -> list[Array]:
    joint, support = model.joint, model.joint != 0
    zero = unexplained_zero(support, cliques)
    if zero is None and (arrays := solved(joint, support, cliques, test)) is not None:
        return arrays
    for pair in sorted(map(sorted, nx.non_edges(links))):
        slices = np.moveaxis(joint, pair, (-2, -1))
        if not _are_products(slices.reshape(-1, *slices.shape[-2:]), test):
            raise _dependent(model, pair)
    why = "no clique's table can be 0 there" if zero else "the positive entries fit no tables on the cliques"
    state = text(model.network.point(zero or np.argwhere(~support)[0]))
    raise BadInput(
        "The model does not factorize over this graph, although any two variables without an edge are independent "
        f"given the rest. The theorem needs a positive table, but the weight is zero at {state}, and {why}."
    )


def _dependent(model: Entrywise, pair: Sequence[int]) -> BadInput:
    first, second = (text(model.network.variables[v]) for v in pair)
    return BadInput(
        f"The model does not factorize over this graph: {first} and {second} share no edge, "
        "but they are not independent given all the other variables."
    )


def _are_products(matrices: Array, test: Test) -> bool:
    """Whether each matrix is a column times a row."""
    return all(ratio != 0 and test(ratio) for ratio in _cross_ratios(matrices))


def _cross_ratios(matrices: Array) -> Iterator[sp.Expr]:
    """Ratios that are all 1 exactly when each matrix is a column times a row; 0 for zeros that rule it out."""
    for matrix in matrices:
        support = matrix != 0
        block = matrix[support.any(axis=1)][:, support.any(axis=0)]
        if (block == 0).any():
            yield sp.S.Zero
        elif block.size:
            yield from (block[1:, 1:] * block[0, 0] / block[1:, :1] / block[:1, 1:]).flat
