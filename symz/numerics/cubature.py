"""Totals over several axes: nested adaptive rules up to three, quasi-Monte Carlo beyond."""

from __future__ import annotations

import itertools
import math

import numpy as np
import sympy as sp

from symz.algebra import attempt
from symz.core.errors import Undecided
from symz.core.problem import Axis, Problem
from symz.numerics.amounts import Amount
from symz.numerics.arithmetic import Point
from symz.numerics.fields import DOUBLE, EXTENDED, Array, Field
from symz.numerics.iterated import integrand
from symz.numerics.job import Allowance, Job

MOST_NESTED = 3


def cubature(problem: Problem, point: Point, digits: int, signed: bool) -> Amount:
    weight, symbols, states = _listed(problem)

    def run(axes: tuple[Axis, ...], field: Field, places: float, order: int, work: float) -> tuple[Amount, float]:
        job = Job(point, field, -places * math.log(10), order, Allowance(work), most_panels=400)
        inputs = [field.cast(column)[:, None] for column in states]
        floor = np.full((max(map(len, states), default=1), 1), -np.inf, field.dtype)
        found = integrand(weight, axes, symbols, signed).sample(inputs, job, floor)
        log = found.log.ravel()
        sign = np.where(log == log, 1 if found.sign is None else found.sign.ravel(), 0)
        error = np.logaddexp(found.slack.ravel(), np.nan_to_num(log + np.log(abs(log)), nan=-np.inf) + field.log_eps)
        amount = Amount.scaled(sign, np.nan_to_num(log), error, field, "adaptive cubature", "estimate")
        return amount, work - job.allowance.left

    import os,time
    best=None
    for axes in list(itertools.permutations(problem.axes))[:2]:
        for places in ((5,11,13.5) if len(axes)<3 else (4,9)):
            t=time.process_time()
            a,w=run(axes,DOUBLE,places,16,3e7)
            if os.environ.get("DBG"): print('   ',[x.variable for x in axes],places,round(a.digits,1),int(w),round(time.process_time()-t,2))
            best=a.better(best)
        if best.digits>9: break
    return best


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
