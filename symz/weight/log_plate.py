"""A plate over data as one factor of a problem."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import sympy as sp

from symz.core.construct import replaced
from symz.core.data import data_in
from symz.core.subexpressions import has, in_order
from symz.weight.plate import Plate
from symz.weight.product import Weight
from symz.weight.spec import unknowns


class LogPlate(sp.Expr):
    """The logarithm of a plate that is positive in every row. The factor is its exponential.

    To a rule that does not know plates it is an unknown real function of its symbols, so nothing false can follow.

    Examples
    --------
    >>> from symz.core.data import Data
    >>> i, x, t = sp.symbols("i x t")
    >>> factor = sp.exp(LogPlate.of(Plate(1 + sp.exp(Data.of("y", [1, 2]).entry(i) * x), ((i, 1, 2),))))
    >>> as_products(factor.subs(x, t))
    Product(exp(t*y[i]) + 1, (i, 1, 2))
    """

    is_commutative = is_real = True

    @staticmethod
    def of(plate: Plate) -> LogPlate:
        symbols = in_order(unknowns(plate.body) - plate.indices)
        return LogPlate(_Hidden(sp.Tuple(plate.body, plate.limits, tuple(symbols))), *symbols)

    @property
    def plate(self) -> Plate:
        body, limits, symbols = self.args[0].content
        return Plate(replaced(body, dict(zip(symbols, self.args[1:], strict=True))), tuple(map(tuple, limits)))

    @property
    def row_count(self) -> int:
        [(_, low, high)] = self.args[0].content[1]
        return int(high - low + 1)


class _Hidden(sp.Atom):
    is_commutative = True

    content: sp.Tuple

    def __new__(cls, content: sp.Tuple) -> _Hidden:
        hidden = super().__new__(cls)
        hidden.content = content
        return hidden

    def _hashable_content(self) -> tuple[Any, ...]:
        return (self.content,)

    def __reduce_ex__(self, protocol: Any) -> tuple[Any, ...]:
        return _Hidden, (self.content,)

    def _sympystr(self, printer: Any) -> str:
        return printer._print(self.content[0])


def unrolled(weight: Weight) -> Weight:
    """The same weight with one factor for each row."""
    if not any(has(formula, LogPlate) for formula in weight.formulas):
        return weight
    return Weight.of(*(part for formula in weight.formulas for part in _factors(formula, Plate.rows)))


def as_products(expr: sp.Basic) -> Any:
    """`expr` as users see it: each plate is a product over its data or, if those have no name, the factors given."""

    def shown(plate: Plate) -> list[sp.Expr]:
        is_named = all(data.named for data in data_in(plate.body))
        return [sp.Product(plate.body, *plate.limits)] if is_named else plate.rows()

    return sp.Mul(*_factors(expr, shown)) if isinstance(expr, sp.Expr) and has(expr, LogPlate) else _inside(expr, shown)


def _factors(expr: sp.Expr, spelled: Callable[[Plate], list[sp.Expr]]) -> list[sp.Expr]:
    if isinstance(expr, LogPlate):
        return [sp.log(sp.Mul(*spelled(expr.plate)), evaluate=False)]
    if not isinstance(expr, sp.exp):
        return [_inside(expr, spelled)]
    terms = sp.Add.make_args(expr.exp)
    rest = sp.exp(_inside(sp.Add(*(term for term in terms if not isinstance(term, LogPlate))), spelled))
    return [rest, *(factor for term in terms if isinstance(term, LogPlate) for factor in spelled(term.plate))]


def _inside(expr: sp.Basic, spelled: Callable[[Plate], list[sp.Expr]]) -> Any:
    if not has(expr, LogPlate):
        return expr
    return expr.func(
        *(sp.Mul(*_factors(a, spelled)) if isinstance(a, sp.Expr) else _inside(a, spelled) for a in expr.args)
    )
