"""Totals over several axes: nested adaptive rules up to three, quasi-Monte Carlo beyond."""

from __future__ import annotations

import itertools
import math
from typing import NamedTuple

import numpy as np
import sympy as sp

from symz.algebra import attempt
from symz.core.errors import Undecided
from symz.core.problem import Axis, Problem
from symz.numerics.amounts import Amount
from symz.numerics.fields import DOUBLE, EXTENDED, Array, Field
from symz.numerics.iterated import integrand
from symz.numerics.job import Allowance, Job, Request, known

MOST_NESTED = 3
CUBATURE = "adaptive cubature"


def cubature(problem: Problem, request: Request) -> Amount:
    """A cheap run shows which order of the axes works; that one is then taken as far as the work allowed goes."""
    weight, symbols, states = _listed(problem)

    def run(plan: Plan, digits: float, work: float, field: Field = DOUBLE) -> tuple[Amount, float] | None:
        order = 16 if len(plan.axes) > 2 or digits < 8 else 24
        job = Job(request.point, field, -digits * math.log(10), order, Allowance(work), 400, plan.is_wary)
        floor = np.full((max(map(len, states), default=1), 1), -np.inf, field.dtype)
        function = integrand(weight, plan.axes, symbols, request.signed)
        found = attempt(lambda: function.sample([field.cast(x)[:, None] for x in states], job, floor), share=0.9)
        if found is None:
            return None
        log = found.log.ravel()
        sign = np.where(log == log, 1 if found.sign is None else found.sign.ravel(), 0)
        error = np.logaddexp(found.slack.ravel(), known(log + np.log(abs(log)), -np.inf) + field.log_eps)
        amount = Amount.scaled(sign, known(log, 0), error, field, CUBATURE, "estimate")
        import os

        if os.environ.get("DBG"):
            print(
                "   ",
                [a.variable for a in plan.axes],
                plan.is_wary,
                field.bits,
                digits,
                round(amount.digits, 1),
                int(work - job.allowance.left),
            )
        return amount, work - job.allowance.left

    scouting, working = _WORK[len(problem.axes) > 2]
    scouted = []
    for plan in _plans(problem.axes):
        if (found := run(plan, _SCOUTING_DIGITS, scouting)) is None:
            break
        scouted.append((min(found[0].digits, _SCOUTING_DIGITS), -found[1], plan, found[0]))
        if found[0].digits >= _SCOUTING_DIGITS and found[1] < scouting / 3:
            break
    if not scouted:
        raise Undecided(f"The time ran out in an integral over {len(problem.axes)} variables; allow a larger timeout.")
    scouted.sort(key=lambda row: row[:2], reverse=True)
    best = scouted[0][-1]
    goal = min(request.digits + 0.5, _DOUBLE_DIGITS[len(problem.axes) > 2])
    for *_, plan, _ in scouted[:2]:
        if best.digits < goal - 2:
            best = best.better((found := run(plan, goal, working)) and found[0])
    if best.digits < min(request.digits, 10) and len(problem.axes) < 3:
        best = best.better((found := run(scouted[0][2], min(request.digits, 10), working / 4, EXTENDED)) and found[0])
    return best


class Plan(NamedTuple):
    axes: tuple[Axis, ...]
    is_wary: bool


_SCOUTING_DIGITS = 4
_DOUBLE_DIGITS = (13.5, 9)
_WORK = ((4e5, 4e6), (6e6, 3e7))


def _plans(axes: tuple[Axis, ...]) -> list[Plan]:
    """Every order in which no bound comes before its variable."""
    orders = [
        order
        for order in itertools.permutations(axes)
        if not any(sp.Tuple(a.low, a.high).has(b.variable) for a, b in itertools.combinations(order, 2))
    ]
    return [Plan(order, is_wary) for is_wary in (False, True) for order in orders]


def _listed(problem: Problem) -> tuple[sp.Expr, tuple[sp.Symbol, ...], list[Array]]:
    """The weight as a function of whole-numbered symbols for the choices, and a column of their states for each."""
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
    return weight, tuple(symbols), list(np.array(rows, float).T)
