"""Sums of error functions or arctangents, whose limits may cancel and leave something much smaller than any term."""

from __future__ import annotations

from collections import defaultdict
from functools import lru_cache

import sympy as sp

from symz.asymptotics.two_sided_bounds import Sign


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


@lru_cache(maxsize=4096)
def without_cancelling(expr: sp.Expr) -> sp.Expr | None:
    """a + b erf(z) or a + b atan(z), with |a| >= |b| times the limit, as two terms of one sign."""
    if not expr.has(sp.erf, sp.erfc, sp.atan):
        return None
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
def erf_bounds(expr: sp.Expr) -> tuple[sp.Expr, sp.Expr] | None:
    """a and b, if `expr` is a positive multiple of erf(b) - erf(a)."""
    if not expr.has(sp.erf, sp.erfc):
        return None
    offset, multiples = _steps(expr)
    if offset != 0 or len(multiples) != 2 or not all(isinstance(function, sp.erf) for function in multiples):
        return None
    (f, a), (g, b) = multiples.items()
    return (-sp.sign(a) * f.args[0], sp.sign(b) * g.args[0]) if abs(a) == abs(b) else None


def gaussian_mass(a: sp.Expr, b: sp.Expr, sign: Sign) -> sp.Expr:
    """Comparable with erf(b) - erf(a): the height at the end nearest to 0, times at most the width of the tail."""
    side = sign(b - a)
    low, high = (a, b) if side > 0 else (b, a)
    near = low if sign(low) > 0 else -high if sign(high) < 0 else sp.S.Zero
    return side * sp.exp(-(near**2)) * (high - low) / (1 + (high - low) * (1 + near))
