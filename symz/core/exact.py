"""Users' numbers and formulas, as exact SymPy objects."""

from __future__ import annotations

from typing import Any

import mpmath
import sympy as sp

from symz.core.errors import BadInput


def exact(value: Any) -> Any:
    """`value` as a SymPy object in which each float is the decimal that was typed. Text is never evaluated."""
    try:
        expr = sp.sympify(value, strict=True)
    except sp.SympifyError:
        hint = " Typed maths goes through symz.parse." if isinstance(value, str) else ""
        raise BadInput(f"Expected a number or a SymPy expression, not {type(value).__name__}.{hint}") from None
    floats = expr.atoms(sp.Float)
    return expr.xreplace({number: _decimal(number) for number in floats}) if floats else expr


def _decimal(number: sp.Float) -> sp.Rational:
    # A double's shortest round-trip text is what was typed; a longer Float prints its own digits.
    is_double = number._prec <= 53 and mpmath.mpf(float(number)) == mpmath.mpf(number._mpf_)
    return sp.Rational(repr(float(number)) if is_double else str(number))
