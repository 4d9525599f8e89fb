"""Sums, products and "for every" over data, worked out as numbers.

They are exact while their terms are rational, and otherwise balls, which say how many digits are right.
"""

from __future__ import annotations

import functools
import math
import operator
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import mpmath
import sympy as sp
from flint import arb, ctx, fmpq

from symz.algebra.budget import spend
from symz.core.functions import sigmoid, softplus
from symz.core.quantified import Every, ranges
from symz.weight.spec import unknowns

_SPARE_DIGITS, _MOST_EXACT_BITS, _LARGEST_EXACT_POWER = 40, 4000, 64
_METHODS = {f: f.__name__ for f in (sp.exp, sp.log, sp.gamma, sp.erf, sp.erfc, sp.sin, sp.cos, sp.atan)}
_METHODS |= {sp.sinh: "sinh", sp.cosh: "cosh", sp.tanh: "tanh", sp.loggamma: "lgamma", sp.digamma: "digamma"}
_SPELLED: dict[Any, Callable[..., sp.Expr]] = {
    sigmoid: lambda x: 1 / (1 + sp.exp(-x)),
    softplus: lambda x: sp.log(1 + sp.exp(x)),
    sp.factorial: lambda k: sp.gamma(k + 1),
    sp.binomial: lambda n, k: sp.gamma(n + 1) / sp.gamma(k + 1) / sp.gamma(n - k + 1),
    sp.beta: lambda a, b: sp.gamma(a) * sp.gamma(b) / sp.gamma(a + b),
    sp.KroneckerDelta: lambda a, b: sp.Piecewise((1, sp.Eq(a, b)), (0, True)),
}
_SIGNS = {"<": {-1}, "<=": {-1, 0}, "==": {0}, "!=": {-1, 1}, ">=": {0, 1}, ">": {1}}


class NoNumber(Exception):
    """A value is missing, a function is not known here, or a ball is too wide to decide a comparison."""


class Numbers:
    """Formulas at a point, as flint's fractions and balls."""

    def __init__(self, point: Mapping[Any, Any]) -> None:
        self._point = point
        self._indices: dict[sp.Symbol, int] = {}

    def value(self, total: sp.Basic, digits: int | None) -> sp.Basic:
        """The value of `total`: exact, or, if `digits` are given, a float that has more than so many."""
        wanted = (digits or 0) + _SPARE_DIGITS
        for bits in (4 * wanted + 64, 16 * wanted):
            with ctx.workprec(bits):
                value = self._compiled(total)()
                if isinstance(value, bool):
                    return sp.sympify(value)
                if isinstance(value, fmpq) and (digits is None or value.height_bits() < _MOST_EXACT_BITS):
                    return sp.Rational(int(value.p), int(value.q))
                value = arb(value)
                if digits and value.is_finite() and value.rel_accuracy_bits() > 3.4 * wanted:
                    return sp.Float(mpmath.mp.make_mpf(value.mid()._mpf_), wanted)
        raise NoNumber

    @functools.cached_property
    def _entries(self) -> dict[sp.Basic, dict[tuple[int, ...], sp.Expr]]:
        found: dict[sp.Basic, dict[tuple[int, ...], sp.Expr]] = {}
        for name, value in self._point.items():
            if isinstance(name, sp.Indexed) and all(index.is_Integer for index in name.indices):
                found.setdefault(name.base, {})[tuple(index.p for index in name.indices)] = value
        return found

    def _compiled(self, expr: sp.Basic, bound: frozenset[sp.Basic] = frozenset()) -> Callable[[], Any]:
        """A function that gives the value of `expr` at the present values of the indices `bound`."""
        work = self._operation(expr, bound)
        return work if unknowns(expr) & bound else functools.cache(work)

    def _operation(self, expr: sp.Basic, bound: frozenset[sp.Basic]) -> Callable[[], Any]:
        if expr in bound:
            return lambda: fmpq(self._indices[expr])
        if expr.is_Symbol and getattr(self._point.get(expr), "is_number", False):
            return self._compiled(self._point[expr])
        if expr.is_Rational:
            return lambda: fmpq(expr.p, expr.q)
        if isinstance(expr, sp.Sum | sp.Product | Every):
            return self._total(expr, bound)
        if isinstance(expr, sp.Indexed):
            table, indices = self._entries.get(expr.base, {}), [self._compiled(k, bound) for k in expr.indices]
            return lambda: _fraction(table.get(tuple(_whole(index()) for index in indices)))
        if expr.func in _SPELLED:
            return self._compiled(_SPELLED[expr.func](*expr.args), bound)
        if isinstance(expr, sp.Piecewise):
            cases = [(self._compiled(value, bound), self._compiled(when, bound)) for value, when in expr.args]
            return lambda: next((value for value, when in cases if when()), arb.nan)()
        args = [self._compiled(arg, bound) for arg in expr.args]
        function = _function(expr)
        return lambda: function(*(arg() for arg in args))

    def _total(self, total: sp.Basic, bound: frozenset[sp.Basic]) -> Callable[[], Any]:
        if not (limits := ranges(total)):
            raise NoNumber
        *inner, (index, *ends) = limits
        term = self._compiled(total.func(total.args[0], *inner) if inner else total.args[0], bound | {index})
        low, high = (self._compiled(end, bound) for end in ends)

        def terms() -> Iterator[Any]:
            outer = self._indices
            try:
                for value in range(_whole(low()), _whole(high()) + 1):
                    spend(0.2)
                    self._indices = {**outer, index: value}
                    yield term()
            finally:
                self._indices = outer

        if isinstance(total, Every):
            return lambda: all([*terms()])
        if isinstance(total, sp.Sum):
            return lambda: sum(terms(), fmpq(0))
        return lambda: math.prod(terms(), start=fmpq(1))


def _function(expr: sp.Basic) -> Callable[..., Any]:
    """What the head of `expr` does to the values of its arguments."""
    if expr.func in _METHODS:
        return lambda x: getattr(arb(x), _METHODS[expr.func])()
    if isinstance(expr, sp.Rel):
        return lambda a, b: _sign(a - b) in _SIGNS[expr.rel_op]
    constants = {sp.pi: arb.pi, sp.E: arb.const_e, sp.true: lambda: True, sp.false: lambda: False}
    heads: dict[Any, Callable[..., Any]] = {
        sp.Add: lambda *terms: functools.reduce(operator.add, terms),
        sp.Mul: lambda *factors: functools.reduce(operator.mul, factors),
        sp.Pow: _power,
        sp.Abs: abs,
        sp.And: lambda *claims: all(claims),
        sp.Or: lambda *claims: any(claims),
        sp.Not: operator.not_,
    }
    if (function := constants.get(expr) or heads.get(expr.func)) is None:
        raise NoNumber
    return function


def _power(base: Any, power: Any) -> Any:
    if isinstance(power, fmpq) and power.q == 1:
        return (base if abs(power) <= _LARGEST_EXACT_POWER else arb(base)) ** int(power.p)
    return arb(base) ** arb(power)


def _sign(value: Any) -> int:
    for sign, is_sure in ((1, value > 0), (-1, value < 0), (0, value == 0)):
        if is_sure:
            return sign
    raise NoNumber


def _fraction(value: Any) -> Any:
    if not isinstance(value, sp.Rational):
        raise NoNumber
    return fmpq(value.p, value.q)


def _whole(value: Any) -> int:
    if getattr(value, "q", None) != 1:
        raise NoNumber
    return int(value.p)
