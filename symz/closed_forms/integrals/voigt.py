"""A Gaussian over a positive quadratic, on the line: Voigt's profile."""

from __future__ import annotations

import sympy as sp

from symz.algebra.rational import factored
from symz.algebra.terms import coefficients, exp_of
from symz.closed_forms.rules import Priority, rule
from symz.closed_forms.site import Found, Site, Span
from symz.core.construct import exp, sqrt


@rule(Priority.SPECIAL, over=Span.LINE, exponent=[2, 1], factors=1)
def voigt(site: Site) -> Found | None:
    form = site.form
    if form.rate(2) == 0 or list(form.factors.values()) != [-1] or form.degree not in (0, 1):
        return None
    [base], a, b = form.factors, form.rate(2), form.rate(1)
    quadratic = coefficients(base, site.x, 2) or []
    if len(quadratic) != 3 or (b, quadratic[1]) == (0, 0) or site.sign(a) <= 0 or site.vanishes(quadratic[2]):
        return None
    middle = factored(-quadratic[1] / (2 * quadratic[2]))
    if site.sign(depth := factored(quadratic[0] / quadratic[2] - middle**2)) <= 0:
        return None
    width = site.context.apply(sqrt(depth))
    z = sqrt(a) * (width - sp.I * factored(middle + b / (2 * a)))
    profile = sp.re((middle + sp.I * width) ** form.degree * exp(z**2) * sp.erfc(z), evaluate=False)
    value = form.scale * exp_of(factored(form.offset + b**2 / (4 * a))) * sp.pi / (width * quadratic[2]) * profile
    return site.found("voigt", "A Gaussian against Cauchy's kernel is the error function at a complex point.", value)
