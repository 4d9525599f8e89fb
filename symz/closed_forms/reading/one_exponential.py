"""Write a weight through one exponential u = exp(slope*x + shift), hyperbolic functions included."""

from __future__ import annotations

from typing import NamedTuple

import sympy as sp
from sympy import S

from symz.algebra.rational import factored
from symz.algebra.terms import common_unit, depends, exp_of, join, linear, occurrences
from symz.core.construct import div, exp, mul, power_of, replaced, sub
from symz.weight.form import Form

HYPERBOLIC = {
    sp.cosh: lambda u: (u + 1 / u) / 2,
    sp.sinh: lambda u: (u - 1 / u) / 2,
    sp.tanh: lambda u: (u**2 - 1) / (u**2 + 1),
    sp.coth: lambda u: (u**2 + 1) / (u**2 - 1),
    sp.sech: lambda u: 2 * u / (u**2 + 1),
    sp.csch: lambda u: 2 * u / (u**2 - 1),
}


class Exponentials(NamedTuple):
    """A form as constant * x**degree * exp(tilt*x) * inner, where `inner` holds x only in the `lines` of its atoms."""

    tilt: sp.Expr
    inner: sp.Expr
    lines: dict[sp.Expr, tuple[sp.Expr, sp.Expr]]
    unit: sp.Expr

    def through(self, u: sp.Symbol, slope: sp.Expr, shift: sp.Expr = S.Zero) -> sp.Expr:
        """exp(tilt*x) * inner in terms of u = exp(slope*x + shift)."""

        def power(intercept: sp.Expr, rate: sp.Expr) -> sp.Expr:
            multiple = factored(div(rate, slope))
            return mul(exp_of(sp.expand_mul(sub(intercept, mul(multiple, shift)))), power_of(u, multiple))

        written = {atom: HYPERBOLIC.get(atom.func, lambda e: e)(power(*line)) for atom, line in self.lines.items()}
        return mul(power(S.Zero, self.tilt), replaced(self.inner, written))


def exponentials(form: Form) -> Exponentials | None:
    """None unless the rest of the form depends on x through exponentials whose rates are multiples of one unit."""
    x, exponent = form.x, dict(form.exponent)
    tilt = exponent.pop((S.One, S.One), S.Zero)
    inner = mul(exp(join(exponent, x)), *(power_of(base, power) for base, power in form.factors.items()))
    lines = {}
    for atom in occurrences(inner, x, sp.exp, sp.Pow, *HYPERBOLIC):
        is_power = atom.is_Pow and not depends(atom.base, x)
        argument = atom.exp * sp.log(atom.base) if is_power else None if atom.is_Pow else atom.args[0]
        if argument is not None and (line := linear(argument, x)):
            lines[atom] = line
    if not lines or _has_other(inner, x, lines):
        return None
    unit = common_unit(slope for _, slope in lines.values())
    return None if unit is None else Exponentials(tilt, inner, lines, unit)


def _has_other(expr: sp.Basic, x: sp.Symbol, atoms: dict[sp.Expr, tuple[sp.Expr, sp.Expr]]) -> bool:
    return expr == x or (expr not in atoms and any(_has_other(part, x, atoms) for part in expr.args))
