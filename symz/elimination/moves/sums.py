"""Short spellings of the finite sums that eliminating a choice leaves.

A sum keeps its common factors outside and its other factors as they are, unless multiplying out and collecting
terms is shorter. The first gives products over hidden units, the second keeps the messages along a chain or a ring
from doubling at every site.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from functools import lru_cache, reduce

import sympy as sp

from symz.elimination.factors import size

Monomial = frozenset[tuple[sp.Expr, sp.Rational]]
Polynomial = dict[Monomial, sp.Rational]
_MOST_TERMS = 1500


def added(terms: Sequence[sp.Expr]) -> sp.Expr:
    terms = [term for term in terms if term != 0]
    if len(terms) < 2 or all(term.is_Rational for term in terms):
        return sp.Add(*terms)
    powers = [_powers(term) for term in terms]
    common = sp.Mul(*(base**power for base, power in reduce(Counter.__and__, powers).items()))
    nested = sp.Add(*(term / common for term in terms))
    polynomial = _expanded(nested)
    if polynomial is not None and len(polynomial) < size(nested):
        nested = min(_written(polynomial), nested, key=size)
    content, nested = nested.primitive()
    return sp.Mul(content, common, nested) if common != 1 else _scaled(content, nested)


def _scaled(content: sp.Rational, total: sp.Expr) -> sp.Expr:
    # SymPy would multiply a lone number into the sum, and equal sums would no longer be seen to be equal.
    return sp.Mul(content, total, evaluate=False) if content != 1 and total.is_Add else content * total


def _powers(term: sp.Expr) -> Counter[sp.Expr]:
    pairs = (f.args if f.is_Pow and f.exp.is_Integer and f.exp > 0 else (f, 1) for f in sp.Mul.make_args(term))
    return Counter({base: int(power) for base, power in pairs if not base.is_Rational})


@lru_cache(maxsize=1 << 12)
def _expanded(expr: sp.Expr) -> Polynomial | None:
    """`expr` as a polynomial in exponentials and other irreducible parts; None if that has too many terms."""
    if expr.is_Rational:
        return {frozenset(): expr}
    if isinstance(expr, sp.exp) or expr is sp.E:
        terms = (term.as_coeff_Mul() for term in sp.Add.make_args(sp.expand_mul(expr.as_base_exp()[1])))
        return {frozenset((sp.exp(rest), power) for power, rest in terms): sp.S.One}
    if expr.is_Pow and expr.exp.is_Integer and not (expr.base.is_Add and expr.exp > 0):
        return {frozenset([expr.args]): sp.S.One}
    if not (expr.is_Add or expr.is_Mul or (expr.is_Pow and expr.exp.is_Integer)):
        return {frozenset([(expr, sp.S.One)]): sp.S.One}
    total: Polynomial = {} if expr.is_Add else {frozenset(): sp.S.One}
    for argument in [expr.base] * expr.exp if expr.is_Pow else expr.args:
        part = _expanded(argument)
        if part is None or (len(total) + len(part) if expr.is_Add else len(total) * len(part)) > _MOST_TERMS:
            return None
        if expr.is_Add:
            pairs = [*total.items(), *part.items()]
        else:
            pairs = [(_times(m, n), a * b) for m, a in total.items() for n, b in part.items()]
        total = {}
        for monomial, scale in pairs:
            total[monomial] = total.get(monomial, 0) + scale
    return total


def _times(first: Monomial, second: Monomial) -> Monomial:
    powers = dict(first)
    for base, power in second:
        powers[base] = powers.get(base, 0) + power
    return frozenset(item for item in powers.items() if item[1])


def _written(polynomial: Polynomial) -> sp.Expr:
    return sp.Add(*(scale * _monomial(monomial) for monomial, scale in polynomial.items()))


@lru_cache(maxsize=1 << 12)
def _monomial(monomial: Monomial) -> sp.Expr:
    pairs = [(*base.as_base_exp(), power) for base, power in monomial]
    exponent = sp.Add(*(inner * power for base, inner, power in pairs if base is sp.E))
    return sp.Mul(sp.exp(exponent), *(base ** (inner * power) for base, inner, power in pairs if base is not sp.E))
