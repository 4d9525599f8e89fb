"""A term that is the difference of a function at neighbouring indices."""

from __future__ import annotations

import sympy as sp
from sympy import oo
from sympy.concrete.gosper import gosper_term

from symz.algebra import positive
from symz.algebra.terms import by_dependence, divisors, is_scaled_sum
from symz.closed_forms.reading.differentiable import is_smooth
from symz.closed_forms.reading.term_ratio import read_term
from symz.closed_forms.rules import Priority, rule
from symz.closed_forms.site import Found, Site, Span
from symz.closed_forms.values.special import is_large
from symz.core.axes import Axis
from symz.core.construct import replaced
from symz.core.subexpressions import atoms, has, size


@rule(Priority.ELEMENTARY, sums=True, over=Span.BOUNDED, having=(sp.factorial, sp.binomial))
def gosper(site: Site) -> Found | None:
    """A partial sum of factorials with no parameter, where Gosper's algorithm finds that it telescopes."""
    n, (low, high) = site.x, site.ends
    constant, term = by_dependence(site.expr, n)
    if term.free_symbols != {n} or size(term) > 30 or any(map(is_large, atoms(term, sp.Rational))):
        return None
    if not has(term, sp.factorial, sp.binomial) or (read := read_term(site)) is None:
        return None
    if any(slope < 0 or not site.knows(positive(argument)) for argument, slope, _ in read.arguments(low)):
        return None
    if (multiple := gosper_term(term, n)) is None or any(not site.sign_inside(d) for d in divisors(multiple)):
        return None
    before = multiple * term
    says = "The sum telescopes: each term is the rise of {before} from one index to the next (Gosper)."
    value = site.at(before, high) + site.at(term, high) - site.at(before, low)
    return site.found("telescope", says, constant * value, before=constant * before)


@rule(Priority.ELEMENTARY, sums=True, over=Span.BOUNDED_BELOW, having=(sp.Add,))
def telescoping(site: Site) -> Found | None:
    n, (low, high) = site.x, site.ends
    if not is_scaled_sum(site.expr, n):
        return None
    constant, term = by_dependence(site.expr, n)
    # Only for terms of one sign does a finite limit prove absolute convergence.
    if len(term.args) != 2 or (site.standing == "signed" and high is oo):
        return None
    for before, after in (term.args, term.args[::-1]):
        if sp.expand_mul(replaced(before, {n: n + 1}) + after) != 0:
            continue
        t = site.symbol()
        line, function = site.to("telescope", replaced(before, {n: t}), Axis(t, low, oo)), replaced(before, {n: t})
        last = (
            site.at(before, high + 1)
            if high is not oo
            else line.limit(function, oo)
            if is_smooth(line, function)
            else None
        )
        if last is None or last.is_infinite or has(first := site.at(before, low), sp.nan, sp.zoo, oo, -oo):
            return None
        if any(
            site.vanishes(power.exp) or site.sign(power.exp) < 0 for power in atoms(first, sp.Pow) if power.base == 0
        ):
            return None
        says = "The sum telescopes: each term is the fall of {before} from one index to the next."
        return site.found("telescope", says, constant * (first - last), before=constant * before)
    return None
