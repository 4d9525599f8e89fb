"""Arithmetic in lowest terms on expressions that are rational in a few symbols and irreducible parts."""

from __future__ import annotations

from collections.abc import Iterable
from functools import cache, lru_cache
from typing import Any

import sympy as sp

_MOST_DENOMINATORS, _MOST_PARTS, _MOST_FACTORED = 4, 24, 100


class Fractions:
    """A field that holds `exprs`.

    Where a common denominator would be huge (a hundred groups, each with its own variance), its elements are the
    expressions themselves and sums stay sums.
    """

    def __init__(self, exprs: Iterable[sp.Expr]) -> None:
        parts: dict[sp.Expr, None] = {}
        denominators: set[frozenset[sp.Expr]] = set()
        for expr in exprs:
            _collect(expr, parts, denominators)
        self._parts = tuple(parts)
        self.exact = 0 < len(parts) <= _MOST_PARTS and len(denominators) <= _MOST_DENOMINATORS
        if self.exact:
            self._field = _field(len(parts))
            self._known = dict(zip(parts, self._field.gens, strict=True))

    def lift(self, expr: sp.Expr) -> Any:
        if not self.exact:
            return expr
        if expr not in self._known:
            self._known[expr] = self._lifted(expr)
        return self._known[expr]

    def sum(self, exprs: Iterable[sp.Expr]) -> Any:
        return sum(map(self.lift, exprs), self._field.zero) if self.exact else sp.Add(*exprs)

    def lower(self, element: Any) -> sp.Expr:
        """`element` as an expression, with its numerator and denominator in factors."""
        if not self.exact:
            return element
        (top_scale, top), (bottom_scale, bottom) = _factored(element.numer), _factored(element.denom)
        powers = [*top, *((factor, -power) for factor, power in bottom)]
        scale = sp.Rational(int(top_scale), int(bottom_scale))
        return sp.Mul(scale, *(_written(factor, self._parts) ** power for factor, power in powers))

    def _lifted(self, expr: sp.Expr) -> Any:
        if expr.is_Rational:
            return self._field.raw_new(self._field.ring(expr.p), self._field.ring(expr.q))
        if expr.is_Add:
            return self.sum(expr.args)
        if expr.is_Pow:
            return self.lift(expr.base) ** int(expr.exp)
        top = bottom = self._field.ring.one
        for factor in map(self.lift, expr.args):
            top, bottom = top * factor.numer, bottom * factor.denom
        return self._field.new(top, bottom)


@lru_cache(maxsize=1 << 12)
def lowest_terms(expr: sp.Expr) -> sp.Expr:
    field = Fractions([expr])
    return field.lower(field.lift(expr))


def _collect(expr: sp.Expr, parts: dict[sp.Expr, None], denominators: set[frozenset[sp.Expr]]) -> None:
    if expr.is_Add:
        for term in expr.args:
            _collect(term, parts, denominators)
        return
    pairs = [f.args if f.is_Pow and f.exp.is_Integer else (f, 1) for f in sp.Mul.make_args(expr) if not f.is_Rational]
    if below := frozenset(base for base, power in pairs if power < 0 and base.is_Add):
        denominators.add(below)
    for base, _ in pairs:
        if base.is_Add:
            _collect(base, parts, denominators)
        else:
            parts[base] = None


@lru_cache(maxsize=1 << 12)
def _written(polynomial: Any, parts: tuple[sp.Expr, ...]) -> sp.Expr:
    return polynomial.as_expr(*parts)


@cache
def _field(count: int) -> Any:
    return sp.field([f"g{k}" for k in range(count)], sp.ZZ)[0]


@lru_cache(maxsize=1 << 12)
def _factored(polynomial: Any) -> tuple[int, list[tuple[Any, int]]]:
    if not polynomial:
        return 0, []
    ring, least = polynomial.ring, tuple(map(min, zip(*polynomial, strict=True)))
    scale, rest = polynomial.quo_term((least, 1)).primitive()
    scale, rest = (-scale, -rest) if rest.LC < 0 else (scale, rest)
    monomial = [(part, power) for part, power in zip(ring.gens, least, strict=True) if power]
    if len(rest) * sum(map(bool, rest.degrees())) > _MOST_FACTORED or _is_plain(rest):
        return scale, [*monomial, (rest, 1)]
    unit, factors = rest.factor_list()
    return scale * unit, monomial + factors


def _is_plain(polynomial: Any) -> bool:
    """Whether a polynomial with no monomial factor is a sum of two terms, or linear in a part that one term holds."""
    if len(polynomial) <= 2 and min(polynomial.values()) > 0:
        return True
    return any(sum(degrees) == 1 for degrees in zip(*polynomial, strict=True))
