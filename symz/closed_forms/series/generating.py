"""Two generating functions that are not hypergeometric: Skellam's, and that of labelled trees."""

from __future__ import annotations

import sympy as sp
from sympy import S, oo

from symz.algebra import nonnegative, positive
from symz.algebra.rational import factored, flat
from symz.algebra.terms import depends, exp_of, linear
from symz.closed_forms.reading.term_ratio import ratio_of
from symz.closed_forms.rules import Priority, rule
from symz.closed_forms.site import Found, Need, Site, Span
from symz.core.construct import exp


@rule(Priority.KINKED, sums=True, over=Span.LINE, having=(sp.besseli,), exponent=[1])
def skellam(site: Site) -> Found | None:
    """The sum of t**n I_n(z) over the integers is exp(z*(t + 1/t)/2)."""
    form, n = site.form, site.x
    if len(form.powers) != 1:
        return None
    [(bessel, power)], t = form.powers.items(), ratio_of(form.rate(1))
    if power != 1 or not isinstance(bessel, sp.besseli) or bessel.order not in (n, -n, abs(n)):
        return None
    if depends(bessel.argument, n) or site.vanishes(t):
        return None
    value = form.scale * exp_of(form.offset + sp.expand_mul(bessel.argument * (t + 1 / t) / 2))
    return site.found("skellam", "This is the generating function of the Bessel functions I.", value)


@rule(Priority.SPECIAL, sums=True)
def trees(site: Site) -> Found | None:
    """With T = -W(-z), the sum of (n + a)**(n - 1) z**n/n! is exp(a*T)/a; with the power n, exp(a*T)/(1 - T)."""
    form, n, (low, high) = site.form, site.x, site.ends
    towers = [(rest, value) for (degree, rest), value in form.exponent.items() if degree == 1 and rest != 1]
    if high is not oo or not low.is_Integer or len(towers) != 1 or any(degree != 1 for degree, _ in form.exponent):
        return None
    [(logarithm, multiple)] = towers
    line = linear(logarithm.args[0], n) if isinstance(logarithm, sp.log) and multiple == 1 else None
    factorials = [
        base for base, power in form.powers.items() if isinstance(base, sp.factorial | sp.gamma) and power == -1
    ]
    if line is None or len(factorials) != 1 or site.sign(line[1]) <= 0:
        return None
    lag = factorials[0].args[0] - n - int(isinstance(factorials[0], sp.gamma))
    others = [(base, power) for base, power in form.powers.items() if base not in factorials] or [
        (logarithm.args[0], S.Zero)
    ]
    [(base, power)] = others if len(others) == 1 else [(n**2, S.Zero)]
    scale, a = factored(base / (n + line[0] / line[1])), factored(line[0] / line[1] - lag)
    if depends(scale, n) or not lag.is_Integer or low + lag not in (0, 1):
        return None
    extra, z = flat(power - lag), ratio_of(-form.exponent.get((S.One, S.One), S.Zero)) * line[1]
    tree = -sp.LambertW(-z)
    if a == 0 and low + lag == 1 and extra in (-2, -1, 0):
        total = [tree - tree**2 / 2, tree, tree / (1 - tree)][extra + 2]
    elif extra in (-1, 0) and site.sign(a) > 0:
        total = exp(a * tree) / (1 - tree if extra == 0 else a) - (low + lag) * a**extra
    else:
        return None
    if site.sign(z) <= 0:
        return None
    needs = [Need((positive if extra == 0 else nonnegative)(1 - sp.E * z), "The terms grow, or fall too slowly.")]
    says = "By Lagrange inversion this is a function of the tree function {tree}."
    return site.found("trees", says, form.constant * scale**power * z**-lag * total, needs, tree=tree)
