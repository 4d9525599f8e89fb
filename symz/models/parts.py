"""What the ready-made models are built from: a variable for each node, a value for each edge, and tables."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import networkx as nx
import numpy as np
import sympy as sp

from symz.core.errors import BadInput
from symz.core.exact import exact
from symz.core.factors import ExponentialTable, Table

Scope = tuple[sp.Expr, ...]


def variables_of(graph: nx.Graph, *parameters: Any) -> dict[Any, sp.Symbol]:
    """The variable of each node. None may share its name with another, or with a parameter."""
    if not isinstance(graph, nx.Graph):
        raise BadInput(f"Expected a NetworkX graph, not {type(graph).__name__}.")
    variables = {node: node if isinstance(node, sp.Symbol) else sp.Symbol(_name(node)) for node in graph}
    names = {variable.name for variable in variables.values()}
    taken = {symbol.name for value in parameters if isinstance(value, sp.Expr) for symbol in value.free_symbols}
    if len(names) < len(variables) or names & taken:
        raise BadInput("Two nodes, or a node and a parameter, would get the same name: relabel the graph.")
    return variables


def on_edges(graph: nx.Graph, value: Any) -> list[Any]:
    """One value for each edge, in the graph's order."""
    if isinstance(value, str):
        return _present([found for *_, found in graph.edges(data=value)], graph.edges(), f"attribute {value!r}")
    if isinstance(value, Mapping):
        return _present([value.get(edge, value.get(edge[::-1])) for edge in graph.edges()], graph.edges(), "coupling")
    return spread(value, graph.number_of_edges(), "edge")


def on_nodes(graph: nx.Graph, value: Any, default: Any) -> list[Any]:
    """One value for each node, in the graph's order. A mapping may leave nodes at the default."""
    if isinstance(value, str):
        return _present([found for _, found in graph.nodes(data=value)], graph, f"attribute {value!r}")
    if isinstance(value, Mapping):
        for stray in (node for node in value if node not in graph):
            raise BadInput(f"The graph has no node {stray!r}.")
        return [value.get(node, default) for node in graph]
    return spread(value, len(graph), "node")


def is_list(value: Any) -> bool:
    is_iterable = isinstance(value, Iterable | sp.MatrixBase) and not isinstance(value, str | sp.Set | sp.IndexedBase)
    return is_iterable and bool(getattr(value, "ndim", 1))


def spread(value: Any, count: int, each: str) -> list[Any]:
    """`count` values, from one for all, a list, or a symbolic vector."""
    if isinstance(value, sp.IndexedBase):
        return [value[k] for k in range(1, count + 1)]
    if not is_list(value):
        return [real(value)] * count
    values = value.ravel().tolist() if isinstance(value, np.ndarray) else list(value)
    if len(values) != count:
        raise BadInput(f"Expected one value for each {each}, which makes {count}, but got {len(values)}.")
    return values


def exponentials(scopes: Iterable[Scope], rates: Sequence[Any], statistic: Any) -> list[Table]:
    """The exact table exp(rate * statistic) on each scope, unless its rate is 0."""
    statistic = np.array(statistic, dtype=int)
    pairs = zip(scopes, map(real, rates), strict=True)
    return [ExponentialTable(*_on(scope, rate, statistic)) for scope, rate in pairs if rate is not sp.S.Zero]


def shared(scopes: Iterable[Scope], table: Any) -> list[Table]:
    """One table on each scope."""
    array = Table(sp.symbols(f"s:{np.ndim(table)}"), table).array
    return [Table.trusted(*_on(scope, array)) for scope in scopes]


def real(value: Any) -> sp.Expr:
    number = value if isinstance(value, sp.Rational) else exact(value)
    if (
        not isinstance(number, sp.Expr)
        or number.is_Matrix
        or not (number.is_Rational or not number.is_number or number.is_real)
    ):
        raise BadInput(f"Expected a finite real number or a formula, not {value!r}.")
    return number


def _on(scope: Scope, *parts: Any) -> tuple[Any, ...]:
    """The scope and the parts of a table, whose array is last. A loop takes the array's diagonal."""
    is_loop = len(scope) == 2 and scope[0] is scope[1]
    return (scope[:1], *parts[:-1], parts[-1].diagonal()) if is_loop else (scope, *parts)


def _name(node: Any) -> str:
    return node if isinstance(node, str) else "_".join(["s", *re.findall(r"[\w.]+", str(node).replace("-", "m"))])


def _present(values: list[Any], places: Iterable[Any], what: str) -> list[Any]:
    for place in (place for place, value in zip(places, values, strict=True) if value is None):
        raise BadInput(f"There is no {what} for {place!r}.")
    return values
