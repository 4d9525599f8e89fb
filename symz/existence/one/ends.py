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
from functools import lru_cache
from typing import NamedTuple

import sympy as sp

from symz.existence.one import peaks, singular
from symz.existence.one.cases import Case, Open
from symz.existence.one.expansion import DEPTHS, SWITCHES, Approach, Expansion, deepening
from symz.existence.one.findings import Finding, Growth
from symz.existence.one.line import Line, as_linear
from symz.existence.one.scale import ONE, UNIT, ZERO, Lead, T, dominant, iterated_log, multiply, order
from symz.existence.one.series import NOTHING, Series, Shallow, total
from symz.existence.one.special import as_call
from symz.existence.one.waves import Mostly, Oscillates, Periodic, periodic

Powers = tuple[tuple[sp.Expr, sp.Expr], ...]

LOG_T = iterated_log(1)


class Reading(NamedTuple):
    """A weight as the product of `constants` to their powers, exp(`log`) and some waves.

    `cycles` are periodic factors, and `crests` the leading coefficients of other factors that oscillate. A weight
    that is `peaked` has been averaged over a period. If the reading is not `exact`, the weight is only at most this.
    """

    constants: Powers
    log: Series = NOTHING
    cycles: tuple[sp.Expr, ...] = ()
    crests: tuple[sp.Expr, ...] = ()
    peaked: bool = False
    exact: bool = True

    @property
    def is_calm(self) -> bool:
        return self.exact and not (self.cycles or self.crests or self.peaked)

    @property
    def extreme(self) -> sp.Expr | None:
        """0 or `zoo`, if that is what the weight is."""
        extremes = {value for value, _ in self.constants} & {ZERO, sp.zoo}
        if len(extremes) > 1 or (sp.zoo in extremes and not self.is_calm):
            raise Open
        return extremes.pop() if extremes else None


def examine(weight: sp.Expr, approach: Approach, case: Case, discrete: bool = False) -> Finding:
    """What the mass of `weight` is like at this end."""

    def work(expansion: Expansion) -> Finding:
        formula = weight if expansion.depth == 1 else case.substituted(weight)
        return _judged(read(formula, expansion), expansion, discrete)

    try:
        return deepening(
            approach._replace(centre=_centre(weight, approach.variable)) if approach.is_tail else approach, case, work
        )
    except Open:
        return Finding(None, approach)


@lru_cache(maxsize=256)
def _centre(weight: sp.Expr, x: sp.Symbol) -> sp.Expr:
    """exp((x - c)**p) has endlessly many large terms in its exponent, unless the tail is measured from c."""
    powers = [p for call in weight.atoms(sp.exp) for p in call.args[0].atoms(sp.Pow) if not p.exp.is_number]
    bases = (p.base.args[0] if isinstance(p.base, sp.Abs) else p.base for p in sp.ordered(powers))
    forms = (form for base in bases if (form := as_linear(base, x)) and form[0].is_nonzero)
    return next((-offset / slope for slope, offset in forms), ZERO)


def examine_between(weight: sp.Expr, line: Line) -> Iterator[Finding]:
    """The findings at both ends of an interval and at each pole inside it."""
    yield from (examine(weight, end, line.case) for end in (line.start, line.end))
    for point in singular.poles(weight, line):
        yield from (examine(weight, Approach(line.x, point, side), line.case) for side in (-1, 1))


@lru_cache(maxsize=256)
def factors(weight: sp.Expr, x: sp.Symbol) -> Powers:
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
    parts = []
    for base, power in _reflected(factors(weight, expansion.variable), expansion):
        parts.append(_read_factor(base, power, expansion))
        if isinstance(base, SWITCHES) and parts[-1].extreme is ZERO:
            return parts[-1]
    constants, logs, cycles, crests, peaked, exact = zip(*parts, strict=True)
    if any(peaked) and sum(not part.is_calm for part in parts) > 1:
        raise Open
    return Reading(sum(constants, ()), total(logs), sum(cycles, ()), sum(crests, ()), any(peaked), all(exact))


def _reflected(powers: Powers, expansion: Expansion) -> Iterator[tuple[sp.Expr, sp.Expr]]:
    """Far to the left the gamma function has a periodic factor, which has to be seen as one."""
    x, case = expansion.variable, expansion.case
    for base, power in powers:
        falls = isinstance(base, sp.gamma) and not x.is_integer and (linear := as_linear(base.args[0], x))
        if falls and expansion.approach.is_tail and case.is_positive(expansion.approach.side * linear[0]):
            yield from ((b, p * power) for b, p in factors(expansion.form(as_call(base, x)), x))
        else:
            yield base, power


