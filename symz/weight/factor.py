"""One factor of a weight."""

from __future__ import annotations

from typing import NamedTuple

import sympy as sp

from symz.algebra.sizes import raised
from symz.core.subexpressions import symbols_of

Scope = frozenset[sp.Symbol]


class Factor(NamedTuple):
    """base**power. A term of the exponent has base E.

    Its `scope` holds all its symbols, until `Weight.over` leaves the parameters out.
    """

    base: sp.Expr
    power: sp.Expr
    scope: Scope

    @staticmethod
    def of(base: sp.Expr, power: sp.Expr = sp.S.One) -> Factor:
        return Factor(base, power, symbols_of(base) | symbols_of(power))

    @property
    def is_exponential(self) -> bool:
        return self.base is sp.E

    @property
    def expr(self) -> sp.Expr:
        return self.base if self.power is sp.S.One else raised(self.base, self.power)
