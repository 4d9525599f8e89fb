"""The sets over which variables range.

A scalar domain is a SymPy set or `States`. A vector domain is a `Power`, `OneHot` or `Simplex`; its
coordinates are numbered from 1.
"""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, ClassVar, TypeAlias

import sympy as sp

from symz.core.arguments import shown
from symz.core.errors import BadInput
from symz.core.exact import exact

_NAMED_SETS = (sp.S.Integers, sp.S.Naturals, sp.S.Naturals0, sp.S.EmptySet)


@dataclass(frozen=True)
class Line:
    """An interval that can be raised to a symbolic power, which SymPy's own cannot.

    Examples
    --------
    >>> from sympy import Symbol
    >>> (Reals ** Symbol("n")).size
    n
    """

    interval: sp.Set

    def __pow__(self, size: Any) -> Power:
        return Power(self.interval, size)

    def _sympy_(self) -> sp.Set:
        return self.interval


Reals = Line(sp.S.Reals)
PositiveReals = Line(sp.Interval.open(0, sp.oo))
UnitInterval = Line(sp.Interval(0, 1))


@dataclass(frozen=True)
class States:
    """Named states, which formulas see as 0, 1, 2, ...

    Examples
    --------
    >>> States(["no", "yes"]).names
    ('no', 'yes')
    """

    names: tuple[str, ...]

    def __post_init__(self) -> None:
        if not isinstance(self.names, Iterable) or not getattr(self.names, "ndim", 1) or isinstance(self.names, sp.Set):
            raise BadInput(f"States takes a list of names, not {shown(self.names)}.")
        object.__setattr__(self, "names", tuple(map(str, self.names)))
        if len(set(self.names)) != len(self.names):
            raise BadInput(f"State names must differ: {', '.join(self.names)}.")


@dataclass(frozen=True)
class Power:
    """`size` coordinates, each in the scalar domain `base`.

    Examples
    --------
    >>> from sympy import Range
    >>> Power(Range(3), 10).size
    10
    """

    base: Any
    size: Any

    def __post_init__(self) -> None:
        object.__setattr__(self, "base", scalar_domain(self.base))
        object.__setattr__(self, "size", _size(self.size))


@dataclass(frozen=True)
class OneHot:
    """Vectors of `size` bits of which exactly one is on.

    Examples
    --------
    >>> OneHot(3).size
    3
    """

    size: Any
    total: ClassVar[sp.Expr] = sp.S.One

    def __post_init__(self) -> None:
        object.__setattr__(self, "size", _size(self.size))


@dataclass(frozen=True)
class Simplex:
    """`size` positive numbers that add up to `total`, with Lebesgue measure on all but the last.

    Examples
    --------
    >>> Simplex(3).total
    1
    """

    size: Any
    total: Any = 1

    def __post_init__(self) -> None:
        object.__setattr__(self, "size", _size(self.size))
        object.__setattr__(self, "total", exact(self.total))


Scalar: TypeAlias = sp.Set | States
Vector: TypeAlias = Power | OneHot | Simplex
Domain: TypeAlias = Scalar | Vector


def Binary(size: Any) -> Power:
    """The vectors {0, 1}^size.

    Examples
    --------
    >>> Binary(3)
    Power(base={0, 1}, size=3)
    """
    return Power(sp.FiniteSet(0, 1), size)


def Spins(size: Any) -> Power:
    """The vectors {-1, 1}^size.

    Examples
    --------
    >>> Spins(3)
    Power(base={-1, 1}, size=3)
    """
    return Power(sp.FiniteSet(-1, 1), size)


def scalar_domain(domain: Any) -> Scalar:
    """A user's scalar domain in its one internal spelling."""
    if isinstance(domain, States):
        return domain
    if isinstance(domain, range):
        domain = sp.Range(domain.start, domain.stop, domain.step)
    elif isinstance(domain, set | frozenset):
        domain = sp.FiniteSet(*map(exact, domain))
    elif isinstance(domain, Line):
        domain = domain.interval
    if not isinstance(domain, sp.Set):
        raise BadInput(f"{domain!r} is not a domain. Use a SymPy set, such as Interval(0, 1) or FiniteSet(0, 1).")
    return _checked(domain)


@lru_cache(maxsize=1024)
def _checked(domain: sp.Set) -> sp.Set:
    domain = exact(domain)
    if isinstance(domain, sp.FiniteSet):
        known = all(isinstance(state, sp.Expr) and (state.free_symbols or state.is_real) for state in domain)
    elif isinstance(domain, sp.Union):
        known = all(isinstance(part, sp.Interval) for part in domain.args)
    else:
        known = isinstance(domain, sp.Interval | sp.Range) or domain in _NAMED_SETS
    if not known:
        raise BadInput(f"{domain} is not a domain: use intervals, a range of integers or a finite set of reals.")
    return domain


def coordinate_domain(domain: Domain) -> Scalar:
    """The values that one coordinate of a vector takes. A scalar domain is its own."""
    if isinstance(domain, OneHot):
        return sp.FiniteSet(0, 1)
    if isinstance(domain, Simplex):
        return sp.Interval(0, domain.total)
    return domain.base if isinstance(domain, Power) else domain


def size_of(domain: Domain) -> sp.Expr:
    """The number of coordinates; a scalar domain has one."""
    return domain.size if isinstance(domain, Vector) else sp.S.One


def as_set(domain: Scalar) -> sp.Set:
    """A scalar domain as formulas see it, with named states as their numbers."""
    return sp.Range(len(domain.names)) if isinstance(domain, States) else domain


@lru_cache(maxsize=1024)
def state_count(domain: Scalar) -> int | None:
    """How many states a scalar domain has, or None unless they are finitely many known numbers."""
    if isinstance(domain, States):
        return len(domain.names)
    if domain.free_symbols or not domain.is_finite_set:
        return None
    return int(domain.size) if isinstance(domain, sp.Range) else len(domain)


@lru_cache(maxsize=1024)
def states(domain: Scalar) -> tuple[sp.Expr, ...]:
    """The states of a domain that has a `state_count`, in increasing order."""
    return tuple(as_set(domain) if isinstance(domain, States) else sorted(domain))


def _size(size: Any) -> sp.Expr:
    size = exact(size)
    if not isinstance(size, sp.Expr) or size.is_integer is False or size.is_positive is False:
        raise BadInput(f"The number of coordinates must be a positive integer, not {size}.")
    return size
