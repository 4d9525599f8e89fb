"""The limit of a function at an end of the range, where no cancellation has to be resolved."""

from __future__ import annotations

import sympy as sp
from sympy import S, oo

from symz.algebra.rational import flat
from symz.algebra.terms import by_degree, depends, terms
from symz.closed_forms.site import Site
from symz.core.construct import add, mul
from symz.core.expressions import has

_AT_INFINITY = {sp.expint: S.Zero, sp.uppergamma: S.Zero, sp.besselk: S.Zero}
_SMOOTH = (sp.exp, sp.erf, sp.erfc, sp.erfi, sp.atan, sp.asinh, sp.sinh, sp.cosh, sp.tanh, sp.sech, sp.sin, sp.cos)
_SMOOTH_WHERE_REAL = (sp.asin, sp.acos, sp.acosh, sp.atanh)
_SMOOTH_IF_POSITIVE = (sp.log, sp.expint, sp.uppergamma, sp.lowergamma)


def is_smooth(site: Site, expr: sp.Expr) -> bool:
    """Whether a real expression is differentiable on the whole open range."""
    if not depends(expr, site.x) or expr.is_Symbol:
        return True
    if expr.is_Add or expr.is_Mul or isinstance(expr, _SMOOTH + _SMOOTH_WHERE_REAL):
        return all(is_smooth(site, part) for part in expr.args)
    if expr.is_Pow:
        is_safe = (expr.exp.is_Integer and expr.exp > 0) or site.sign_inside(expr.base) in (
            1,
            -expr.exp.is_Integer or 1,
        )
        return bool(is_safe) and is_smooth(site, expr.base) and is_smooth(site, expr.exp)
    if isinstance(expr, _SMOOTH_IF_POSITIVE) and not any(depends(index, site.x) for index in expr.args[:-1]):
        return site.sign_inside(expr.args[-1]) == 1 and is_smooth(site, expr.args[-1])
    return False


def limit_at(site: Site, expr: sp.Expr, end: sp.Expr) -> sp.Expr | None:
    """The limit of a smooth `expr` as the variable goes to `end` from inside; it may be infinite. None if not found."""
    x = site.x
    if not depends(expr, x) or expr == x:
        return end if expr == x else expr
    if end.is_infinite and (ratio := _rational_limit(site, expr, end)) is not None:
        return ratio
    if expr.is_Pow and depends(expr.exp, x):
        return limit_at(site, sp.exp(expr.exp * sp.log(expr.base), evaluate=False), end)
    found = [limit_at(site, part, end) for part in expr.args]
    values = [value for value in found if value is not None]
    if len(values) < len(found):
        return None
    far = [value for value in values if value.is_infinite]
    if expr.is_Add:
        return flat(add(*values)) if not far else far[0] if len(set(far)) == 1 else None
    if expr.is_Mul:
        return mul(*values) if not far else oo * sign if (sign := sp.prod(map(site.sign, values))) else None
    if expr.is_Pow and (far or site.vanishes(values[0])):
        if not (sign := site.sign(expr.exp)):
            return None
        side = site.sign_inside(expr.base) if not far else site.sign(far[0])
        return S.Zero if (sign < 0) == bool(far) else side and oo * (1 if side > 0 else side**expr.exp)
    if isinstance(expr, sp.log) and not far and site.vanishes(values[0]):
        return -oo
    if values[-1] == oo and expr.func in _AT_INFINITY:
        return _AT_INFINITY[expr.func]
    if isinstance(expr, sp.lowergamma | sp.uppergamma | sp.expint) and (far or site.vanishes(values[-1])):
        is_upper_head = isinstance(expr, sp.uppergamma) and not far
        if isinstance(expr, sp.expint) or site.sign(values[0]) <= 0:
            return None
        return sp.gamma(values[0]) if far or is_upper_head else S.Zero
    value = expr.func(*values)
    is_plain = value in (oo, -oo) or not has(value, oo, -oo, S.NaN, S.ComplexInfinity, sp.AccumBounds, sp.I)
    return value if is_plain else None


def _rational_limit(site: Site, expr: sp.Expr, end: sp.Expr) -> sp.Expr | None:
    if isinstance(expr, sp.Function):
        return None
    leading = []
    for part in expr.as_numer_denom():
        powers = by_degree(terms(part, site.x, end is oo))
        if not powers or not all(degree.is_Integer or (degree.is_Rational and end is oo) for degree in powers):
            return None
        if site.vanishes(powers[max(powers)]):
            return None
        leading.append((max(powers), powers[max(powers)]))
    (top, a), (bottom, b) = leading
    if top <= bottom:
        return a / b if top == bottom else S.Zero
    return oo * site.sign(a) * site.sign(b) * site.sign(end) ** (top - bottom)
