"""The total of a sum is the sum of the totals."""

from __future__ import annotations

import sympy as sp

from symz.closed.rules import Stage, rule
from symz.closed.site import Found, Site
from symz.closed.terms import is_natural, terms

MOST_PARTS = 40
SAYS = "Multiply out, and take each term by itself."


@rule(Stage.PIECES, sums=True, integrals=True, quick=True)
def mixture(site: Site) -> Found | None:
    """A sum of terms that keep one sign: it is finite exactly when each is."""
    constant, rest = site.weight.as_independent(site.x, as_Add=False)
    if not rest.is_Add or site.form.polynomial() or not all(_is_nonnegative(site, term) for term in rest.args):
        return None
    parts = [site.to("terms", constant * term) for term in rest.args]
    return site.split("terms", "No term is negative, so take each by itself.", parts, disjoint=True)


@rule(Stage.EXPAND, sums=True, integrals=True, quick=True)
def multiply_out(site: Site) -> Found | None:
    parts = summands(site)
    if len(parts) < 2:
        return None
    signs = {site.sign_inside(part) for part in parts}
    disjoint = signs in ({1}, {-1})
    sites = [site.to("terms", part, standing=None if disjoint else "signed") for part in parts]
    return site.split("terms", SAYS, sites, disjoint)


def summands(site: Site) -> list[sp.Expr]:
    """The weight as a sum, after multiplying out its whole powers of sums; those that vanish at an end come last."""
    form, x = site.form, site.x
    sums = [base for base, power in form.factors.items() if base.is_Add and is_natural(power)]
    sums = [
        base for base in sums if not any(not end.is_infinite and site.at(base, end) == 0 for end in site.ends)
    ] or sums
    product = terms(sp.Mul(*(base ** form.factors[base] for base in sums)), x, site.radial)
    if not 1 < len(product) <= MOST_PARTS:
        return [site.weight]
    kernel = form.without(*sums).weight
    return [sp.Mul(value, x**degree, rest, kernel) for (degree, rest), value in product.items()]


def _is_nonnegative(site: Site, term: sp.Expr) -> bool:
    return -1 not in site.inside.signs(term)
