"""What a verdict says at given values of the parameters. Where its conditions cannot be tested, the point is open."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import sympy as sp

from symz.core.errors import SymzError
from symz.core.logic import indicator
from symz.core.verdict import Verdict
from symz.display.figures import Values, holds, numbers
from symz.inputs.namespace import properties
from symz.model.model import Model

EXISTS, DIVERGES, OPEN, NO_DISTRIBUTION = range(4)
_MOST_EXACT = 300


@dataclass(frozen=True)
class Regions:
    """The first of the `cases` that holds gives a point's region. `allowed` is what was assumed of the parameters."""

    cases: tuple[tuple[int, sp.Basic], ...]
    allowed: sp.Basic

    @classmethod
    def of(cls, model: Model, verdict: Verdict) -> Regions:
        allowed = sp.And(model.spec.assumptions.condition, *map(assumed, model.parameters))
        cases = (
            (NO_DISTRIBUTION, ~allowed),
            (NO_DISTRIBUTION, verdict.premises & ~verdict.requires),
            (NO_DISTRIBUTION, verdict.zero_if),
            (EXISTS, allowed & verdict.finite_if & ~verdict.zero_if),
            (DIVERGES, allowed & verdict.infinite_if),
        )
        return cls(tuple((region, _testable(condition)) for region, condition in cases), allowed)

    def at(self, values: Values) -> int:
        """At exact values, so that a boundary falls on the right side."""
        return next((region for region, condition in self.cases if holds(condition, values)), OPEN)

    def on_grid(self, values: Values) -> np.ndarray:
        found = np.full(np.broadcast_shapes(*map(np.shape, values.values())), OPEN)
        is_near = np.zeros(found.shape, bool)
        for region, condition in reversed(self.cases):
            try:
                truth = numbers(indicator(condition), values)
            except SymzError:
                return np.full(found.shape, OPEN)
            found = np.where(truth == 1, region, found)
            is_near |= np.isnan(truth)
        # A few points are too near a boundary for floats to place.
        for index in np.argwhere(is_near & (found == OPEN))[:_MOST_EXACT]:
            point = {name: np.broadcast_to(value, found.shape)[tuple(index)] for name, value in values.items()}
            found[tuple(index)] = self.at({name: str(value) for name, value in point.items()})
        return found


def assumed(parameter: sp.Expr) -> sp.Basic:
    """The sign that a parameter was declared to have, as a condition that SymPy does not take for true."""
    plain = sp.Symbol(str(parameter), real=True)
    signs = {"positive": sp.Gt, "negative": sp.Lt, "nonnegative": sp.Ge, "nonpositive": sp.Le, "nonzero": sp.Ne}
    return next((relation(plain, 0) for name, relation in signs.items() if name in properties(parameter)), sp.true)


def _testable(condition: sp.Basic, truth: bool = True) -> sp.Basic:
    """A condition in comparisons alone under which this one is sure to have that `truth`."""
    if isinstance(condition, sp.Not):
        return _testable(condition.args[0], not truth)
    if isinstance(condition, sp.And | sp.Or):
        joined = sp.And if isinstance(condition, sp.And) == truth else sp.Or
        return joined(*(_testable(part, truth) for part in condition.args))
    if condition.is_Relational or condition in (sp.true, sp.false):
        return condition if truth else ~condition
    return sp.false
