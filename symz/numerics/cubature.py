"""Totals over several axes: nested adaptive rules up to three, quasi-Monte Carlo beyond."""

from __future__ import annotations

import itertools
import math
from functools import lru_cache, partial
from typing import NamedTuple

import numpy as np
import sympy as sp

from symz.core.errors import Undecided
from symz.core.problem import Axis, Problem
from symz.numerics.amounts import Amount
from symz.numerics.fields import DOUBLE, EXTENDED, Array, Field
from symz.numerics.iterated import integrand
from symz.numerics.job import Allowance, Job, Request, in_time

MOST_NESTED = 3
CUBATURE = "adaptive cubature"


class Plan(NamedTuple):
    axes: tuple[Axis, ...]
    is_wary: bool


class Effort(NamedTuple):
    """The digits aimed at, the nodes in a panel, and the values of the weight allowed."""

    digits: float
    order: int
    work: float


# For two axes and for three.
_SCOUTING = (Effort(4, 16, 3e5), Effort(2, 8, 1.5e6))
_WORKING = (Effort(13.5, 24, 4e6), Effort(7, 16, 2e7))


def cubature(problem: Problem, request: Request) -> Amount:
    """A cheap run shows which order of the axes works; that one is then taken as far as the work allowed goes."""
    is_solid = len(problem.axes) > 2
    scouting, working = _SCOUTING[is_solid], _WORKING[is_solid]
    smooth = None
    if is_solid:
        from symz.numerics.grids import on_grid

        smooth = in_time(partial(on_grid, problem, request))
    scouted = []
    for plan in _plans(problem.axes):
        if (found := in_time(partial(_run, problem, request, plan, scouting, DOUBLE))) is None:
            break
        scouted.append((min(found[0].digits, scouting.digits), -found[1], plan, found[0]))
        if (
            found[0].digits >= scouting.digits
            and (found[1] < scouting.work / 2 or is_solid)
            or (smooth and smooth.digits > 5)
        ):
            break
    if not scouted:
        if smooth:
            return smooth
        raise Undecided(f"The time ran out in an integral over {len(problem.axes)} variables; allow a larger timeout.")
    scouted.sort(key=lambda row: row[:2], reverse=True)
    best = scouted[0][-1]
    # The grid stands only if the adaptive run, which looks for hidden mass, agrees with it.
    if smooth and abs(smooth.value - best.value) <= smooth.error + 3 * best.error:
        best = best.better(smooth)
    working = working._replace(digits=min(request.digits + 0.5, working.digits))
    tries = [(plan, working, DOUBLE) for _, _, plan, _ in scouted[: 1 if is_solid else 2]]
    # Longer numbers, and mpmath behind them, mend a weight in which much cancels.
    tries += [(scouted[0][2], Effort(min(working.digits, 10), 16, working.work / 4), EXTENDED)] * (not is_solid)
    for each in tries:
        if best.digits < min(working.digits - 0.5, 10 if each is not tries[0] else 99):
            best = best.better((found := in_time(partial(_run, problem, request, *each))) and found[0])
    return best


def _run(problem: Problem, request: Request, plan: Plan, effort: Effort, field: Field) -> tuple[Amount, float]:
    """The total, and the work that it took."""
    weight, symbols, states = _listed(problem)
    job = Job(
        request.point, field, -effort.digits * math.log(10), effort.order, Allowance(effort.work), 400, plan.is_wary
    )
    function, floor = integrand(weight, plan.axes, symbols, request.signed), np.full(len(states), -np.inf, field.dtype)
    if plan.axes:
        value, scale, _, error, *_ = function.totals(list(field.cast(states).T), job, floor)
    else:
        found = function.sample(list(field.cast(states).T[:, :, None]), job, floor[:, None])
        value, scale, error = 1 if found.sign is None else found.sign, found.log, found.slack
    amount = Amount.scaled(value, scale, error, field, CUBATURE, "estimate")
    return amount, effort.work - job.allowance.left


def _plans(axes: tuple[Axis, ...]) -> list[Plan]:
    """Every order in which no bound comes before its variable."""
    orders = [
        order
        for order in itertools.permutations(axes)
        if not any(sp.Tuple(a.low, a.high).has(b.variable) for a, b in itertools.combinations(order, 2))
    ]
    return [Plan(order, is_wary) for is_wary in (False, True) for order in orders]


@lru_cache(maxsize=64)
def _listed(problem: Problem) -> tuple[sp.Expr, tuple[sp.Symbol, ...], Array]:
    """The weight as a function of whole-numbered symbols for the choices, and a row for each of their joint states."""
    weight, symbols, tables = problem.weight, [], []
    for choice in problem.choices:
        if all(value.is_Integer for state in choice.states for value in state):
            symbols += choice.variables
            tables.append([tuple(map(int, state)) for state in choice.states])
        else:
            symbols.append(index := sp.Dummy(integer=True))
            tables.append([(k,) for k in range(len(choice.states))])
            cases = [[(value, sp.Eq(index, k)) for value in state] for k, state in enumerate(choice.states)]
            values = (sp.Piecewise(*column) for column in zip(*cases, strict=True))
            weight = weight.xreplace(dict(zip(choice.variables, values, strict=True)))
    rows = [sum(row, ()) for row in itertools.product(*tables)]
    return weight, tuple(symbols), np.array(rows, float)
