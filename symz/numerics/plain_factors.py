"""The factors of a weight in which no mass can hide.

A weight that is log-concave, in its variables or in their logarithms, has one peak. Nor do a polynomial of low degree
or an integrable power of the distance from a plane add one. So of exp(-x² - y²) x² / (1 + x² y²), only the last factor
has to be searched.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import sympy as sp

from symz.algebra.enclosures import Enclosure, Side, ball
from symz.core.axes import Axis
from symz.functions.ranges import INF, ZERO
from symz.numerics.balls import range_of
from symz.numerics.concavity import Shape, Shapes
from symz.numerics.intervals import Valuation
from symz.numerics.nodes import unnested
from symz.numerics.point_values import written_in
from symz.numerics.smoothness import LOW_DEGREE
from symz.weight import Problem


class Parted(NamedTuple):
    """A weight is `plain` times `poles` times `rest`, and only `rest` can hide mass. A pole is (base, exponent)."""

    plain: sp.Expr
    poles: list[tuple[sp.Expr, sp.Expr]]
    rest: sp.Expr
    sides: dict[sp.Symbol, Side]


def parted(problem: Problem, point: Valuation, trusted: Sequence[sp.Symbol] = (), outer: Sequence[Axis] = ()) -> Parted:
    """Factors in the `trusted` variables alone are taken to be plain. Parameters may run along `outer` axes."""
    weight, sides = written_in(problem.weight.expr, point.exact), {s: range_of(v)[:2] for s, v in point.values.items()}
    for choice in problem.choices:
        for variable, values in zip(choice.variables, zip(*choice.states, strict=True), strict=True):
            sides[variable] = min(values), max(values)
    walls = []
    sides |= {axis.variable: (ball(axis.low).lower(), ball(axis.high).upper()) for axis in outer}
    for axis in problem.axes:
        low, high = (Enclosure(end, list(sides))(list(sides.values())) for end in (axis.low, axis.high))
        is_fixed = not sp.Tuple(axis.low, axis.high).has(*problem.variables)
        ends = (low, high) if not is_fixed or low.low <= high.high else (high, low)
        sides[axis.variable] = ends[0].low, ends[1].high
        inside = (axis.variable >= axis.low, axis.low), (axis.variable <= axis.high, axis.high)
        walls += [sp.Piecewise((1, test), (0, True)) for test, end in inside if end.has(*problem.variables)]
    shapes = Shapes([axis.variable for axis in problem.axes], sides)
    plain, others = shapes.parted(weight)
    rest: list[sp.Expr] = []
    poles, degree = [], 0.0
    for factor in others:
        base, exponent = factor.as_base_exp()
        inner = base.args[0] if isinstance(base, sp.Abs) else base
        is_edge = shapes.of(inner) == Shape.LINEAR or (inner is base and Shape.CONCAVE in shapes.of(base))
        if factor.has(sp.Integral, sp.Sum):
            (plain if _has_plain_totals(factor, problem, point, outer) else rest).append(factor)
        elif degree + shapes.degree(factor) <= LOW_DEGREE:
            degree += shapes.degree(factor)
            plain.append(factor)
        elif is_edge and exponent.is_number and -1 < exponent < 0:
            poles.append((inner, exponent))
        elif is_edge and exponent.is_number and 0 < exponent <= LOW_DEGREE or factor.free_symbols <= set(trusted):
            plain.append(factor)
        else:
            rest.append(factor)
    if rest and not walls and _is_concave_in_logarithms(weight, problem.axes, sides):
        return Parted(weight, [], sp.S.One, sides)
    if any(factor.has(sp.gamma) for factor in rest):
        # Gamma functions that cancel must be bounded together.
        rest += [factor for factor in plain if factor.has(sp.gamma)]
        plain = [factor for factor in plain if not factor.has(sp.gamma)]
    return Parted(sp.Mul(*plain, *walls), poles, sp.Mul(*rest), sides)


def _has_plain_totals(factor: sp.Expr, problem: Problem, point: Valuation, outer: Sequence[Axis]) -> bool:
    """Whether a factor is a power or the logarithm of an integral or sum in which nothing can hide."""
    base, exponent = factor.as_base_exp()
    node = base.args[0] if isinstance(base, sp.log) else base
    if not (isinstance(node, sp.Integral | sp.Sum) and exponent.is_number):
        return False
    weight, axes = unnested(node)
    return parted(Problem(weight, problem.axes + axes, problem.choices), point, outer=outer).rest == 1


def _is_concave_in_logarithms(weight: sp.Expr, axes: Sequence[Axis], sides: dict[sp.Symbol, Side]) -> bool:
    logs = {a.variable: sp.Dummy(real=True) for a in axes if sides[a.variable][0] >= ZERO and not a.discrete}
    if not logs:
        return False
    changed = sp.powsimp(weight.xreplace({x: sp.exp(u) for x, u in logs.items()}), deep=True, combine="exp")
    variables = [logs.get(axis.variable, axis.variable) for axis in axes]
    return not Shapes(variables, sides | dict.fromkeys(logs.values(), (-INF, INF))).parted(changed)[1]
