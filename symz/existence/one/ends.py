"""Whether a weight has finite mass as the variable approaches one point.

With t -> oo for the approach, let L be the logarithm of the weight times the Jacobian, and let l1, l2, ... be log t,
log log t, ... The integral of 1/(t * l1 * ... * l(k-1)) is infinite, and that of the same times l(k-1)**-e is finite
for each e > 0 (Bertrand). So for a k beyond the logarithms in L, the sign of the leading coefficient of

    L + l1 + ... + lk

decides: the mass is finite if it is negative, and infinite if it is positive. A function on the scale ends up
monotone, so the same test decides a series.

Factors that oscillate are set aside. If g ends up monotone and P >= 0 is periodic with a finite and positive
integral over a period, then P*g and g have finite mass together. That holds for P(u) with any steady phase u, by
the substitution that makes u the variable.
"""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from typing import NamedTuple

import sympy as sp

from symz.existence.one import singular
from symz.existence.one.cases import Case, Open
from symz.existence.one.expansion import DEPTHS, SWITCHES, Approach, Expansion, Scaled, deepening
from symz.existence.one.findings import Finding, Growth
from symz.existence.one.line import Line, as_linear
from symz.existence.one.scale import ONE, UNIT, ZERO, Lead, T, dominant, iterated_log, multiply, order
from symz.existence.one.series import Series, Shallow, total
from symz.existence.one.waves import Mostly, Oscillates, Periodic, is_steady, periodic, swing

LOG_T = iterated_log(1)


class Reading(NamedTuple):
    """A weight as constant * exp(log) * waves. If not `exact`, the weight is only at most that.

    `cycles` are periodic factors. `crests` are the leading coefficients of other factors that oscillate.
    """

    constant: sp.Expr
    log: Series
    cycles: tuple[sp.Expr, ...] = ()
    crests: tuple[sp.Expr, ...] = ()
    exact: bool = True


def examine(weight: sp.Expr, approach: Approach, case: Case, discrete: bool = False) -> Finding:
    """What the mass of `weight` is like at this end."""

    def work(expansion: Expansion) -> Finding:
        formula = weight if expansion.depth == 1 else case.context.apply(weight)
        return _judged(read(formula, expansion), expansion, discrete)

    try:
        return deepening(approach, case, work)
    except Open:
        return Finding(None, approach)


def examine_between(weight: sp.Expr, line: Line) -> Iterator[Finding]:
    """The findings at both ends of an interval and at each pole inside it."""
    yield from (examine(weight, end, line.case) for end in (line.start, line.end))
    for point in singular.poles(weight, line):
        yield from (examine(weight, Approach(line.x, point, side), line.case) for side in (-1, 1))


@lru_cache(maxsize=256)
def factors(weight: sp.Expr, x: sp.Symbol) -> tuple[tuple[sp.Expr, sp.Expr], ...]:
    """Bases and constant powers whose absolute values multiply to that of `weight`; indicators come first."""
    powers: dict[sp.Expr, sp.Expr] = {}

    def gather(expr: sp.Expr, power: sp.Expr) -> None:
        if expr.is_Mul or isinstance(expr, sp.Abs):
            for part in expr.args:
                gather(part, power)
        elif (
            expr.is_Pow and expr.base.has(x) and not expr.exp.has(x) and (expr.exp.is_Rational or not _may_be_nil(expr))
        ):
            gather(expr.base, multiply(power, expr.exp))
        else:
            powers[expr] = powers.get(expr, ZERO) + power

    def _may_be_nil(power: sp.Expr) -> bool:
        return power.base.is_Mul and not all(part.is_nonzero or part.has(x) for part in power.base.args)

    gather(weight, UNIT)
    return tuple(sorted(powers.items(), key=lambda pair: not isinstance(pair[0], SWITCHES)))


def read(weight: sp.Expr, expansion: Expansion) -> Reading:
    x, case = expansion.variable, expansion.case
    constants, logs, cycles, crests, exact = [], [], [], [], True
    for base, power in factors(weight, x):
        try:
            part = expansion.scaled(base)
        except Open as reason:
            if (
                isinstance(reason, Shallow)
                and expansion.depth < DEPTHS[-1]
                or case.is_negative(power)
                and not (isinstance(reason, Oscillates) and periodic(base, x))
            ):
                raise
            if case.is_zero(power):
                continue
            if isinstance(reason, Oscillates) and periodic(base, x):
                cycles.append(sp.Abs(base) ** power)
                continue
            part, crest = _envelope(base, expansion)
            crests += [] if crest is None else [crest]
            exact = exact and crest is not None
        if part.factor in (ZERO, sp.zoo):
            part = Scaled(part.factor ** case.sign(power))
            if part.factor is ZERO and isinstance(base, SWITCHES):
                return Reading(ZERO, part.log)
            power = UNIT
        constants.append((part.factor, power))
        logs.append(part.log.scale(power))
    extremes = {factor for factor, _ in constants} & {ZERO, sp.zoo}
    if len(extremes) > 1:
        raise Open
    constant = extremes.pop() if extremes else sp.Tuple(*constants)
    return Reading(constant, total(logs), tuple(cycles), tuple(crests), exact)


