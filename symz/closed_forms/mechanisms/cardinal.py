"""sinc(u) is sin(u)/u except where u = 0, which for u = c x + d with c != 0 is one point and has no mass."""

from __future__ import annotations

import sympy as sp

from symz.closed_forms.rules import Stage, rule
from symz.closed_forms.site import Found, Site


@rule(Stage.UNMASK)
def cardinal_sine(site: Site) -> Found | None:
    x, quotients = site.axis.variable, {}
    for node in site.weight.atoms(sp.sinc):
        (u,) = node.args
        if not (slope := u.diff(x)).has(x) and 0 not in site.context.signs(slope):
            quotients[node] = sp.sin(u) / u
    return site.rewrite("sinc", "Write sinc as a quotient.", site.weight.xreplace(quotients)) if quotients else None
