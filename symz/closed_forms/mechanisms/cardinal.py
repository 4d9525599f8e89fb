"""sinc(u) is sin(u)/u except where u = 0, which for u = c x + d with c != 0 is one point and has no mass."""

from __future__ import annotations

import sympy as sp

from symz.algebra.derivatives import derivative
from symz.closed_forms.rules import Priority, rule
from symz.closed_forms.site import Found, Site
from symz.core.construct import replaced
from symz.core.subexpressions import atoms


@rule(Priority.UNMASK, having=(sp.sinc,))
def cardinal_sine(site: Site) -> Found | None:
    x, quotients = site.axis.variable, {}
    for node in atoms(site.expr, sp.sinc):
        (u,) = node.args
        if not (slope := derivative(u, x)).has(x) and 0 not in site.context.signs(slope):
            quotients[node] = sp.sin(u) / u
    return site.rewrite("sinc", "Write sinc as a quotient.", replaced(site.expr, quotients)) if quotients else None
