"""The axes and choices over which a total runs."""

from __future__ import annotations

from dataclasses import dataclass
from functools import lru_cache

import sympy as sp
from sympy.logic.boolalg import Boolean

from symz.core.construct import node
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
        return node(kind, sp.sympify(weight), *limits)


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
