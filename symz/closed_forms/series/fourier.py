"""A wave over a whole power of the index: the Fourier series of the Bernoulli polynomials."""

from __future__ import annotations

import sympy as sp
from sympy import oo

from symz.closed_forms.reading.harmonics import WAVES, waves
from symz.closed_forms.rules import Priority, rule
from symz.closed_forms.site import Found, Site
from symz.core.construct import add, mul


@rule(Priority.SPECIAL, sums=True, having=WAVES, exponent=[])
def bernoulli_series(site: Site) -> Found | None:
    form, order = site.form, -site.form.degree
    if site.ends != (1, oo) or not form.factors or not (order.is_Integer and order > 1):
        return None
    spectrum = waves(mul(*(base**power for base, power in form.factors.items())), site.x)
    if spectrum is None or not all((phase / sp.pi + order / 2).is_Integer for _, phase in spectrum):
        return None
    parts = (
        size * sp.cos(phase + order * sp.pi / 2) * sp.bernoulli(order, sp.frac(frequency / (2 * sp.pi)))
        for (frequency, phase), size in spectrum.items()
    )
    value = -form.constant * (2 * sp.pi) ** order / (2 * sp.factorial(order)) * add(*parts)
    return site.found("bernoulli", "This is the Fourier series of a Bernoulli polynomial.", value)
