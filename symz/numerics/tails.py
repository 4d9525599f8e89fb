"""Ends whose mass reaches further than any float: x^-1.001, or 1/(x ln² x).

The substitution x = exp(s) turns them into exp(-s/1000) and 1/s², and can be repeated. It helps only if the large
parts then cancel symbolically, so the leading term is pulled out of each sum: ln(2 + e^s) = s + ln(1 + 2 e^-s). That
is an identity whichever term is pulled out; a poor choice costs accuracy, which is measured, and never correctness.
"""

from __future__ import annotations

import numpy as np
import sympy as sp

from symz.numerics.anchors import moved
from symz.numerics.fields import precise
from symz.numerics.intervals import Valuation
from symz.numerics.program import compiled

_FAR = sp.Integer(5000)


def stretched(weight: sp.Expr, x: sp.Symbol, anchor: sp.Expr, step: sp.Expr, rate: int, s: sp.Symbol) -> sp.Expr:
    """The weight per unit of s > 0, where x = anchor + step * exp(rate * s)."""
    distance = sp.Dummy(positive=True)
    weight = moved(weight, x, anchor, step * distance).xreplace({distance: sp.exp(rate * s)})
    return _tidied(weight, s) * abs(step) * sp.exp(rate * s)


def _tidied(expr: sp.Basic, s: sp.Symbol) -> sp.Basic:
    if not expr.args or s not in expr.free_symbols:
        return expr
    if expr.is_Mul:
        return sp.Mul(*(_factored(factor, s) for factor in expr.args))
    if isinstance(expr, sp.exp):
        return sp.exp(sp.expand_mul(_tidied(expr.args[0], s), deep=False))
    if expr.is_Pow or isinstance(expr, sp.log | sp.Abs):
        factors = sp.Mul.make_args(_factored(expr.args[0], s))
        plain = [factor for factor in factors if factor.is_positive]
        rest = sp.Mul(*(factor for factor in factors if factor not in plain))
        if isinstance(expr, sp.log):
            return sp.Add(*(sp.expand_log(sp.log(factor), deep=False) for factor in plain), sp.log(rest))
        if isinstance(expr, sp.Abs):
            return sp.Mul(*plain, sp.Abs(rest))
        power = _tidied(expr.exp, s)
        return sp.Mul(*(factor**power for factor in (*plain, rest)))
    return expr.func(*(_tidied(argument, s) for argument in expr.args))


def _factored(expr: sp.Expr, s: sp.Symbol) -> sp.Expr:
    expr = _tidied(expr, s)
    if not expr.is_Add or s not in expr.free_symbols:
        return expr
    program = compiled(tuple(("log", term) for term in expr.args))
    field = precise(64)
    registers = Valuation(dict.fromkeys(expr.free_symbols, sp.Rational(2, 7)) | {s: _FAR}).plain(program, field)
    sizes = np.nan_to_num(field.rough(np.concatenate([registers[k] for k in program.outputs])), nan=-np.inf)
    # Only a factor that is never 0 may be divided out.
    leader = sp.Mul(*(f for f in sp.Mul.make_args(expr.args[int(sizes.argmax())]) if f.is_positive and f.has(s)))
    return leader * sp.Add(*(sp.powsimp(term / leader, combine="exp") for term in expr.args))
