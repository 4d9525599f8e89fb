"""Declared domains as the axes and choices of a `Problem`."""

from __future__ import annotations

import itertools
from collections.abc import Mapping
from functools import lru_cache
from typing import Any, NamedTuple

import sympy as sp
from sympy.logic.boolalg import Boolean

from symz.core.domains import Domain, OneHot, Simplex, States, Vector, as_set, coordinate_domain, state_count, states
from symz.core.errors import BadInput
from symz.core.logic import all_of
from symz.core.problem import Axis, Choice, Problem
from symz.core.steps import Step

# A longer run of integers is a series, which the rules may sum without listing it.
MOST_LISTED = 24


class Region(NamedTuple):
    """A product of domains: the problem of its volume, and how simplex coordinates are made from its axes."""

    volume: Problem
    coordinates: dict[sp.Symbol, sp.Expr]
    steps: tuple[Step, ...]

    def weighted(self, weight: sp.Expr) -> Problem:
        return Problem(weight.xreplace(self.coordinates) * self.volume.weight, self.volume.axes, self.volume.choices)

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
        elif _is_listed(domain):
            values = domain.args if isinstance(domain, sp.FiniteSet) and domain.free_symbols else states(domain)
            choices.append(Choice((key,), tuple((value,) for value in values)))
        else:
            axes.append(Axis(key, *hull(domain)))
            if isinstance(domain, sp.Union):
                factors.append(sp.Piecewise((1, inside(key, domain)), (0, True)))
    return Region(Problem(sp.Mul(*factors), tuple(axes), tuple(choices)), coordinates, tuple(steps))


def inside(variable: sp.Expr, domain: Domain) -> Boolean:
    """That a variable lies within its scalar domain, or for a listed domain between its ends."""
    if isinstance(domain, sp.Union):
        return sp.Or(*(inside(variable, part) for part in domain.args))
    if isinstance(domain, sp.FiniteSet) and domain.free_symbols:
        return sp.Or(*(sp.Eq(variable, value) for value in domain.args))
    return Axis(variable, *hull(domain)).inside


@lru_cache(maxsize=1024)
def assumptions(domain: Domain) -> dict[str, bool]:
    """What holds of a variable, or of each coordinate of a vector, almost everywhere on its domain."""
    if isinstance(domain, Vector):
        return assumptions(coordinate_domain(domain))
    if isinstance(domain, sp.FiniteSet) or domain is sp.S.EmptySet:
        names = ("integer", "positive", "nonnegative")
        return {"real": True} | {name: True for name in names if all(getattr(v, f"is_{name}") for v in domain.args)}
    low, high, discrete = hull(domain)
    if discrete:
        sign = "positive" if low.is_positive else "nonnegative" if low.is_nonnegative else "real"
        return {"integer": True, sign: True}
    return {"positive" if low.is_nonnegative else "negative" if high.is_nonpositive else "real": True}


def _is_listed(domain: Domain) -> bool:
    if isinstance(domain, sp.Range):
        count = state_count(domain)
        return count is not None and (count <= MOST_LISTED or abs(domain.step) != 1)
    return isinstance(domain, States | sp.FiniteSet) or domain is sp.S.EmptySet


@lru_cache(maxsize=1024)
def hull(domain: Domain) -> tuple[sp.Expr, sp.Expr, bool]:
    """The ends of a scalar domain, and whether it is discrete."""
    if isinstance(domain, sp.Interval):
        return domain.start, domain.end, False
    if isinstance(domain, sp.Union):
        return sp.Min(*(part.start for part in domain.args)), sp.Max(*(part.end for part in domain.args)), False
    if _is_listed(domain):
        values = states(domain) or (sp.S.One, sp.S.Zero)
        return values[0], values[-1], True
    if not isinstance(domain, sp.Range):
        integers = as_set(coordinate_domain(domain))
        return integers.inf, integers.sup, True
    if abs(domain.step) != 1:
        raise BadInput(
            f"An endless or symbolic range must have step 1: for {domain}, write the potential in its index."
        )
    return (domain.start, domain.stop - 1, True) if domain.step == 1 else (domain.stop + 1, domain.start, True)
