"""Vectors whose coordinates are free of each other."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import sympy as sp

from symz.domains.scalar import Scalar, scalar_domain
from symz.domains.vector import Vector


@dataclass(frozen=True)
class Power(Vector):
    """`size` coordinates, each in the scalar domain `base`.

    Examples
    --------
    >>> from sympy import Range
    >>> Power(Range(3), 10).size
    10
    """

    base: Any
    size: Any

    is_product = True

    def __post_init__(self) -> None:
        object.__setattr__(self, "base", scalar_domain(self.base))
        super().__post_init__()

    @property
    def coordinate(self) -> Scalar:
        return self.base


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
