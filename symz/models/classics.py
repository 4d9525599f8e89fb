"""The models that every course meets."""

from __future__ import annotations

import itertools
from typing import Any

import networkx as nx
import numpy as np
import sympy as sp

from symz.core.arguments import count
from symz.core.errors import BadInput
from symz.core.factors import Quadratic
from symz.domains import Binary, Reals, Spins
from symz.model.model import Model
from symz.models.parts import exponentials, is_list, on_edges, on_nodes, real, shared, spread, variables_of
from symz.weight.spec import MOST_TERMS

_SPIN, _SPIN_PAIR = (-1, 1), ((1, -1), (-1, 1))
_MOST_STATES = 10_000


def ising(graph: nx.Graph, coupling: Any = 1, field: Any = 0) -> Model:
    """Spins ±1 on a graph, with weight exp(Σ coupling·s·s' + Σ field·s).

    Examples
    --------
    >>> import networkx as nx
    >>> ising(nx.grid_2d_graph(4, 4), coupling=0.4).log_partition(digits=8).shown
    '13.186573'
    """
    s = variables_of(graph, coupling, field)
    bonds = exponentials(((s[u], s[v]) for u, v in graph.edges()), on_edges(graph, coupling), _SPIN_PAIR)
    sites = exponentials(zip(s.values()), on_nodes(graph, field, 0), _SPIN)
    return Model(bonds + sites, over={tuple(s.values()): set(_SPIN)})


def potts(graph: nx.Graph, states: int, coupling: Any = 1) -> Model:
    """Variables with `states` states on a graph, with a factor exp(coupling) for each edge whose ends agree.

    Examples
    --------
    >>> import networkx as nx, sympy
    >>> potts(nx.cycle_graph(3), 3, sympy.log(2)).partition().expr
    66
    """
    states = count(states, "The number of states", most=_MOST_STATES)
    s = variables_of(graph, coupling)
    bonds = exponentials(((s[u], s[v]) for u, v in graph.edges()), on_edges(graph, coupling), np.eye(states))
    return Model(bonds, over={tuple(s.values()): range(states)})


def hard_core(graph: nx.Graph, fugacity: Any = 1) -> Model:
    """Bits on a graph, no two neighbours both 1, with a factor `fugacity` for each 1. Z counts independent sets.

    Examples
    --------
    >>> import networkx as nx
    >>> hard_core(nx.grid_2d_graph(4, 4)).partition().expr
    1234
    """
    s = variables_of(graph, fugacity)
    apart = shared(((s[u], s[v]) for u, v in graph.edges()), [[1, 1], [1, 0]])
    alike: dict[sp.Expr, list[tuple[sp.Expr]]] = {}
    for variable, weight in zip(s.values(), on_nodes(graph, fugacity, 1), strict=True):
        alike.setdefault(real(weight), []).append((variable,))
    sites = [table for weight, scopes in alike.items() for table in shared(scopes, [1, weight])]
    return Model(apart + sites, over={tuple(s.values()): {0, 1}})


def chain(n: Any, coupling: Any = 1, field: Any = 0) -> Model:
    """The Ising model on spins s[1], ..., s[n] in a row. `n` may be a symbol.

    Examples
    --------
    >>> from sympy import Symbol
    >>> chain(3, Symbol("J")).partition().expr
    8*cosh(J)**2
    """
    return _row(n, coupling, field, closed=False)


def ring(n: Any, coupling: Any = 1, field: Any = 0) -> Model:
    """A `chain` in which s[n] is coupled to s[1] as well.

    Examples
    --------
    >>> ring(100, 0.5).log_partition(digits=8).shown
    '81.326169'
    """
    return _row(n, coupling, field, closed=True)


def rbm(weights: Any, visible_bias: Any = 0, hidden_bias: Any = 0) -> Model:
    """A restricted Boltzmann machine: bits v and h with weight exp(v·Wh + a·v + b·h). W has a row for each v[i].

    Examples
    --------
    >>> rbm([[1, -2], [0.5, 3]], hidden_bias=[0, -0.5]).mode()
    {v[1]: 0, v[2]: 1, h[1]: 1, h[2]: 1}
    """
    matrix = np.array(weights.tolist() if isinstance(weights, sp.MatrixBase) else weights, dtype=object)
    if matrix.ndim != 2:
        raise BadInput("The weights are a matrix, with a row for each visible unit and a column for each hidden one.")
    v, h, (rows, columns) = sp.IndexedBase("v"), sp.IndexedBase("h"), matrix.shape
    visible, hidden = spread(v, rows, "row"), spread(h, columns, "column")
    biases = spread(visible_bias, rows, "visible unit") + spread(hidden_bias, columns, "hidden unit")
    bonds = exponentials(itertools.product(visible, hidden), matrix.ravel().tolist(), [[0, 0], [0, 1]])
    return Model(
        bonds + exponentials(zip(visible + hidden), biases, [0, 1]), over={v: Binary(rows), h: Binary(columns)}
    )


def gaussian_field(precision: Any, linear: Any = None) -> Model:
    """A real vector x with weight exp(-x·Qx/2 + h·x), for a dense, SciPy sparse or SymPy matrix Q.

    Examples
    --------
    >>> gaussian_field([[2, -1], [-1, 2]]).partition().expr
    2*sqrt(3)*pi/3
    """
    x = sp.IndexedBase("x")
    form = Quadratic(x, precision, linear)
    return Model(form, over={x: Reals**form.size})


def _row(n: Any, coupling: Any, field: Any, closed: bool) -> Model:
    s, i, spins = sp.IndexedBase("s"), sp.Symbol("i", integer=True), Spins(n)
    n, is_listed = spins.size, any(map(is_list, (coupling, field)))
    if n.is_Integer and (is_listed or n == 1 or all(real(value).is_number for value in (coupling, field))):
        sites = spread(s, count(int(n), "The number of spins", most=MOST_TERMS), "spin")
        pairs = list(itertools.pairwise(sites + sites[:closed]))
        bonds = exponentials(pairs, spread(coupling, len(pairs), "bond"), _SPIN_PAIR)
        return Model(bonds + exponentials(zip(sites), spread(field, len(sites), "spin"), _SPIN), over={s: spins})
    if is_listed:
        raise BadInput("With a symbolic n, give the coupling and the field as one value each, or as an IndexedBase.")

    def total(rate: Any, term: sp.Expr, last: sp.Expr) -> sp.Expr:
        if isinstance(rate, sp.IndexedBase):
            return sp.Sum(rate[i] * term, (i, 1, last))
        return real(rate) * sp.Sum(term, (i, 1, last))

    closing = (coupling[n] if isinstance(coupling, sp.IndexedBase) else real(coupling)) * s[n] * s[1] if closed else 0
    return Model(sp.exp(total(coupling, s[i] * s[i + 1], n - 1) + closing + total(field, s[i], n)), over={s: spins})