def _read_factor(base: sp.Expr, power: sp.Expr, expansion: Expansion) -> Reading:
    try:
        factor, log = expansion.scaled(base)
    except Open as reason:
        if isinstance(reason, Shallow) and expansion.depth < DEPTHS[-1]:
            raise
        if not (sign := expansion.case.sign(power)):
            return Reading(())
        if isinstance(reason, Oscillates) and periodic(base, expansion.variable):
            return Reading((), cycles=(sp.Abs(base) ** power,))
        if sign < 0:
            return Reading((), peaks.averaged_power(base, power, expansion), peaked=True)
        bound = _envelope(base, expansion)
        return bound._replace(log=bound.log.scale(power))
    if factor in (ZERO, sp.zoo):
        return Reading(((factor ** expansion.case.sign(power), UNIT),))
    return Reading(((factor, power),), log.scale(power))


def _envelope(base: sp.Expr, expansion: Expansion) -> Reading:
    """An upper bound on a factor, with the coefficient by which the factor nearly attains it if that is known."""
    try:
        series = expansion.series(base)
    except Open:
        if not singular.is_bounded(base, expansion.variable, locally=not expansion.approach.is_tail):
            raise
        return Reading((), exact=False)
    judge = Mostly(expansion.variable, expansion.case)
    try:
        lead = series.lead(judge)
    except Shallow:
        if expansion.depth < DEPTHS[-1]:
            raise
        size = dominant(dict.fromkeys(series.sizes, UNIT), judge)
        return Reading((), Series(size.monomial.logarithm() if size else {}), exact=False)
    if lead is None:
        return Reading(((ZERO, UNIT),))
    return Reading((), Series(lead.monomial.logarithm()), crests=(lead.coefficient,))


def _judged(reading: Reading, expansion: Expansion, discrete: bool) -> Finding:
    approach, x = expansion.approach, expansion.variable
    if (extreme := reading.extreme) is not None:
        return Finding(True, approach, "vanishes") if extreme is ZERO else Finding(False, approach, "unbounded")
    if reading.cycles and not _has_finite_periods(reading, expansion, discrete):
        return Finding(False, approach, "recurring")
    depth = max([1, *(m.log_depth for m in [*reading.log.terms, *reading.log.errors])])
    critical = {iterated_log(k): UNIT for k in range(1, depth + 3)}
    if not approach.is_tail:
        critical[LOG_T] -= 2  # The Jacobian of x = point + 1/t.
    excess = total([reading.log, Series(critical)])
    lead = _lead(excess, expansion)
    if reading.peaked and (discrete or lead.coefficient.has(x)):
        raise Open
    if lead.coefficient.has(x):
        kind, alone = "crests", reading.is_calm and not discrete
        finite = peaks.exponent_decays(lead, excess.errors, expansion, alone)
        proved = finite or (reading.is_calm and _is_typical([lead.coefficient], expansion, discrete, nonzero=False))
    else:
        kind = "like" if reading.is_calm else "averaged" if reading.exact else "at most"
        finite = expansion.case.sign(lead.coefficient) < 0
        proved = finite or (reading.exact and _is_typical([*reading.cycles, *reading.crests], expansion, discrete))
    if not proved:
        raise Open
    log = [Series({lead.monomial: lead.coefficient}), Series(lead.rest, excess.errors), Series(critical).scale(-UNIT)]
    return Finding(finite, approach, kind, _growth(reading, lead, total(log), expansion))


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
    if not sharp and expansion.depth == 1 and reading.is_calm:
        raise Shallow
    terms = [(m, c) for m, c in log.terms.items() if not case.evidently(lambda m=m: order(m, ONE, judge) < 0)]  # type: ignore[misc]
    offset = sp.Add(*(c for m, c in terms if m == ONE))
    large = tuple((m, c) for m, c in terms if m != ONE and not case.evidently(lambda c=c: judge.is_zero(c)))  # type: ignore[misc]
    scale = sp.Tuple(*reading.constants, (sp.E, offset))
    plain = sharp and reading.is_calm and not scale.has(expansion.variable)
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
