"""The independent parts of a problem: those whose variables no factor, bound or joint choice links."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

import sympy as sp

from symz.weight.factor import Factor
from symz.weight.problem import Problem
from symz.weight.product import Weight


def independent_parts(problem: Problem, factors: Sequence[Factor]) -> list[Problem]:
    """Problems whose totals multiply to that of `problem`, given its weight's factors `over` its variables.

    The first has no variables, and holds the constant factors.

    Examples
    --------
    >>> from symz.algebra import Context
    >>> from symz.core.axes import Axis
    >>> x, y = sp.symbols("x y", real=True)
    >>> problem = Problem(3 * sp.exp(-x - y), (Axis(x, sp.S.Zero, sp.oo), Axis(y, sp.S.Zero, sp.oo)))
    >>> factors = problem.weight.over(frozenset({x, y}), Context()).factors
    >>> [part.weight.expr for part in independent_parts(problem, factors)]
    [3, exp(-x), exp(-y)]
    """
    links: list[Iterable[sp.Symbol]] = [factor.scope for factor in factors]
    links += [choice.variables for choice in problem.choices]
    links += [{axis.variable, *axis.low.free_symbols, *axis.high.free_symbols} for axis in problem.axes]
    groups = _connected(problem.variables, links)
    owner = {variable: k for k, group in enumerate(groups) for variable in group}
    own: list[list[Factor]] = [[] for _ in groups]
    for factor in factors:
        if factor.scope:
            own[owner[next(iter(factor.scope))]].append(factor)
    parts = [Problem(Weight(factor for factor in factors if not factor.scope))]
    for group, weight in zip(groups, map(Weight, own), strict=True):
        axes = tuple(axis for axis in problem.axes if axis.variable in group)
        parts.append(Problem(weight, axes, tuple(c for c in problem.choices if c.variables[0] in group)))
    return parts


def _connected(variables: Sequence[sp.Symbol], links: Iterable[Iterable[sp.Symbol]]) -> list[set[sp.Symbol]]:
    group = {variable: {variable} for variable in variables}
    for link in links:
        distinct = sorted({id(group[v]): group[v] for v in link if v in group}.values(), key=len, reverse=True)
        for smaller in distinct[1:]:
            distinct[0] |= smaller
            group |= dict.fromkeys(smaller, distinct[0])
    return list({id(members): members for members in group.values()}.values())
