"""Elementary functions that are comparable with special ones, uniformly in the argument."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable
from functools import lru_cache

import sympy as sp

from symz.algebra.cases import Open
from symz.core.functions import sigmoid, softplus

Sign = Callable[[sp.Expr], int]

_HALF = sp.S.Half


class Deviance(sp.Function):
    """z log(z/m) - z + m, for positive z and m."""

    is_real = True


@lru_cache(maxsize=4096)
def restated(expr: sp.Expr) -> sp.Expr | None:
    """An equal formula in fewer kinds of function, or None."""
    if expr.is_Add:
        return _without_cancelling(expr) if expr.has(sp.erf, sp.erfc, sp.atan) else None
    if isinstance(expr, sp.sinh | sp.cosh | sp.tanh | sp.coth | sp.sech | sp.csch | sigmoid | softplus):
        z = sp.Dummy(real=True)
        return expr.func(z).rewrite(sp.exp).xreplace({z: expr.args[0]})
    if isinstance(expr, sp.factorial):
        return sp.gamma(expr.args[0] + 1, evaluate=False)
    if isinstance(expr, sp.loggamma):
        return sp.log(sp.gamma(expr.args[0]))
    if isinstance(expr, sp.beta):
        a, b = expr.args[0], expr.args[-1]
        return sp.gamma(a) * sp.gamma(b) / sp.gamma(a + b)
    return None


def as_gammas(expr: sp.Expr, sign: Sign) -> sp.Expr | None:
    """A binomial coefficient or a factorial power as a ratio of gamma functions whose numerator has no pole."""
    if not isinstance(expr, sp.binomial | sp.RisingFactorial | sp.FallingFactorial):
        return None
    n, k = expr.args
    above, below = (n + k, [n]) if isinstance(expr, sp.RisingFactorial) else (n + 1, [n - k + 1])
    below += [k + 1] if isinstance(expr, sp.binomial) else []
    if sign(above) <= 0:
        raise Open
    return sp.gamma(above) / sp.Mul(*map(sp.gamma, below))


def comparable(expr: sp.Expr, sign: Sign) -> sp.Expr:
    """A formula whose ratio to `expr` stays between two positive constants, wherever the signs asked for hold."""
    if expr.is_Add and (bounds := _erf_bounds(expr)):
        return _between(*bounds, sign)
    if type(expr) not in _RULES:
        raise Open
    return _RULES[type(expr)](sign, *expr.args)


def is_error_difference(expr: sp.Expr) -> bool:
    return expr.is_Add and _erf_bounds(expr) is not None


def _saturating(sign: Sign, z: sp.Expr) -> sp.Expr:
    return z / (1 + sign(z) * z)


def _erfc(sign: Sign, z: sp.Expr) -> sp.Expr:
    return sp.exp(-(z**2)) / (1 + z) if sign(z) > 0 else sp.S.One


def _angle(sign: Sign, y: sp.Expr, x: sp.Expr) -> sp.Expr:
    if (side := sign(y)) == 0:
        raise Open
    return y / (side * y + x) if sign(x) > 0 else sp.S(side)


def _besseli(sign: Sign, order: sp.Expr, z: sp.Expr) -> sp.Expr:
    _require_positive(sign, order + 1, z)
    return z**order * (1 + z) ** (-order - _HALF) * sp.exp(z)


def _besselk(sign: Sign, order: sp.Expr, z: sp.Expr) -> sp.Expr:
    _require_positive(sign, z)
    if (order := sign(order) * order) == 0:
        return sp.log(1 + 1 / z) * sp.sqrt(1 + z) * sp.exp(-z)
    return z**-order * (1 + z) ** (order - _HALF) * sp.exp(-z)


def _uppergamma(sign: Sign, order: sp.Expr, z: sp.Expr) -> sp.Expr:
    _require_positive(sign, z)
    if sign(order) == 0:
        return sp.log(1 + 1 / z) * sp.exp(-z)
    return ((1 + z) ** (order - 1) if sign(order) > 0 else z**order / (1 + z)) * sp.exp(-z)


def _lowergamma(sign: Sign, order: sp.Expr, z: sp.Expr) -> sp.Expr:
    _require_positive(sign, order, z)
    return (z / (1 + z)) ** order


def _ei(sign: Sign, z: sp.Expr) -> sp.Expr:
    return -_uppergamma(sign, sp.S.Zero, -z)


def _zeta(sign: Sign, s: sp.Expr, *shift: sp.Expr) -> sp.Expr:
    _require_positive(sign, s - 1, *(-sp.S.One for _ in shift))
    return s / (s - 1)


def _trigamma(sign: Sign, order: sp.Expr, z: sp.Expr) -> sp.Expr:
    _require_positive(sign, order if order.is_Integer else sp.S.Zero, z)
    return (-1) ** (order + 1) * (1 + z) / z ** (order + 1)


def _deviance(sign: Sign, z: sp.Expr, mean: sp.Expr) -> sp.Expr:
    _require_positive(sign, z, mean)
    return (z - mean) * sp.log(z / mean) if sign(z - mean) > 0 else (mean - z) ** 2 / mean


_RULES: dict[type, Callable[..., sp.Expr]] = {
    Deviance: _deviance,
    sp.erf: _saturating,
    sp.atan: _saturating,
    sp.erfc: _erfc,
    sp.atan2: _angle,
    sp.asinh: lambda sign, z: sign(z) * sp.log(1 + sign(z) * z),
    sp.besseli: _besseli,
    sp.besselk: _besselk,
    sp.uppergamma: _uppergamma,
    sp.lowergamma: _lowergamma,
    sp.expint: lambda sign, order, z: z ** (order - 1) * _uppergamma(sign, 1 - order, z),
    sp.Ei: _ei,
    sp.zeta: _zeta,
    sp.polygamma: _trigamma,
}
# The bounds are not uniform in the order, which is the first argument.
WITH_ORDER = (sp.besseli, sp.besselk, sp.uppergamma, sp.lowergamma, sp.expint, sp.polygamma)


def _require_positive(sign: Sign, *values: sp.Expr) -> None:
    if any(sign(value) <= 0 for value in values):
        raise Open


def _steps(expr: sp.Expr) -> tuple[sp.Expr, dict[sp.Expr, sp.Expr]]:
    """The constant term of a sum, and the multiple of each erf, atan or other term in it."""
    offset, multiples = sp.S.Zero, defaultdict[sp.Expr, sp.Expr](lambda: sp.S.Zero)
    for term in sp.Add.make_args(expr):
        scale, function = term.as_independent(*term.free_symbols, as_Add=False)
        if function == 1:
            offset += scale
        elif isinstance(function, sp.erfc):
            offset += scale
            multiples[sp.erf(function.args[0], evaluate=False)] -= scale
        else:
            multiples[function] += scale
    return offset, {function: scale for function, scale in multiples.items() if scale != 0}


def _without_cancelling(expr: sp.Expr) -> sp.Expr | None:
    """a + b erf(z) or a + b atan(z), with |a| >= |b| times the limit, as two terms of one sign."""
    offset, multiples = _steps(expr)
    if len(multiples) != 1:
        factored = sp.factor_terms(expr)
        return factored if factored.is_Mul and not factored.as_coeff_Mul()[1].is_Add else None
    ((function, scale),) = multiples.items()
    if not isinstance(function, sp.erf | sp.atan) or offset == 0:
        return None
    side = 1 if (offset / scale).is_positive else -1
    z = -side * function.args[0]
    if isinstance(function, sp.erf):
        limit, tail = sp.S.One, sp.erfc(z, evaluate=False)
    else:
        limit, tail = sp.pi / 2, sp.atan2(1, z, evaluate=False)
    rest = offset - side * scale * limit
    restated = rest + side * scale * tail
    return restated if (rest / offset).is_nonnegative and restated != expr else None


@lru_cache(maxsize=1024)
def _erf_bounds(expr: sp.Expr) -> tuple[sp.Expr, sp.Expr] | None:
    """a and b, if `expr` is a positive multiple of erf(b) - erf(a)."""
    if not expr.has(sp.erf, sp.erfc):
        return None
    offset, multiples = _steps(expr)
    if offset != 0 or len(multiples) != 2 or not all(isinstance(function, sp.erf) for function in multiples):
        return None
    (f, a), (g, b) = multiples.items()
    return (-sp.sign(a) * f.args[0], sp.sign(b) * g.args[0]) if abs(a) == abs(b) else None


def _between(a: sp.Expr, b: sp.Expr, sign: Sign) -> sp.Expr:
    """The Gaussian mass of an interval: the height at its end nearest to 0, times at most the width of the tail."""
    side = sign(b - a)
    low, high = (a, b) if side > 0 else (b, a)
    near = low if sign(low) > 0 else -high if sign(high) < 0 else sp.S.Zero
    return side * sp.exp(-(near**2)) * (high - low) / (1 + (high - low) * (1 + near))
