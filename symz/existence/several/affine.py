"""The linear forms through which an expression sees its variables."""

from __future__ import annotations

import math
from functools import lru_cache
from typing import NamedTuple

import sympy as sp

from symz.existence.several.sparse import Number, Vector, combine, number, ratio, vector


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
    places = _places(variables)
    if expr.is_Atom:
        return Affine(((places[expr], 1),), 0) if expr in places else Affine((), number(expr))
    if expr.is_Add:
        slopes, offset = [], 0
        for term in expr.args:
            scale, rest = term.args if term.is_Mul and len(term.args) == 2 else (sp.S.One, term)
            if rest.is_Symbol and scale.is_Rational and rest in places:
                slopes.append((places[rest], scale))
            elif (form := affine(term, variables)) is not None:
                slopes += form.slopes
                offset += form.offset
            else:
                return None
        return Affine(vector(slopes), number(offset))
    forms = [form for arg in expr.args if (form := affine(arg, variables)) is not None]
    moving = [form for form in forms if form.slopes]
    if len(forms) < len(expr.args):
        return None if moving or expr.is_Pow or expr.is_Mul or expr.has(*variables) else Affine((), expr)
    if not moving:
        return Affine((), expr)
    if not expr.is_Mul or len(moving) > 1:
        return None
    scale = number(math.prod(form.offset for form in forms if not form.slopes))
    return Affine(combine((), moving[0].slopes, scale), number(scale * moving[0].offset))


def is_constant(expr: sp.Expr, variables: tuple[sp.Symbol, ...]) -> bool:
    return (form := affine(expr, variables)) is not None and not form.slopes


@lru_cache(maxsize=64)
def _places(variables: tuple[sp.Symbol, ...]) -> dict[sp.Symbol, int]:
    return {variable: place for place, variable in enumerate(variables)}
