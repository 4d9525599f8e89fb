"""The many functions that a formula may hold, written in the few that programs and exported code know."""

from __future__ import annotations

import itertools
from functools import lru_cache

import sympy as sp

from symz.functions import RECORDS, record_of

_JOINED = [(record.head, level, form) for record in RECORDS for level, form in record.plus.items()]


@lru_cache(maxsize=4096)
def in_basic_functions(expr: sp.Basic, kept: tuple[type, ...] = ()) -> sp.Basic:
    """`expr` with factorials as gamma functions, steps as cases, 1 + erf as erfc, and so on, but for those `kept`."""
    if not expr.args or isinstance(expr, sp.Integral | sp.Sum):
        return expr
    arguments = tuple(map(in_basic_functions, expr.args, itertools.repeat(kept)))
    if isinstance(expr, sp.UnevaluatedExpr):
        return arguments[0]
    if not isinstance(expr, kept) and (equal := record_of(expr).computable(arguments)) is not None:
        return equal
    if expr.is_Add and expr.has(*(kind for kind, _, _ in _JOINED)):
        arguments = _joined(list(arguments))
    return expr if arguments == expr.args else expr.func(*arguments)


def _joined(terms: list[sp.Expr]) -> tuple[sp.Expr, ...]:
    """f(x) + level loses every digit somewhere, so it takes a form that does not."""
    for term, (kind, level, form) in itertools.product(terms.copy(), _JOINED):
        for function in (factor for factor in sp.Mul.make_args(term) if isinstance(factor, kind)):
            if term in terms and (partner := level * term / function) in terms:
                terms.remove(partner)
                terms[terms.index(term)] = term / function * form(function.args[0])
    return tuple(terms)


def growth(function: sp.Expr) -> sp.Expr:
    """The exponent with which erfc or a modified Bessel function grows or falls, and 0 for anything else."""
    exponent = record_of(function).growth
    return exponent(*function.args) if exponent else sp.S.Zero


def with_growth_cancelled(product: sp.Expr) -> tuple[list[tuple[sp.Expr, sp.Expr]], list[sp.Expr]]:
    """In exp(x²) erfc(x) and the like: the (function, power) pairs whose growth cancels, and the other factors."""
    exponentials = [factor for factor in product.args if isinstance(factor, sp.exp)]
    exponent, scaled, others = sp.Add(*(factor.args[0] for factor in exponentials)), [], []
    for factor in (factor for factor in product.args if factor not in exponentials):
        function, power = factor.as_base_exp()
        if exponent != 0 and growth(function) != 0:
            joined = exponent + power * growth(function)
            joined = min(joined, sp.expand(joined), key=sp.count_ops)
            if sp.count_ops(joined) < sp.count_ops(exponent):
                exponent = joined
                scaled.append((function, power))
                continue
        others.append(factor)
    return scaled, [*others, sp.exp(exponent, evaluate=False)] if scaled else list(product.args)
