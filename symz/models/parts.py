"""What the ready-made models are built from: a variable for each node, and tables that share their arrays."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import networkx as nx
import numpy as np
import sympy as sp

from symz.core.errors import BadInput
from symz.core.exact import exact
from symz.core.factors import Table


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


def spread(value: Any, count: int, each: str) -> list[Any]:
    """`count` values, from one for all, a list, or a symbolic vector."""
    if isinstance(value, sp.IndexedBase):
        return [value[k] for k in range(1, count + 1)]
    if not isinstance(value, Iterable | sp.MatrixBase) or not getattr(value, "ndim", 1):
        return [value.item() if isinstance(value, np.ndarray) else value] * count
    values = value.ravel().tolist() if isinstance(value, np.ndarray) else list(value)
    if len(values) != count:
        raise BadInput(f"Expected one value for each {each}, which makes {count}, but got {len(values)}.")
    return values


def tables(
    scopes: Iterable[tuple[sp.Expr, ...]], values: Sequence[Any], array: Callable[[sp.Expr], Any]
) -> list[Table]:
    """A table on each scope, with one `array(value)` for all that have the same value. A loop takes the diagonal."""
    arrays: dict[Any, np.ndarray] = {}
    found = []
    for scope, value in zip(scopes, values, strict=True):
        if not np.isscalar(value) and not isinstance(value, sp.Expr):
            raise BadInput(f"Expected a number or a SymPy expression, not {value!r}.")
        if value not in arrays:
            arrays[value] = array(_real(value))
            arrays[value].flags.writeable = False
        is_loop = len(scope) == 2 and scope[0] == scope[1]
        found.append(
            Table.trusted(scope[:1], arrays[value].diagonal()) if is_loop else Table.trusted(scope, arrays[value])
        )
    return found


def exponentials(scopes: Iterable[tuple[sp.Expr, ...]], rates: Sequence[Any], statistic: Any) -> list[Table]:
    """The exact tables exp(rate * statistic), for a statistic of -1, 0 and 1. A rate of 0 makes no table."""
    codes = np.asarray(statistic, dtype=int)

    def array(rate: sp.Expr) -> np.ndarray:
        weights = (sp.exp(side, evaluate=not rate.is_Rational) for side in (rate, -rate))
        return np.array([sp.S.One, *weights], dtype=object)[codes]

    kept = [(scope, rate) for scope, rate in zip(scopes, rates, strict=True) if np.ndim(rate) or rate != 0]
    return tables((scope for scope, _ in kept), [rate for _, rate in kept], array)


def _name(node: Any) -> str:
    return node if isinstance(node, str) else "_".join(["s", *re.findall(r"[\w.]+", str(node).replace("-", "m"))])


def _present(values: list[Any], places: Iterable[Any], what: str) -> list[Any]:
    for place in (place for place, value in zip(places, values, strict=True) if value is None):
        raise BadInput(f"There is no {what} for {place!r}.")
    return values


def _real(value: Any) -> sp.Expr:
    number = exact(value)
    if not isinstance(number, sp.Expr) or (number.is_number and not (number.is_Rational or number.is_real)):
        raise BadInput(f"Expected a finite real number or a formula, not {value!r}.")
    return number
