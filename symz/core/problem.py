"""A total weight to be found, in the form that the symbolic and numeric layers work on.

Every symbol in a problem is a real `Symbol` and every number is exact. A symbol that is not a
variable of the problem is a parameter.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import lru_cache

import sympy as sp
from sympy.logic.boolalg import Boolean

from symz.core.logic import all_of


@dataclass(frozen=True)
class Axis:
    """A variable on the open interval (low, high), or on the integers low..high inclusive.

    Bounds may be infinite and may hold parameters.
    """

    variable: sp.Symbol
    low: sp.Expr
    high: sp.Expr
    discrete: bool = False

    @property
    def inside(self) -> Boolean:
        """The condition that the variable lies on this axis."""
        return _inside(self)

    def total(self, weight: sp.Expr) -> sp.Expr:
        """The unevaluated integral or sum of `weight` along this axis."""
        kind, limits = sp.Sum if self.discrete else sp.Integral, (sp.Tuple(self.variable, self.low, self.high),)
        if isinstance(weight, kind):
            weight, limits = weight.function, (*weight.limits, *limits)
        # SymPy's own constructor takes fifty times as long, and every step holds one of these.
        total = sp.Expr.__new__(kind, sp.sympify(weight), *limits)
        total.is_commutative = True
        return total


@lru_cache(maxsize=4096)
def _inside(axis: Axis) -> Boolean:
    below = sp.Le if axis.discrete else sp.Lt
    pairs = [(axis.low, axis.variable), (axis.variable, axis.high)]
    # SymPy is slow to compare a symbol with a bound, and learns nothing unless the symbol has a sign.
    is_signed = axis.variable.is_nonnegative or axis.variable.is_nonpositive
    finite = ((a, b) for a, b in pairs if not (a.is_infinite or b.is_infinite))
    return all_of(*(below(a, b, evaluate=bool(is_signed and (0 in (a, b) or axis.discrete))) for a, b in finite))


@dataclass(frozen=True)
class Choice:
    """Variables that together take one of a few listed states: a finite set, or a one-hot vector."""

    variables: tuple[sp.Symbol, ...]
    states: tuple[tuple[sp.Expr, ...], ...]


@dataclass(frozen=True)
class Problem:
    """The total of a non-negative `weight` over the product of its axes and choices.

    No bound holds another variable: a support that is not a box is an indicator in the weight.
    """

    weight: sp.Expr
    axes: tuple[Axis, ...] = ()
    choices: tuple[Choice, ...] = ()

    @property
    def variables(self) -> tuple[sp.Symbol, ...]:
        return (*(axis.variable for axis in self.axes), *(v for choice in self.choices for v in choice.variables))

    def times(self, factor: sp.Expr) -> Problem:
        return replace(self, weight=self.weight * factor)

    @property
    def total(self) -> sp.Expr:
        """The total as an unevaluated expression."""
        weight = self.weight
        for choice in self.choices:
            weight = StateSum(weight, sp.Tuple(*choice.variables), sp.Tuple(*choice.states))
        for axis in self.axes:
            weight = axis.total(weight)
        return weight


class StateSum(sp.Expr):
    """The unevaluated sum of a term over the listed states of some variables."""

    is_commutative = True

    @property
    def limits(self) -> tuple[tuple[sp.Basic, ...], ...]:
        """As on a SymPy sum: it tells `substituted` that the variables are bound."""
        return tuple((variable,) for variable in self.args[1])

    @property
    def free_symbols(self) -> set[sp.Basic]:
        term, variables, states = self.args
        return (term.free_symbols - set(variables)) | states.free_symbols

    def doit(self, **hints: object) -> sp.Expr:
        term, variables, states = self.args
        return sp.Add(*(term.xreplace(dict(zip(variables, state, strict=True))).doit(**hints) for state in states))
