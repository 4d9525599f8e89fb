"""One variable of a model as a numerical distribution."""

from __future__ import annotations

import itertools
import math
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import sympy as sp

from symz.backends.result import Result
from symz.core.errors import BadInput
from symz.core.estimate import Estimate
from symz.core.exact import exact, last_place
from symz.domains import states
from symz.inputs import assignment
from symz.notation import text
from symz.numerics import evaluate
from symz.numerics.distribution import Univariate
from symz.weight.region import region


class Listed:
    """A variable with a few listed states."""

    def __init__(self, values: tuple[sp.Expr, ...], masses: list[sp.Expr], digits: int) -> None:
        self.values, self.below, self.digits = values, [sp.S.Zero, *itertools.accumulate(masses)], digits

    def cdf(self, value: sp.Expr) -> Estimate:
        return evaluate(self.below[sum(bool(state <= value) for state in self.values)], {}, self.digits)

    def quantile(self, p: sp.Expr) -> Estimate:
        gaps = (evaluate(below - p, {}, self.digits) for below in self.below[1:-1])
        pairs = zip(self.values, gaps, strict=False)
        state = next((state for state, gap in pairs if gap.value + gap.error >= 0), self.values[-1])
        return replace(evaluate(state, {}, self.digits), method="search")


Law = Listed | Univariate


def law_of(model: Any, variable: Any, at: Mapping[Any, Any], digits: int, assume_finite: bool) -> Law:
    """The law of a variable at a point where Z exists."""
    variables = assignment.fixed(model.spec, at).variables if not model.spec.is_sized else model.spec.variables
    if variable is None and len(variables) != 1:
        raise BadInput(f"Say which variable is meant: the model has {text(list(variables[:12])) or 'none'}.")
    variable = variables[0] if variable is None else assignment.variable(model.spec, variable)
    if isinstance(variable, sp.IndexedBase):
        raise BadInput(f"{variable} is a vector: name one of its coordinates, as in {variable[1]}.")
    if len(variables) == 1 and all(isinstance(each, sp.Expr) for each in model.spec.factors):
        ready = model._plans.ready(assignment.point(at, model._plans.names), assume_finite)
        problem = ready.plan.translation.problem
        if len(problem.axes) == 1:
            return Univariate(problem.weight.expr, problem.axes[0], ready.plan.inner(ready.values), digits)
    # The question round this one sets the limit.
    return _of_marginal(model.marginal(variable, at=at, timeout=None), digits)


def _of_marginal(marginal: Result, digits: int) -> Law:
    ((variable, domain),) = marginal.over.items()
    expr, _ = marginal._prepared({}, (variable,))
    for number in expr.atoms(sp.Float):
        # Floats are known only to their last digit, which a tail magnifies.
        digits = max(1, min(digits, round(-math.log10(last_place(number))) - 2))
    x, expr = sp.Dummy("x", real=True), exact(expr)
    problem = region({x: domain}).weighted(expr.xreplace({variable: x}))
    if problem.axes:
        return Univariate(problem.weight.expr, problem.axes[0], {}, digits)
    values = states(domain)
    return Listed(values, [problem.weight.expr.xreplace({x: value}) for value in values], digits)