def _envelope(base: sp.Expr, expansion: Expansion) -> tuple[Scaled, sp.Expr | None]:
    """An upper bound on a factor, and the coefficient by which the factor nearly attains it, if that is known."""
    try:
        series = expansion.series(base)
    except Open:
        if not singular.is_bounded(base, expansion.variable, locally=not expansion.approach.is_tail):
            raise
        return Scaled(UNIT), None
    judge = Mostly(expansion.variable, expansion.case)
    try:
        lead = series.lead(judge)
    except Shallow:
        if expansion.depth < DEPTHS[-1]:
            raise
        size = dominant(dict.fromkeys(series.sizes, UNIT), judge)
        return Scaled(UNIT, Series(size.monomial.logarithm() if size else {})), None
    return (Scaled(UNIT, Series(lead.monomial.logarithm())), lead.coefficient) if lead else (Scaled(ZERO), UNIT)


def _judged(reading: Reading, expansion: Expansion, discrete: bool) -> Finding:
    approach, x = expansion.approach, expansion.variable
    if reading.constant is ZERO:
        return Finding(True, approach, "vanishes")
    if reading.constant is sp.zoo:
        if reading.cycles or reading.crests or not reading.exact:
            raise Open
        return Finding(False, approach, "unbounded")
    if reading.cycles and not _has_finite_periods(reading, expansion, discrete):
        return Finding(False, approach, "recurring")
    depth = max([1, *(m.log_depth for m in [*reading.log.terms, *reading.log.errors])])
    critical = Series(
        {iterated_log(k): UNIT for k in range(1, depth + 3)} | ({} if approach.is_tail else {LOG_T: -UNIT})
    )
    excess = total([reading.log, critical])
    lead = _lead(excess, expansion)
    waves = [*reading.cycles, *reading.crests]
    if lead.coefficient.has(x):
        finite, kind = _at_crests(lead, excess, expansion, sharp=not (discrete or waves)), "crests"
        waves_known = not waves and _is_typical([lead.coefficient], expansion, discrete, nonzero=False)
    else:
        finite, kind = expansion.case.sign(lead.coefficient) < 0, "averaged" if waves else "like"
        waves_known = finite or _is_typical(waves, expansion, discrete)
    if not finite and not (reading.exact and waves_known):
        raise Open
    if not reading.exact:
        kind = "at most"
    rest = total([Series({lead.monomial: lead.coefficient}), Series(lead.rest, excess.errors), critical.scale(-UNIT)])
    return Finding(finite, approach, kind, _growth(reading, lead, rest, expansion))


def _lead(excess: Series, expansion: Expansion) -> Lead:
    try:
        lead = excess.lead(expansion.judge, signed=True)
    except Oscillates:
        lead = excess.lead(Mostly(expansion.variable, expansion.case))
    if lead is None or order(lead.monomial, ONE, expansion.judge) <= 0:
        raise Open
    return lead


def _growth(reading: Reading, lead: Lead, log: Series, expansion: Expansion) -> Growth:
    """The part of log(weight) that a person needs to see."""
    case, judge = expansion.case, expansion.judge
    if order(lead.monomial, LOG_T, judge) > 0:
        return Growth(((lead.monomial, lead.coefficient),), steep=True)
    sharp = case.evidently(lambda: log.has_small_error(judge))
    if not sharp and expansion.depth == 1 and not (reading.cycles or reading.crests):
        raise Shallow
    terms = [(m, c) for m, c in log.terms.items() if not case.evidently(lambda m=m: order(m, ONE, judge) < 0)]  # type: ignore[misc]
    offset = sp.Add(*(c for m, c in terms if m == ONE))
    large = tuple((m, c) for m, c in terms if m != ONE and not case.evidently(lambda c=c: judge.is_zero(c)))  # type: ignore[misc]
    scale = sp.Tuple(*reading.constant, (sp.E, offset))
    plain = sharp and reading.exact and not (reading.cycles or reading.crests or scale.has(expansion.variable))
    return Growth(large, scale=scale if plain else None)


