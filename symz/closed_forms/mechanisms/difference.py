"""An integral between two points, as a difference of two integrals from 0 or to infinity."""

from __future__ import annotations

from sympy import S, oo

from symz.closed_forms.rules import Priority, rule
from symz.closed_forms.site import Found, Site, Span
from symz.core.axes import Axis


@rule(Priority.CONTINUE, over=Span.BOUNDED)
def difference(site: Site) -> Found | None:
    x, (low, high) = site.x, site.ends
    if low == 0 or not site.radial or {"difference", "shift"} & set(site.trail):
        return None
    weight = site.form.expr
    for longer, shorter in (((S.Zero, high), (S.Zero, low)), ((low, oo), (high, oo))):
        parts = [(weight, longer), (-weight, shorter)]
        sites = [site.to("difference", part, Axis(x, *ends), "signed") for part, ends in parts]
        if found := site.split("difference", "Write the integral as a difference of two.", sites, disjoint=False):
            return found
    return None
