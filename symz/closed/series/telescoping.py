"""A term that is the difference of a function at neighbouring indices."""

from __future__ import annotations

import sympy as sp
from sympy import oo

from symz.closed.reading.limits import is_smooth, limit_at
from symz.closed.reading.terms import by_dependence
from symz.closed.rules import Stage, rule
from symz.closed.site import Found, Site
from symz.core.problem import Axis


@rule(Stage.ELEMENTARY, sums=True)
def telescoping(site: Site) -> Found | None:
    n, (low, high) = site.x, site.ends
    constant, term = by_dependence(site.weight, n)
    # Only for terms of one sign does a finite limit prove absolute convergence.
    if not term.is_Add or len(term.args) != 2 or low == -oo or (site.standing == "signed" and high == oo):
        return None
    for before, after in (term.args, term.args[::-1]):
        if sp.expand_mul(before.xreplace({n: n + 1}) + after) != 0:
            continue
        t = site.symbol()
        line, function = site.to("telescope", before.xreplace({n: t}), Axis(t, low, oo)), before.xreplace({n: t})
        last = (
            site.at(before, high + 1)
            if high != oo
            else limit_at(line, function, oo)
            if is_smooth(line, function)
            else None
        )
        if last is None or last.is_infinite or (first := site.at(before, low)).has(sp.nan, sp.zoo, oo, -oo):
            return None
        if any(
            site.vanishes(power.exp) or site.sign(power.exp) < 0 for power in first.atoms(sp.Pow) if power.base == 0
        ):
            return None
        says = "The sum telescopes: each term is the fall of {before} from one index to the next."
        return site.found("telescope", says, constant * (first - last), before=constant * before)
    return None
