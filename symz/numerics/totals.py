"""The total of a whole problem: its independent parts, each by the method that suits its number of axes."""

from __future__ import annotations

import itertools
import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import lru_cache, reduce
from operator import add, mul
from typing import Any

import numpy as np
import sympy as sp

from symz.core.errors import TooLarge, Undecided, ZeroMass
from symz.core.estimate import Estimate
from symz.core.problem import Choice, Problem
from symz.numerics.amounts import Amount
from symz.numerics.arithmetic import Point
from symz.numerics.constants import constant
from symz.numerics.cubature import cubature
from symz.numerics.quadrature import Quadrature
from symz.numerics.spelling import in_basic_functions

_FEW_STATES = 64
_MOST_STATES = 1 << 16


def log_total(
    problem: Problem | Sequence[Problem], digits: int = 15, point: Mapping[sp.Symbol, sp.Expr] | None = None
) -> Estimate:
    """The logarithm of a problem's total, or of the sum of several. The total must be known to be finite.

    `point` gives exact values to the parameters. A problem is compiled once, whatever the point.

    Examples
    --------
    >>> from sympy import Symbol, exp, oo
    >>> from symz.core.problem import Axis, Problem
    >>> x = Symbol("x", real=True)
    >>> log_total(Problem(exp(-(x**4) - x), (Axis(x, -oo, oo),))).exp().shown
    '2.13869502696632'
    """
    from symz.numerics.values import without_closed_totals

    def one(part: Problem) -> Amount:
        weight, values = without_closed_totals(part.weight, part.variables, point or {}, digits + 2)
        measured = [replace(value, value=value.value**0, error=0 * value.value) for value in values.values() if isinstance(value, Amount)]
        return reduce(mul, measured, total(replace(part, weight=weight), Point(values), digits, signed, is_log=True))

    parts = [problem] if isinstance(problem, Problem) else problem
    signed = len(parts) > 1
    with np.errstate(all="ignore"):
        amount = reduce(add, map(one, parts))
    if not amount.value and not amount.error:
        raise ZeroMass("The weight is 0 wherever it was evaluated, so there is no distribution.")
    if not amount.value > 2 * amount.error:
        raise Undecided(
            "Not one digit of Z could be established: its mass lies too far out or on too thin a set, "
            "or the weight varies too fast."
        )
    return amount.log_estimate(digits)


def total(problem: Problem, point: Point, digits: int, signed: bool, is_log: bool = False) -> Amount:
    """The total, with whatever error was reached. Unless it is `signed`, the weight is never negative."""
    parts = independent_parts(problem)
    amount = reduce(mul, (_connected(part, point, digits, signed, is_log and len(parts) < 3) for part in parts))
    return amount if signed else replace(amount, value=abs(amount.value))


def _connected(problem: Problem, point: Point, digits: int, signed: bool, is_log: bool) -> Amount:
    count = math.prod(len(choice.states) for choice in problem.choices)
    if count > _MOST_STATES:
        raise TooLarge(f"Numerically, at most {_MOST_STATES} joint states can be combined with an integral or a series.")
    if problem.choices and count <= _FEW_STATES:
        return reduce(add, (total(part, point, digits, signed) for part in _by_state(problem)))
    if not problem.variables:
        return constant(problem.weight, point, digits + 1)
    if len(problem.axes) == 1 and not problem.choices:
        return Quadrature(problem.weight, problem.axes, point, digits, signed, is_log).total()
    return cubature(problem, point, digits, signed)


@lru_cache(maxsize=256)
def _by_state(problem: Problem) -> list[Problem]:
    names = [variable for choice in problem.choices for variable in choice.variables]
    rows = (sum(row, ()) for row in itertools.product(*(choice.states for choice in problem.choices)))
    return [Problem(problem.weight.xreplace(dict(zip(names, row, strict=True))), problem.axes) for row in rows]


@lru_cache(maxsize=1024)
def independent_parts(problem: Problem) -> list[Problem]:
    """Problems on separate variables whose totals multiply to the whole."""
    weight = in_basic_functions(problem.weight)
    if len(problem.variables) < 2:
        return [replace(problem, weight=weight)]
    factors = []
    for factor in sp.Mul.make_args(weight):
        is_exponential = isinstance(factor, sp.exp)
        factors += [sp.exp(term) for term in sp.Add.make_args(factor.args[0])] if is_exponential else [factor]
    variables = set(problem.variables)
    links: list[Any] = [*(factor.free_symbols for factor in factors), *(set(c.variables) for c in problem.choices)]
    links += [{axis.variable, *axis.low.free_symbols, *axis.high.free_symbols} for axis in problem.axes]
    groups: list[set[sp.Symbol]] = []
    for link in filter(None, (link & variables for link in links)):
        groups = [group for group in groups if not group & link] + [link.union(*(g for g in groups if g & link))]
    if len(groups) == 1:
        return [replace(problem, weight=weight)]

    def part(group: set[sp.Symbol]) -> Problem:
        choices: tuple[Choice, ...] = tuple(choice for choice in problem.choices if choice.variables[0] in group)
        own = sp.Mul(*(factor for factor in factors if factor.free_symbols & group))
        return Problem(own, tuple(axis for axis in problem.axes if axis.variable in group), choices)

    return [Problem(sp.Mul(*(f for f in factors if not f.free_symbols & variables))), *map(part, groups)]
