"""A rational weight with numeric coefficients whose denominator does not split: a sum over its complex roots."""

from __future__ import annotations

import sympy as sp
from sympy import S, oo

from symz.algebra.terms import coefficients
from symz.closed_forms.rules import Priority, rule
from symz.closed_forms.site import Found, Site
from symz.core.construct import mul, replaced

LARGEST_DEGREE = 12


@rule(Priority.GENERAL, exponent=[])
def sum_over_roots(site: Site) -> Found | None:
    form, x, (low, high) = site.form, site.x, site.ends
    lists = [coefficients(base, x, LARGEST_DEGREE) for base in form.powers]
    if not all(c and all(value.is_Rational for value in c) for c in lists):
        return None
    if not all(power.is_Integer and -1 <= power <= LARGEST_DEGREE for power in form.powers.values()):
        return None
    top, bottom = (sp.Poly(part, x) for part in sp.fraction(mul(*(b**p for b, p in form.powers.items()))))
    is_bounded = not (low.is_infinite or high.is_infinite)
    if bottom.degree() - top.degree() < 2 - is_bounded or not bottom.is_sqf or bottom.degree() > LARGEST_DEGREE:
        return None
    start, stop = (end if end.is_Rational else None for end in site.ends)
    if low == -oo or bottom.count_roots(start, stop):
        return None
    root = sp.Symbol("rho")
    kernel = (S.Zero if high is oo else sp.log(high - root)) - sp.log(low - root)
    residue = replaced((top * bottom.diff().invert(bottom)).rem(bottom).as_expr(), {x: root})
    value = sp.RootSum(replaced(bottom.as_expr(), {x: root}), sp.Lambda(root, residue * kernel), root)
    says = "Split into partial fractions over the complex roots of {denominator}."
    return site.found("roots", says, form.constant * sp.re(value, evaluate=False), denominator=bottom.as_expr())
