"""The logarithm of a formula, rewritten for ball arithmetic.

Balls have no overflow, and cancellation only costs them precision. So this stays close to the formula as derived,
and shares no approximation with `stable`.
"""

from __future__ import annotations

import sympy as sp
from sympy.codegen.cfunctions import log1p

from symz.display.code.stable import LogAbs

# An exponent times a logarithm, which is 0 if the exponent is; 1 or -1, whichever is nearer; a sum taken first.
LogPower, Side, Grouped = map(sp.Function, ("LogPower", "Side", "Grouped"))


def precise_log(expr: sp.Expr) -> sp.Expr:
    """log |expr|, for a formula in basic functions."""
    expr = expr.replace(sp.log, lambda u: log1p(u - 1) if u.is_Add and 1 in u.args else sp.log(u))
    return _by_factors(expr.replace(lambda node: node.is_Add, _by_tails))


def _by_factors(expr: sp.Expr) -> sp.Expr:
    if expr.is_Mul:
        return sp.Add(*map(_by_factors, expr.args))
    if isinstance(expr, sp.exp):
        return expr.exp
    if isinstance(expr, sp.Piecewise):
        return sp.Piecewise(*((_by_factors(value), when) for value, when in expr.args))
    if expr.is_Pow and (expr.exp.is_number or expr.base.is_number):
        return expr.exp * _by_factors(expr.base)
    if expr.is_Pow:
        return LogPower(expr.exp, _by_factors(expr.base))
    return LogAbs(expr) if expr != 0 else -sp.oo


def _by_tails(total: sp.Expr) -> sp.Expr:
    """Error functions as limit plus tail, so that the limits cancel exactly: 2 - erfc(-100) would cost 14,000 bits."""
    limits, tails = [], []
    for term in total.args:
        scale, f = term.as_coeff_Mul()
        if isinstance(f, sp.erf | sp.erfc) and not f.is_number:
            side = Side(f.args[0])
            tail = side * sp.erfc(side * f.args[0], evaluate=False)
            limits.append(scale * (side if isinstance(f, sp.erf) else 1 - side))
            tails.append(scale * (-tail if isinstance(f, sp.erf) else tail))
        else:
            (limits if f == 1 else tails).append(term)
    return Grouped(sp.Add(*limits)) + sp.Add(*tails) if any(limit.has(Side) for limit in limits) else total
