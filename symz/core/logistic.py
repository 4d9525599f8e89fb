"""The logistic pair, as SymPy functions."""

from __future__ import annotations

from decimal import Decimal
from numbers import Real
from typing import Any

import mpmath
import sympy as sp

from symz.core.construct import add, exp, neg, power_of
from symz.core.errors import BadInput


class _Logistic(sp.Function):
    nargs = 1

    def __new__(cls, x: Any, **options: Any) -> Any:
        # SymPy would execute text.
        if not isinstance(x, sp.Expr | Real | Decimal) or getattr(x, "is_Matrix", False):
            raise BadInput(f"{cls.__name__} takes a number or a SymPy formula, not {type(x).__name__}.")
        return super().__new__(cls, x, **options)

    def _eval_is_real(self) -> bool | None:
        return self.args[0].is_real or None

    _eval_is_positive = _eval_is_extended_positive = _eval_is_finite = _eval_is_real

    def _eval_evalf(self, prec: int) -> sp.Expr | None:
        # An exponential needs its argument to as many places after the point as the result has digits.
        argument = self.args[0]
        rough = argument.evalf(5)
        if not rough.is_Number:
            return None
        bits = prec + 20 + max(0, mpmath.mag(rough._to_mpmath(20)))
        with mpmath.workprec(bits):
            return sp.Expr._from_mpmath(self._at(argument._to_mpmath(bits)), prec)

    def _eval_nseries(self, x: sp.Symbol, n: int, logx: Any, cdir: int = 0) -> sp.Expr:
        return self.rewrite(sp.exp)._eval_nseries(x, n, logx, cdir)

    def _eval_rewrite_as_tractable(self, x: sp.Expr, **hints: object) -> sp.Expr:
        return self._eval_rewrite_as_exp(x)

    def _latex(self, printer: Any, exp: str | None = None) -> str:
        power = "" if exp is None else f"^{{{exp}}}"
        return rf"\operatorname{{{type(self).__name__}}}{power}\left({printer._print(self.args[0])}\right)"

    def _mpmathcode(self, printer: Any) -> str:
        return printer._print(self.rewrite(sp.exp))


class sigmoid(_Logistic):
    """The logistic function 1/(1 + exp(-x)).

    Examples
    --------
    >>> from sympy import Symbol
    >>> sigmoid(Symbol("x")).diff()
    sigmoid(-x)*sigmoid(x)
    >>> sigmoid(-800).evalf(5)
    3.6679e-348
    """

    @classmethod
    def eval(cls, x: sp.Expr) -> sp.Expr | None:
        return {sp.S.Zero: sp.S.Half, sp.oo: sp.S.One, -sp.oo: sp.S.Zero}.get(x)

    def fdiff(self, argindex: int = 1) -> sp.Expr:
        return self * sigmoid(-self.args[0])

    def _eval_rewrite_as_exp(self, x: sp.Expr, **hints: object) -> sp.Expr:
        return power_of(add(1, exp(neg(x))), -1)

    @staticmethod
    def _at(x: Any) -> Any:
        return 1 / (1 + mpmath.exp(-x))

    def _numpycode(self, printer: Any) -> str:
        return f"{printer._module_format('numpy.exp')}(-{softplus(-self.args[0], evaluate=False)._numpycode(printer)})"


class softplus(_Logistic):
    """The function log(1 + exp(x)).

    Examples
    --------
    >>> from sympy import Symbol
    >>> softplus(Symbol("x")).diff()
    sigmoid(x)
    >>> softplus(800).evalf(5)
    800.00
    """

    @classmethod
    def eval(cls, x: sp.Expr) -> sp.Expr | None:
        return {sp.S.Zero: sp.log(2), sp.oo: sp.oo, -sp.oo: sp.S.Zero}.get(x)

    def fdiff(self, argindex: int = 1) -> sp.Expr:
        return sigmoid(self.args[0])

    def _eval_rewrite_as_exp(self, x: sp.Expr, **hints: object) -> sp.Expr:
        return sp.log(add(1, exp(x)))

    @staticmethod
    def _at(x: Any) -> Any:
        return mpmath.log1p(mpmath.exp(x))

    def _numpycode(self, printer: Any) -> str:
        return f"{printer._module_format('numpy.logaddexp')}(0, {printer._print(self.args[0])})"
