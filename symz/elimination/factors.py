"""A weight as a product of factors, each on as few variables as possible."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import NamedTuple

import sympy as sp
from sympy.logic.boolalg import Boolean

from symz.algebra import Context, log_form, nonnegative, nonpositive, nonzero, positive
from symz.algebra.cells import symbols_of
from symz.algebra.sizes import raised

Scope = frozenset[sp.Symbol]


class Factor(NamedTuple):
    """base**power, which depends on the variables in `scope`. A term of the exponent has base E."""

    base: sp.Expr
    power: sp.Expr
    scope: Scope

    @property
    def is_exponential(self) -> bool:
        return self.base is sp.E

    @property
    def expr(self) -> sp.Expr:
        return raised(self.base, self.power)


def factorize(weight: sp.Expr, variables: Scope, context: Context) -> tuple[Factor, ...]:
    """The factors of `weight`, found by laws that hold in `context`."""
    exponent, powers = log_form(sp.Mul(*_opened(weight, context)), context)
    factors = []
    for base, power in [(sp.E, exponent), *powers.items()]:
        splits = symbols_of(power) & variables and context.sign(base) == 1
        for term in _terms(power, variables) if splits else [power]:
            if term != 0:
                factors.append(Factor(base, term, (symbols_of(base) | symbols_of(term)) & variables))
    return tuple(factors)


def product(factors: Iterable[Factor]) -> sp.Expr:
    powers: dict[sp.Expr, list[sp.Expr]] = {}
    for factor in factors:
        powers.setdefault(factor.base, []).append(factor.power)
    return sp.Mul(*(base ** sp.Add(*terms) for base, terms in powers.items()))


def gathered(*weights: sp.Expr) -> sp.Expr:
    """The product of `weights`, with one exponential and one power of each positive symbol."""
    pairs = [(f, f.as_base_exp()) for weight in weights for f in sp.Mul.make_args(weight)]
    merged = {f: (base, power) for f, (base, power) in pairs if base is sp.E or (base.is_Symbol and base.is_positive)}
    powers = product(Factor(*merged[f], frozenset()) for f, _ in pairs if f in merged)
    return sp.Mul(powers, *(f for f, _ in pairs if f not in merged))


def apart(term: sp.Expr, variables: Iterable[sp.Symbol]) -> tuple[sp.Expr, sp.Expr]:
    """A product as its factors without `variables`, and those with."""
    factors = sp.Mul.make_args(term)
    free = [factor for factor in factors if symbols_of(factor).isdisjoint(variables)]
    return sp.Mul(*free), sp.Mul(*(factor for factor in factors if factor not in free))


def indicator(condition: Boolean, value: sp.Expr = sp.S.One) -> sp.Expr:
    return sp.Piecewise((value, condition), (0, True))


def support(expr: sp.Expr, context: Context) -> Boolean:
    """Where `expr` is not zero."""
    if expr.is_Mul:
        return sp.And(*(support(factor, context) for factor in expr.args))
    if expr.is_Pow and expr.exp.is_negative:
        # A reciprocal vanishes only at a pole, which the gamma function has at ordinary arguments.
        has_poles = any(context.sign(f) != 1 for f in expr.base.atoms(sp.gamma, sp.factorial))
        return sp.Ne(expr, 0, evaluate=False) if has_poles else sp.true
    if isinstance(expr, sp.Piecewise):
        earlier = [sp.Not(when) for _, when in expr.args]
        return sp.Or(*(sp.And(when, *earlier[:k], support(v, context)) for k, (v, when) in enumerate(expr.args)))
    if isinstance(expr, sp.Heaviside):
        return (positive if expr.args[1] == 0 else nonnegative)(expr.args[0])
    if 0 not in context.signs(expr):
        return sp.true
    return support(expr.base, context) | nonpositive(expr.exp) if expr.is_Pow else nonzero(expr)


@lru_cache(maxsize=1 << 14)
def size(expr: sp.Basic) -> int:
    """How many symbols, numbers and operations it takes to write `expr`."""
    return 1 + sum(map(size, expr.args))


def _opened(weight: sp.Expr, context: Context) -> Iterator[sp.Expr]:
    """The factors of `weight`, with whatever is defined everywhere taken out of its indicators."""
    for factor in sp.Mul.make_args(weight):
        if not (isinstance(factor, sp.Piecewise) and len(factor.args) == 2 and factor.args[1] == (0, True)):
            yield factor
            continue
        value, condition = factor.args[0]
        guarded = sp.Mul(*(part for part in sp.Mul.make_args(value) if not _harmless(part, context)))
        yield from (part for part in sp.Mul.make_args(value) if _harmless(part, context))
        if guarded == 1:
            yield from map(indicator, sp.ordered(sp.And.make_args(condition)))
        else:
            yield indicator(condition, guarded)


def _harmless(factor: sp.Expr, context: Context) -> bool:
    """Whether `factor` is finite and not negative, also where the indicator round it is off."""
    bases = [p.base for p in factor.atoms(sp.Pow) if not (p.exp.is_Integer and p.exp > 0)]
    tame = all(isinstance(f, sp.exp | sp.Abs) for f in factor.atoms(sp.Function))
    return tame and all(context.sign(base) == 1 for base in bases) and -1 not in context.signs(factor)


def _terms(expr: sp.Expr, variables: Scope) -> list[sp.Expr]:
    """The terms of `expr`, with c*(f + g) multiplied out where f and g hold different variables."""
    if expr.is_Add:
        return [part for term in expr.args for part in _terms(term, variables)]
    sums = [f for f in sp.Mul.make_args(expr) if f.is_Add and len(symbols_of(f) & variables) > 1]
    if len(sums) != 1:
        return [expr]
    scale = sp.Mul(*(factor for factor in expr.args if factor != sums[0]))
    return [scale * term for term in _terms(sums[0], variables)]
