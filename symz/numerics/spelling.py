"""The many functions that a formula may hold, written in the few that programs know."""

from __future__ import annotations

import itertools
from collections.abc import Callable
from functools import lru_cache
from typing import Any

import sympy as sp

from symz.core.functions import sigmoid, softplus


def _gamma(x: sp.Expr) -> sp.Expr:
    # Left alone, SymPy would write out the factorial of a million.
    return sp.gamma(x, evaluate=False)


def _indicator(condition: Any, value: Any = 1) -> sp.Expr:
    return sp.Piecewise((value, condition), (0, True))


def _rising(x: sp.Expr, k: sp.Expr) -> sp.Expr:
    """Γ(x + k)/Γ(x), by reflection where both may be at a pole."""
    plain = _gamma(x + k) / _gamma(x)
    if x.is_positive or not k.is_integer:
        return plain
    return sp.Piecewise((plain, x > 0), ((-1) ** k * _gamma(1 - x) / _gamma(1 - x - k), True))


def _binomial(n: sp.Expr, k: sp.Expr) -> sp.Expr:
    plain = _gamma(n + 1) / (_gamma(k + 1) * _gamma(n - k + 1))
    if n.is_nonnegative or not k.is_integer:
        return plain
    return sp.Piecewise((plain, n > -1), ((-1) ** k * _gamma(k - n) / (_gamma(k + 1) * _gamma(-n)), True))


_SPELLINGS: dict[Any, Callable[..., Any]] = {
    sigmoid: lambda x: 1 / (1 + sp.exp(-x)),
    softplus: lambda x: sp.log(1 + sp.exp(x)),
    sp.factorial: lambda n: _gamma(n + 1),
    sp.loggamma: lambda x: sp.log(_gamma(x), evaluate=False),
    sp.beta: lambda a, b: _gamma(a) * _gamma(b) / _gamma(a + b),
    sp.binomial: _binomial,
    sp.RisingFactorial: _rising,
    sp.FallingFactorial: lambda x, k: _rising(x - k + 1, k),
    sp.fibonacci: lambda n: (sp.GoldenRatio**n - (-1) ** n * sp.GoldenRatio**-n) / sp.sqrt(5),
    sp.lucas: lambda n: sp.GoldenRatio**n + (-1) ** n * sp.GoldenRatio**-n,
    sp.factorial2: lambda n: (
        2 ** (n / 2) * _gamma(n / 2 + 1) * (2 / sp.pi) ** ((1 - sp.cos(sp.pi * n, evaluate=False)) / 4)
    ),
    sp.catalan: lambda n: _gamma(2 * n + 1) / (_gamma(n + 1) * _gamma(n + 2)),
    sp.harmonic: lambda n, m=1: sp.Piecewise(
        (sp.digamma(n + 1, evaluate=False) + sp.EulerGamma, sp.Eq(m, 1)),
        (sp.zeta(m) - sp.zeta(m, n + 1, evaluate=False), True),
    ),
    sp.polygamma: lambda n, x: sp.digamma(x, evaluate=False) if n == 0 else sp.polygamma(n, x, evaluate=False),
    sp.tan: lambda x: sp.sin(x) / sp.cos(x),
    sp.cot: lambda x: sp.cos(x) / sp.sin(x),
    sp.sec: lambda x: 1 / sp.cos(x),
    sp.csc: lambda x: 1 / sp.sin(x),
    sp.sinc: lambda x: sp.Piecewise((1, sp.Eq(x, 0)), (sp.sin(x) / x, True)),
    sp.coth: lambda x: 1 / sp.tanh(x),
    sp.sech: lambda x: 1 / sp.cosh(x),
    sp.csch: lambda x: 1 / sp.sinh(x),
    sp.acot: lambda x: sp.atan(1 / x),
    sp.asec: lambda x: sp.acos(1 / x),
    sp.acsc: lambda x: sp.asin(1 / x),
    sp.acoth: lambda x: sp.atanh(1 / x),
    sp.asech: lambda x: sp.acosh(1 / x),
    sp.acsch: lambda x: sp.asinh(1 / x),
    sp.atan2: lambda y, x: sp.Piecewise((sp.atan(y / x), x > 0), (2 * sp.atan((sp.sqrt(x**2 + y**2) - x) / y), True)),
    sp.ceiling: lambda x: -sp.floor(-x),
    sp.frac: lambda x: x - sp.floor(x),
    sp.Mod: lambda x, m: x - m * sp.floor(x / m),
    sp.Heaviside: lambda x, middle=sp.S.Half: sp.Piecewise((0, x < 0), (1, x > 0), (middle, True)),
    sp.KroneckerDelta: lambda a, b, *_: _indicator(sp.Eq(a, b)),
    sp.UnevaluatedExpr: lambda x: x,
}


@lru_cache(maxsize=4096)
def in_basic_functions(expr: sp.Basic) -> sp.Basic:
    """`expr` with factorials as gamma functions, tangents as quotients, steps as cases, and so on."""
    if not expr.args or isinstance(expr, sp.Integral | sp.Sum):
        return expr
    arguments = tuple(map(in_basic_functions, expr.args))
    if type(expr) in _SPELLINGS:
        return _SPELLINGS[type(expr)](*arguments)
    if expr.is_Add and expr.has(*(kind for kind, _ in _JOINED)):
        arguments = _joined(list(arguments))
    return expr if arguments == expr.args else expr.func(*arguments)


# For f(x) + level, which loses every digit somewhere, a form that does not.
_JOINED: dict[tuple[Any, int], Callable[[sp.Expr], sp.Expr]] = {
    (sp.erf, 1): lambda x: sp.erfc(-x, evaluate=False),
    (sp.erf, -1): lambda x: -sp.erfc(x, evaluate=False),
    (sp.erfc, -2): lambda x: -sp.erfc(-x, evaluate=False),
    (sp.tanh, 1): lambda x: 2 / (1 + sp.exp(-2 * x)),
    (sp.tanh, -1): lambda x: -2 / (1 + sp.exp(2 * x)),
    (sp.cos, 1): lambda x: 2 * sp.cos(x / 2) ** 2,
    (sp.cos, -1): lambda x: -2 * sp.sin(x / 2) ** 2,
    (sp.cosh, -1): lambda x: 2 * sp.sinh(x / 2) ** 2,
}


def _joined(terms: list[sp.Expr]) -> tuple[sp.Expr, ...]:
    for term, ((kind, level), form) in itertools.product(terms.copy(), _JOINED.items()):
        for function in (factor for factor in sp.Mul.make_args(term) if isinstance(factor, kind)):
            if term in terms and (partner := level * term / function) in terms:
                terms.remove(partner)
                terms[terms.index(term)] = term / function * form(function.args[0])
    return tuple(terms)


def growth(function: sp.Expr) -> sp.Expr:
    """The exponent with which erfc or a modified Bessel function grows or falls, and 0 for anything else."""
    if isinstance(function, sp.erfc):
        return -(function.args[0] ** 2)
    if isinstance(function, sp.besseli | sp.besselk):
        return abs(function.args[1]) if isinstance(function, sp.besseli) else -function.args[1]
    return sp.S.Zero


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
