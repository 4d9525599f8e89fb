"""Products of sines and cosines as sums of single waves."""

from __future__ import annotations

from typing import NamedTuple

import sympy as sp
from sympy import S

from symz.algebra.rational import flat
from symz.algebra.terms import depends, is_natural, linear

MOST_WAVES = 64


class Wave(NamedTuple):
    """cos(frequency*x + phase)."""

    frequency: sp.Expr
    phase: sp.Expr

    def at(self, x: sp.Expr) -> sp.Expr:
        return sp.cos(flat(self.frequency * x + self.phase))


STEADY = Wave(S.Zero, S.Zero)


def waves(expr: sp.Expr, x: sp.Symbol) -> dict[Wave, sp.Expr] | None:
    """The amplitude of each wave, if `expr` is a polynomial in sines and cosines of linear functions."""
    if not depends(expr, x):
        return {STEADY: expr}
    if isinstance(expr, sp.sin | sp.cos) and (line := linear(expr.args[0], x)):
        return _collected([(line[1], line[0] - sp.pi / 2 if isinstance(expr, sp.sin) else line[0], S.One)])
    is_power = expr.is_Pow and is_natural(expr.exp) and expr.exp <= MOST_WAVES
    if not (expr.is_Add or expr.is_Mul or is_power):
        return None
    parts = [waves(expr.base, x)] * int(expr.exp) if is_power else [waves(part, x) for part in expr.args]
    total: dict[Wave, sp.Expr] = {} if expr.is_Add else {STEADY: S.One}
    for part in parts:
        if part is None or len(total) > MOST_WAVES:
            return None
        if expr.is_Add:
            total = _collected([(*wave, size) for wave, size in (*total.items(), *part.items())])
            continue
        pairs = [(a, b, s * t / 2) for a, s in total.items() for b, t in part.items()]
        total = _collected([(a[0] + k * b[0], a[1] + k * b[1], size) for a, b, size in pairs for k in (1, -1)])
    return total


def _collected(entries: list[tuple[sp.Expr, sp.Expr, sp.Expr]]) -> dict[Wave, sp.Expr]:
    total: dict[Wave, sp.Expr] = {}
    for frequency, phase, amplitude in entries:
        if frequency.could_extract_minus_sign():
            frequency, phase = -frequency, -phase
        turns = sp.floor(phase.coeff(sp.pi)) if phase.coeff(sp.pi).is_Rational else 0
        phase, amplitude = phase - turns * sp.pi, amplitude * S.NegativeOne**turns
        wave, amplitude = (STEADY, amplitude * sp.cos(phase)) if frequency == 0 else (Wave(frequency, phase), amplitude)
        total[wave] = total.get(wave, S.Zero) + amplitude
    return {wave: amplitude for wave, amplitude in total.items() if amplitude != 0}
