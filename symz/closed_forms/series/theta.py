"""A Gaussian on the integers: Jacobi's theta functions."""

from __future__ import annotations

import sympy as sp
from sympy import oo

from symz.algebra import positive
from symz.algebra.rational import factored
from symz.algebra.terms import exp_of
from symz.closed_forms.rules import Priority, rule
from symz.closed_forms.site import Found, Need, Site
from symz.closed_forms.values.special import is_short
from symz.core.construct import add
from symz.core.subexpressions import has
from symz.functions.catalog.hypergeometric_functions import jtheta


@rule(Priority.SPECIAL, sums=True, exponent=[2, 1])
def theta(site: Site) -> Found | None:
    form, (low, high) = site.form, site.ends
    if form.rate(2) == 0 or high is not oo or not (polynomial := form.polynomial()):
        return None
    if form.powers and low != -oo:
        return None
    a, b = form.rate(2), form.rate(1)
    twice_centre, nome = factored(-b / a), exp_of(-a)
    if form.powers:
        slopes = (
            jtheta(3, sp.I * b / 2, nome, k) if k else jtheta(3, sp.I * b / 2, nome) for k in range(len(polynomial))
        )
        parts = (
            c * (-sp.I / 2) ** k * slope
            for k, (c, slope) in enumerate(zip(polynomial, slopes, strict=True))
            if b != 0 or k % 2 == 0
        )
        whole = exp_of(form.offset) * add(*parts)
    elif twice_centre.is_Integer:
        height = exp_of(factored(form.offset + b**2 / (4 * a)))
        whole = height * jtheta(2 if twice_centre.is_odd else 3, 0, nome)
    elif low == -oo and not has(b, sp.I):
        whole = exp_of(form.offset) * jtheta(3, sp.I * b / 2, nome)
    else:
        return None
    if low != -oo:
        # The terms are even about the centre, so the half-line is half the line, apart from those between.
        overlap = twice_centre - 2 * low + 1
        if not is_short(abs(overlap)):
            return None
        first = low if overlap > 0 else twice_centre - low + 1
        between = (exp_of(form.offset - a * (first + k) ** 2 - b * (first + k)) for k in range(abs(overlap)))
        whole = (whole + sp.sign(overlap) * add(*between)) / 2
    if has(a, sp.log) and site.vanishes(nome):
        return None
    falls = positive(1 - nome) if has(a, sp.log) else positive(a)
    needs = [Need(falls, "The terms do not fall in both directions." if low == -oo or b == 0 else None)]
    return site.found(
        "theta",
        "A Gaussian on the integers sums to a theta function of nome {nome}.",
        form.scale * whole,
        needs,
        nome=nome,
    )
