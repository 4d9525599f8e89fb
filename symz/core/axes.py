"""The axes and choices over which a total runs, and declared domains in those terms."""

from __future__ import annotations

from dataclasses import dataclass
from functools import lru_cache

import sympy as sp
from sympy.logic.boolalg import Boolean

from symz.core.domains import Domain, States, Vector, as_set, coordinate_domain, state_count, states
from symz.core.errors import BadInput
from symz.core.logic import all_of

# A longer run of integers is a series, which the rules may sum without listing it.
MOST_LISTED = 24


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


def is_listed(domain: Domain) -> bool:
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
    if is_listed(domain):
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