def _has_finite_periods(reading: Reading, expansion: Expansion, discrete: bool) -> bool:
    """Whether the periodic factors have a finite integral over a period; False only if that proves divergence."""
    x, case = expansion.variable, expansion.case
    cycles = [periodic(cycle, x) for cycle in reading.cycles]
    if all(cycle and case.evidently(lambda cycle=cycle: _is_bounded(cycle, case)) for cycle in cycles):  # type: ignore[misc]
        return True
    joint = periodic(sp.Mul(*reading.cycles), x)
    if joint is None or discrete:
        if all(cycle and _is_bounded(cycle, case) for cycle in cycles):
            return True
        raise Open
    if is_integrable(joint, case):
        return True
    if reading.crests or not reading.exact:
        raise Open
    return False


def _is_bounded(cycle: Periodic, case: Case) -> bool:
    return not [*singular.poles(cycle.profile, Line(cycle.angle, -cycle.period / 4, cycle.period, case))]


def is_integrable(cycle: Periodic, case: Case) -> bool:
    verdicts = set()
    for finding in examine_between(cycle.profile, Line(cycle.angle, ZERO, cycle.period, case)):
        if finding.finite is False:
            return False
        verdicts.add(finding.finite)
    if None in verdicts:
        raise Open
    return True


def _is_typical(waves: list[sp.Expr], expansion: Expansion, discrete: bool, nonzero: bool = True) -> bool:
    """Whether all of `waves` keep away from zero together for a positive share of the time."""
    x = expansion.variable
    if not waves:
        return True
    joint = periodic(sp.Mul(*waves), x)
    cycles = [joint] if joint else [periodic(wave, x) for wave in waves]
    for cycle in cycles:
        if cycle is None or (discrete and not _is_sampled_evenly(cycle, expansion)):
            return False
        # An analytic wave is small only rarely, so several leave some time in common whatever their phases.
        bases = sp.Tuple(*(base for base, _ in factors(cycle.profile, cycle.angle)))
        if not joint and bases.has(sp.Abs, sp.frac, sp.floor, sp.ceiling, *SWITCHES):
            return False
        if nonzero and not cycle.is_ever_nonzero(expansion.case):
            return False
    return True


def _is_sampled_evenly(cycle: Periodic, expansion: Expansion) -> bool:
    """Whether the phase at the integers fills its period: it moves ever more slowly, or by an irrational share."""
    if linear := as_linear(cycle.phase, expansion.variable):
        return (linear[0] / cycle.period).is_irrational is True
    lead = expansion.series(cycle.phase).lead(expansion.judge)
    return lead is not None and order(lead.monomial, T, expansion.judge) < 0


def _at_crests(lead: Lead, excess: Series, expansion: Expansion, sharp: bool) -> bool:
    """Decide where the leading coefficient c oscillates, by its greatest value.

    If that is 0, exp(c*M) is a row of peaks of width M**(-1/k), where k is the order to which c touches 0 (Laplace).
    """
    x, case = expansion.variable, expansion.case
    with suppress(Oscillates):
        return expansion.judge.sign(lead.coefficient) < 0
    found = swing(lead.coefficient, x)
    wave = found.wave if found else None
    if found is None or wave is None or not all(is_steady(f.args[0], x) for f in wave.atoms(sp.sin, sp.cos, sp.frac)):
        raise Open
    if any(map(case.is_positive, found.corners)):
        return False
    cycle = periodic(wave, x)
    if not sharp or cycle is None or lead.monomial.exponent:
        raise Open
    phase = expansion.series(cycle.phase).lead(expansion.judge)
    if phase is None or phase.monomial.exponent or not case.is_positive(phase.monomial.powers[0]):
        raise Open
    if wave.has(sp.frac):
        contact = UNIT if isinstance(wave, sp.frac) else None
    elif case.is_zero(found.corners[1]) or isinstance(wave, sp.sin | sp.cos):
        contact = sp.Integer(2)
    else:
        contact = wave.as_base_exp()[1] if not wave.as_base_exp()[1].is_odd or wave.has(sp.Abs) else sp.Integer(2)
    if contact is None:
        raise Open
    rest = {m: c for m, c in lead.rest.items() if not c.has(x) or sp.cancel(c / lead.coefficient).has(x)}
    width = Series(lead.monomial.logarithm()).scale(-1 / contact)
    peaks = _lead(total([Series(rest, excess.errors), width]), expansion)
    if any(c.has(x) and order(m, ONE, expansion.judge) > 0 for m, c in rest.items()):
        raise Open
    return case.sign(peaks.coefficient) < 0
