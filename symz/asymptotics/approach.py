"""The way in which a variable tends to a point, as a series in t -> oo."""

from __future__ import annotations

from typing import NamedTuple

import sympy as sp

from symz.asymptotics.scale import ONE, ZERO, T
from symz.asymptotics.series import Series, constant, total

_SMALL = ONE.over(T)


class Approach(NamedTuple):
    """The variable tends to `point` from above (`side` 1) or below (-1). A tail is measured from `centre`."""

    variable: sp.Symbol
    point: sp.Expr
    side: int
    centre: sp.Expr = ZERO

    @property
    def is_tail(self) -> bool:
        return is_infinite(self.point)

    @property
    def position(self) -> Series:
        if self.is_tail:
            return total([Series({T: sp.Integer(-self.side)}), constant(self.centre)])
        return total([constant(self.point), Series({_SMALL: sp.Integer(self.side)})])


def is_infinite(point: sp.Expr) -> bool:
    return point is sp.S.Infinity or point is sp.S.NegativeInfinity
