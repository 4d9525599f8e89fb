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
from functools import lru_cache, partial

import sympy as sp

from symz.algebra.cases import Case, Open
from symz.algebra.kinks import KINKS, STAIRS
from symz.asymptotics.approach import Approach
from symz.asymptotics.expansion import Expansion, deepening
from symz.asymptotics.oscillation import Mostly, Oscillates, Periodic, periodic
from symz.asymptotics.scale import LOG_T, ONE, UNIT, ZERO, Judge, Lead, Monomial, T, collect, iterated_log, order
from symz.asymptotics.series import Series, Shallow, total
from symz.core.subexpressions import atoms
from symz.existence.one import peaks, singular
from symz.existence.one.findings import Growth, LocalFinding
from symz.existence.one.germ import Germ, factors, read
from symz.existence.one.line import OpenInterval, as_linear
from symz.existence.one.zeros import SearchableInterval
from symz.weight import Weight


def examine(weight: Weight, approach: Approach, case: Case, discrete: bool = False) -> LocalFinding:
    """What the mass of `weight` is like at this end."""

    def work(expansion: Expansion) -> LocalFinding:
        known = weight if expansion.depth == 1 else weight.mapped(case.substituted)
        germ = case.remember((read, known, expansion.approach, expansion.depth), lambda: read(known, expansion))
        return _judged(germ, expansion, discrete)

    if approach.is_tail:
        approach = approach._replace(centre=_centre(weight, approach.variable))
    try:
        return deepening(approach, case, work)
    except Open:
        return LocalFinding(None, approach)


@lru_cache(maxsize=256)
def _centre(weight: Weight, x: sp.Symbol) -> sp.Expr:
    """exp((x - c)**p) has endlessly many large terms in its exponent, unless the tail is measured from c."""
    powers = [p for call in weight.atoms(sp.exp) for p in atoms(call.args[0], sp.Pow) if not p.exp.is_number]
    bases = (p.base.args[0] if isinstance(p.base, sp.Abs) else p.base for p in sp.ordered(powers))
    forms = (form for base in bases if (form := as_linear(base, x)) and form[0].is_nonzero)
    return next((-offset / slope for slope, offset in forms), ZERO)


def _examine_between(formula: sp.Expr, line: OpenInterval) -> Iterator[LocalFinding]:
    """The findings at both ends of an interval and at each pole inside it."""
    weight = Weight.of(formula)
    yield from (examine(weight, end, line.case) for end in (line.start, line.end))
    for point in singular.poles(formula, line):
        yield from (examine(weight, Approach(line.x, point, side), line.case) for side in (-1, 1))


def _judged(germ: Germ, expansion: Expansion, discrete: bool) -> LocalFinding:
    approach, x = expansion.approach, expansion.variable
    if (extreme := germ.extreme) is not None:
        return (
            LocalFinding(True, approach, "vanishes") if extreme is ZERO else LocalFinding(False, approach, "unbounded")
        )
    if germ.cycles and not _has_finite_periods(germ, expansion, discrete):
        return LocalFinding(False, approach, "recurring")
    depth = max([1, *(m.log_depth for m in [*germ.log.terms, *germ.log.errors])])
    critical = {iterated_log(k): UNIT for k in range(1, depth + 3)}
    if not approach.is_tail:
        critical[LOG_T] -= 2  # The Jacobian of x = point + 1/t.
    excess = total([germ.log, Series(critical)])
    lead = _lead(excess, expansion)
    if germ.peaked and (discrete or lead.coefficient.has(x)):
        raise Open
    if lead.coefficient.has(x):
        kind, alone = "crests", germ.is_calm and not discrete
        finite = peaks.exponent_decays(lead, excess.errors, expansion, alone)
        proved = finite or (germ.is_calm and _is_typical([lead.coefficient], expansion, discrete, nonzero=False))
    else:
        kind = "like" if germ.is_calm else "averaged" if germ.exact else "at most"
        finite = expansion.case.sign(lead.coefficient) < 0
        proved = finite or (germ.exact and _is_typical([*germ.cycles, *germ.crests], expansion, discrete))
    if not proved:
        raise Open
    if all(m.is_free_of_parameters for m in germ.log.terms):
        log = germ.log
    else:  # Terms may have cancelled because their exponents met.
        kept = collect([lead[:2], *lead.rest.items()])
        log = total([Series(kept, excess.errors), Series(critical).scale(-UNIT)])
    return LocalFinding(finite, approach, kind, _growth(germ, lead, log, expansion))


def _lead(excess: Series, expansion: Expansion) -> Lead:
    try:
        lead = excess.lead(expansion.judge, signed=True)
    except Oscillates:
        lead = excess.lead(Mostly(expansion.variable, expansion.case))
    if lead is None or order(lead.monomial, ONE, expansion.judge) <= 0:
        raise Open
    return lead


def _growth(germ: Germ, lead: Lead, log: Series, expansion: Expansion) -> Growth:
    """The part of log(weight) that a person needs to see."""
    case, judge = expansion.case, expansion.judge
    if order(lead.monomial, LOG_T, judge) > 0:
        return Growth(((lead.monomial, case.substituted(lead.coefficient)),), steep=True)
    sharp = case.evidently(lambda: log.has_small_error(judge))
    if not sharp and expansion.depth == 1 and germ.is_calm:
        raise Shallow

    def shows(m: Monomial, c: sp.Expr) -> bool:
        # A power keeps its general exponent on a boundary, so that one sentence serves both.
        return m.is_iterated_log or not case.evidently(lambda: order(m, ONE, judge) <= 0 or judge.is_zero(c))

    level = [c for m, c in log.terms.items() if case.evidently(partial(_is_constant, m, judge))]
    scale = (*germ.constants, (sp.E, sp.Add(*level)))
    plain = sharp and germ.is_calm and not any(part.has(expansion.variable) for pair in scale for part in pair)
    return Growth(tuple(term for term in log.terms.items() if shows(*term)), scale=scale if plain else None)


def _is_constant(m: Monomial, judge: Judge) -> bool:
    return order(m, ONE, judge) == 0


def _has_finite_periods(germ: Germ, expansion: Expansion, discrete: bool) -> bool:
    """Whether the periodic factors have a finite integral over a period; False only if that proves divergence."""
    x, case = expansion.variable, expansion.case

    def are_bounded() -> bool:
        return all((cycle := periodic(factor, x)) and _is_bounded(cycle, case) for factor in germ.cycles)

    if case.evidently(are_bounded):
        return True
    joint = None if discrete else periodic(sp.Mul(*germ.cycles), x)
    if is_integrable(joint, case) if joint else are_bounded():
        return True
    if joint is None or germ.crests or not germ.exact:
        raise Open
    return False


def _is_bounded(cycle: Periodic, case: Case) -> bool:
    return not [*singular.poles(cycle.profile, SearchableInterval(cycle.angle, -cycle.period / 4, cycle.period, case))]


def is_integrable(cycle: Periodic, case: Case) -> bool:
    verdicts = set()
    for finding in _examine_between(cycle.profile, SearchableInterval(cycle.angle, ZERO, cycle.period, case)):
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
        bases = sp.Tuple(*(base for base, _ in factors(Weight.of(cycle.profile), cycle.angle)))
        if not joint and bases.has(*KINKS, *STAIRS):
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
