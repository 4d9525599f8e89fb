"""A product of declared domains as the axes and choices of a `Problem`."""

from __future__ import annotations

import itertools
from collections.abc import Mapping
from typing import Any, NamedTuple

import sympy as sp
from sympy.logic.boolalg import Boolean

from symz.core.axes import Axis, Choice, hull, inside, is_listed
from symz.core.domains import Domain, OneHot, Simplex, states
from symz.core.logic import all_of
from symz.core.steps import Step
from symz.weight.problem import Problem
from symz.weight.product import Weight


class Region(NamedTuple):
    """A product of domains: the problem of its volume, and how simplex coordinates are made from its axes."""

    volume: Problem
    coordinates: dict[sp.Symbol, sp.Expr]
    steps: tuple[Step, ...]

    def weighted(self, *formulas: sp.Expr) -> Problem:
        return self.volume.times(*(formula.xreplace(self.coordinates) for formula in formulas))

    @property
    def inhabited(self) -> Boolean:
        """That no domain is empty."""
        bounded = (axis for axis in self.volume.axes if not (axis.low.is_infinite or axis.high.is_infinite))
        ordered = ((sp.Le if axis.discrete else sp.Lt)(axis.low, axis.high) for axis in bounded)
        return all_of(*ordered) if all(choice.states for choice in self.volume.choices) else sp.false

    @property
    def distinct(self) -> Boolean:
        """That listed states such as {0, a} differ, so that none is counted twice."""
        lists = (sp.flatten(choice.states) for choice in self.volume.choices if len(choice.variables) == 1)
        symbolic = (values for values in lists if not all(value.is_number for value in values))
        return all_of(*(sp.Ne(a, b) for values in symbolic for a, b in itertools.combinations(values, 2)))


def region(domains: Mapping[Any, Domain]) -> Region:
    """The region of scalar variables and of one-hot or simplex groups."""
    axes: list[Axis] = []
    coordinates: dict[sp.Symbol, sp.Expr] = {}
    choices, factors, steps = [], [], []
    for key, domain in domains.items():
        if isinstance(domain, OneHot):
            choices.append(Choice(key, tuple(tuple(sp.Integer(v == hot) for v in key) for hot in key)))
        elif isinstance(domain, Simplex):
            left, pieces = domain.total, {}
            for name in key[:-1]:
                share = sp.Dummy(f"u{len(axes) + 1}", positive=True)
                axes.append(Axis(share, sp.S.Zero, sp.S.One))
                factors.append(left)
                pieces[name], left = left * share, sp.Mul(*sp.Mul.make_args(left), 1 - share)
            pieces[key[-1]] = left
            coordinates |= pieces
            says = "Break a stick, so that the simplex becomes a unit cube: {pieces}."
            steps.append(Step("stick-breaking", says, names={"pieces": pieces}))
        elif is_listed(domain):
            values = domain.args if isinstance(domain, sp.FiniteSet) and domain.free_symbols else states(domain)
            choices.append(Choice((key,), tuple((value,) for value in values)))
        else:
            axes.append(Axis(key, *hull(domain)))
            if isinstance(domain, sp.Union):
                factors.append(sp.Piecewise((1, inside(key, domain)), (0, True)))
    return Region(Problem(Weight.of(*factors), tuple(axes), tuple(choices)), coordinates, tuple(steps))
