"""Weights whose mass sits in a row of ever narrower peaks, one in each period of a wave.

Let a coefficient c >= 0 touch zero like d**k, where d is the distance of its phase from that of the peak, and let M
tend to infinity while changing by a bounded factor within a period. Then the average over a period of

    exp(-c*M)       is of the size M**(-1/k)                                               (Laplace),
    (1 + c*M)**-p   is of the size M**(-1/k), log(M)/M**p or M**-p, as k*p is above, at or below 1.
"""

from __future__ import annotations

from contextlib import suppress

import sympy as sp

from symz.algebra.cases import Open
from symz.algebra.rational import cancelled
from symz.asymptotics.expansion import Expansion, Scaled
from symz.asymptotics.oscillation import Oscillates, Swing, is_steady, periodic, swing
from symz.asymptotics.scale import ONE, UNIT, Lead, Monomial, order
from symz.asymptotics.series import Series, total


def exponent_decays(lead: Lead, errors: tuple[Monomial, ...], expansion: Expansion, alone: bool) -> bool:
    """Whether the mass is finite when the leading coefficient of the logarithm oscillates: its crests decide.

    Crests at zero are judged only for an integral in which this wave is `alone`.
    """
    x, judge = expansion.variable, expansion.judge
    with suppress(Oscillates):
        return judge.sign(lead.coefficient) < 0
    extremes = _extremes(lead.coefficient, x)
    if any(map(expansion.case.is_positive, extremes.corners)):
        return False
    rest = {m: c for m, c in lead.rest.items() if not c.has(x) or cancelled(c / lead.coefficient).has(x)}
    if not alone or any(c.has(x) and order(m, ONE, judge) > 0 for m, c in rest.items()):
        raise Open
    width = Series(lead.monomial.logarithm()).scale(-1 / _contact(extremes, lead.monomial, expansion))
    averaged = total([Series(rest, errors), width]).lead(judge, signed=True)
    if averaged is None:
        raise Open
    return judge.sign(averaged.coefficient) < 0


def averaged_power(base: sp.Expr, power: sp.Expr, expansion: Expansion) -> Series:
    """The logarithm of the average size of (a + b*wave)**power, for a negative power and a wave that touches zero."""
    x, case, judge = expansion.variable, expansion.case, expansion.judge
    waved, calm = sp.sift(sp.Add.make_args(base), lambda term: not is_steady(term, x), binary=True)
    if len(waved) != 1 or not calm:
        raise Open
    waves, heights = sp.sift(sp.Mul.make_args(waved[0]), lambda factor: not is_steady(factor, x), binary=True)
    trough, crest = expansion.scaled(sp.Add(*calm)), expansion.scaled(sp.Mul(*heights))
    case.require(trough.factor, crest.factor)
    extremes = _extremes(sp.Mul(*waves), x)
    if sorted(map(case.sign, extremes.corners)) != [0, 1]:
        raise Open
    ratio = _size(Scaled(UNIT, total([crest.log, trough.log.scale(-UNIT)])), expansion)
    contact = _contact(extremes, ratio, expansion, _size(trough, expansion))
    height = Series(ratio.logarithm())
    sharpness = case.sign(-power * contact - 1)
    average = [trough.log.scale(power), height.scale(-1 / contact if sharpness > 0 else power), Series({}, (ONE,))]
    if sharpness == 0 and (log := height.lead(judge)):
        average.append(Series(log.monomial.logarithm()))
    return total(average)


def _size(value: Scaled, expansion: Expansion) -> Monomial:
    lead = expansion.exponential(value.log).lead(expansion.judge)
    if lead is None:
        raise Open
    return lead.monomial


def _extremes(coefficient: sp.Expr, x: sp.Symbol) -> Swing:
    found = swing(coefficient, x)
    if found is None or found.wave is None:
        raise Open
    if not all(is_steady(wave.args[0], x) for wave in found.wave.atoms(sp.sin, sp.cos, sp.frac)):
        raise Open
    return found


def _contact(extremes: Swing, height: Monomial, expansion: Expansion, trough: Monomial = ONE) -> sp.Expr:
    """The order to which a wave touches its extreme value zero, provided that the peaks change slowly enough."""
    case, judge, wave = expansion.case, expansion.judge, extremes.wave
    cycle = periodic(wave, expansion.variable)
    phase = expansion.series(cycle.phase).lead(judge) if cycle else None
    if wave is None or phase is None or order(height, ONE, judge) <= 0 or phase.monomial.exponent:
        raise Open
    case.require(phase.monomial.powers[0])
    if any(order(m, phase.monomial, judge) > 0 for m, _ in (*height.exponent, *trough.exponent)):
        raise Open
    base, power = wave.as_base_exp()
    if case.is_zero(extremes.corners[1]):
        return UNIT if isinstance(base, sp.frac) else sp.Integer(2)
    return sp.Integer(2) if isinstance(base, sp.sin | sp.cos) and power.is_odd else power
