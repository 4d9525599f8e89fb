"""Whether a function is smooth on a range, as a substitution or an integration by parts needs."""

from __future__ import annotations

import sympy as sp

from symz.algebra.terms import depends
from symz.closed_forms.site import Site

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
        allowed = (-1, 1) if expr.exp.is_Integer else (1,)
        is_safe = (expr.exp.is_Integer and expr.exp > 0) or site.sign_inside(expr.base) in allowed
        return bool(is_safe) and is_smooth(site, expr.base) and is_smooth(site, expr.exp)
    if isinstance(expr, _SMOOTH_IF_POSITIVE) and not any(depends(index, site.x) for index in expr.args[:-1]):
        return site.sign_inside(expr.args[-1]) == 1 and is_smooth(site, expr.args[-1])
    return False
