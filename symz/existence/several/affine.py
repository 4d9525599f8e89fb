"""The linear forms through which an expression sees its variables."""

from __future__ import annotations

import math
from functools import lru_cache
from typing import NamedTuple

import sympy as sp

from symz.existence.several.sparse import Number, Vector, combine, number, ratio


class Affine(NamedTuple):
    """offset + the sum of slope * variable, with variables given by their place."""

    slopes: Vector
    offset: Number

    @property
    def root(self) -> sp.Expr:
        """Where a form in one variable vanishes."""
        return sp.S(ratio(-self.offset, self.slopes[0][1]))


def affine_parts(expr: sp.Basic, variables: tuple[sp.Symbol, ...]) -> dict[sp.Expr, Affine]:
    """The largest subexpressions that are affine in `variables`, without a constant factor that stands outside."""
    is_scaled = expr.is_Mul and not expr.as_coeff_Mul()[1].is_Symbol
    if not is_scaled and (form := affine(expr, variables)) is not None:
        return {expr: form} if form.slopes else {}
    return {part: form for arg in expr.args for part, form in affine_parts(arg, variables).items()}


@lru_cache(maxsize=1 << 14)
def affine(expr: sp.Basic, variables: tuple[sp.Symbol, ...]) -> Affine | None:
    if not isinstance(expr, sp.Expr):
        return None
    if expr.is_Atom:
        return Affine(((variables.index(expr), 1),), 0) if expr in variables else Affine((), number(expr))
    forms = []
    for arg in expr.args:
        if (form := affine(arg, variables)) is None:
            return None if expr.has(*variables) else Affine((), expr)
        forms.append(form)
    moving = [form for form in forms if form.slopes]
    if expr.is_Add:
        slopes: dict[int, Number] = {}
        for index, slope in (item for form in moving for item in form.slopes):
            slopes[index] = number(slopes[index] + slope) if index in slopes else slope
        offset = number(sum(form.offset for form in forms))
        return Affine(tuple(sorted(item for item in slopes.items() if item[1] != 0)), offset)
    if not moving:
        return Affine((), expr)
    if not expr.is_Mul or len(moving) > 1:
        return None
    scale = number(math.prod(form.offset for form in forms if not form.slopes))
    return Affine(combine((), moving[0].slopes, scale), number(scale * moving[0].offset))
