"""Functions that are written with others, so that the prover has fewer to know."""

from __future__ import annotations

from collections.abc import Callable
from functools import lru_cache

import sympy as sp
from sympy import cos, cosh, exp, gamma, log, pi, sin, sinh, sqrt

from symz.core.functions import sigmoid, softplus


def _harmonic(n: sp.Expr, order: sp.Expr = sp.S.One) -> sp.Expr:
    return sp.digamma(n + 1) + sp.EulerGamma if order == 1 else sp.zeta(order) - sp.zeta(order, n + 1)


def _double_factorial(n: sp.Expr) -> sp.Expr:
    return 2 ** (n / 2) * gamma(n / 2 + 1) * (2 / pi) ** ((1 - (-1) ** n) / 4)


_SYNONYMS: dict[type, Callable[..., sp.Expr]] = {
    sp.tan: lambda u: sin(u) / cos(u),
    sp.cot: lambda u: cos(u) / sin(u),
    sp.sec: lambda u: 1 / cos(u),
    sp.csc: lambda u: 1 / sin(u),
    sp.sinc: lambda u: sin(u) / u,
    sp.tanh: lambda u: sinh(u) / cosh(u),
    sp.coth: lambda u: cosh(u) / sinh(u),
    sp.sech: lambda u: 1 / cosh(u),
    sp.csch: lambda u: 1 / sinh(u),
    sp.acos: lambda u: pi / 2 - sp.asin(u),
    sp.acot: lambda u: sp.atan(1 / u),
    sp.asec: lambda u: pi / 2 - sp.asin(1 / u),
    sp.acsc: lambda u: sp.asin(1 / u),
    sp.acosh: lambda u: log(u + sqrt(u**2 - 1)),
    sp.atanh: lambda u: (log(1 + u) - log(1 - u)) / 2,
    sp.acoth: lambda u: log((u + 1) / (u - 1)) / 2,
    sp.asech: lambda u: log((1 + sqrt(1 - u**2)) / u),
    sp.acsch: lambda u: sp.asinh(1 / u),
    sigmoid: lambda u: 1 / (1 + exp(-u)),
    softplus: lambda u: log(1 + exp(u)),
    sp.erfcinv: lambda u: sp.erfinv(1 - u),
    sp.li: lambda u: sp.Ei(log(u)),
    sp.factorial: lambda n: gamma(n + 1),
    sp.factorial2: _double_factorial,
    sp.loggamma: lambda u: log(gamma(u)),
    sp.beta: lambda a, b: gamma(a) * gamma(b) / gamma(a + b),
    sp.betainc_regularized: lambda a, b, low, high: sp.betainc(a, b, low, high) / sp.beta(a, b),
    sp.binomial: lambda n, k: gamma(n + 1) / (gamma(k + 1) * gamma(n - k + 1)),
    sp.RisingFactorial: lambda a, k: gamma(a + k) / gamma(a),
    sp.FallingFactorial: lambda a, k: gamma(a + 1) / gamma(a - k + 1),
    sp.catalan: lambda n: gamma(2 * n + 1) / (gamma(n + 1) * gamma(n + 2)),
    sp.fibonacci: lambda n: (sp.GoldenRatio**n - cos(pi * n) * sp.GoldenRatio**-n) / sqrt(5),
    sp.harmonic: _harmonic,
    sp.Mod: lambda u, m: m * sp.frac(u / m),
}


@lru_cache(maxsize=4096)
def standard(expr: sp.Basic, variable: sp.Symbol) -> sp.Basic:
    """`expr` with each function of `variable` that has a synonym replaced by it."""
    if not expr.args:
        return expr
    args = tuple(standard(argument, variable) for argument in expr.args)
    if expr.func in _SYNONYMS and expr.has(variable):
        return _SYNONYMS[expr.func](*args)
    return expr if args == expr.args else expr.func(*args)
