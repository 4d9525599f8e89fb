"""A Gaussian times an error function of a linear argument, on the line.

The mean of erf(c*X + d) under a Gaussian is the chance that one Gaussian variable exceeds another, so it is again an
error function. Two such factors through the centre give Sheppard's arcsine formula.
"""

from __future__ import annotations

import sympy as sp
from sympy import S

from symz.algebra.rational import factored
from symz.algebra.terms import exp_of, is_natural, linear, occurrences, terms
from symz.closed_forms.rules import Priority, rule
from symz.closed_forms.site import Found, Site, Span
from symz.core.construct import sqrt


@rule(Priority.SPECIAL, over=Span.LINE, exponent=[2, 1])
def probit(site: Site) -> Found | None:
    form, x = site.form, site.x
    if form.rate(2) == 0 or form.degree != 0 or not form.factors:
        return None
    if not all(is_natural(power) for power in form.factors.values()) or sum(form.factors.values()) > 2:
        return None
    factors = [_step_function(base, x) for base, power in form.factors.items() for _ in range(power)]
    steps = [factor for factor in factors if factor]
    a, b = form.rate(2), form.rate(1)
    if len(steps) < len(factors) or site.sign(a) <= 0:
        return None
    centre = factored(-b / (2 * a))
    places = [factored((line[0] + line[1] * centre) / sqrt(factored(1 + line[1] ** 2 / a))) for *_, line in steps]
    if len(steps) == 1:
        [(level, rise, _)], [place] = steps, places
        mean = level * sp.erfc(-place * rise / level) if level in (rise, -rise) else level + rise * sp.erf(place)
    elif places == [0, 0]:
        (level, rise, (_, c)), (other_level, other_rise, (_, d)) = steps
        correlation = c * d / sqrt(factored((a + c**2) * (a + d**2)))
        mean = level * other_level + rise * other_rise * 2 * sp.asin(correlation) / sp.pi
    else:
        return None
    value = form.scale * exp_of(factored(form.offset + b**2 / (4 * a))) * sqrt(sp.pi / a) * mean
    says = "The error function is a Gaussian probability, and a difference of Gaussian variables is Gaussian."
    return site.found("probit", says, value)


def _step_function(base: sp.Expr, x: sp.Symbol) -> tuple[sp.Expr, sp.Expr, tuple[sp.Expr, sp.Expr]] | None:
    """(level, rise, line) with base = level + rise*erf(line)."""
    functions = occurrences(base, x, sp.erf, sp.erfc)
    if len(functions) != 1 or not (line := linear(functions[0].args[0], x)):
        return None
    parts = dict(terms(base, x))
    size, level = parts.pop((S.Zero, functions[0]), S.Zero), parts.pop((S.Zero, S.One), S.Zero)
    if parts:
        return None
    return (level, size, line) if isinstance(functions[0], sp.erf) else (level + size, -size, line)
