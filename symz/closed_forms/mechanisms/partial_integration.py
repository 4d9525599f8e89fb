"""Integration by parts, in the form that needs no limits: exchanging the order of a double integral.

If G is monotone and W(y) is the integral of w from one end up to y, the integral of G w is G at the other end times
the integral of w, less the integral of G' W.
"""

from __future__ import annotations

from dataclasses import replace

import sympy as sp
from sympy import S

from symz.algebra.derivatives import derivative
from symz.algebra.terms import depends, occurrences
from symz.closed_forms.reading.differentiable import is_smooth
from symz.closed_forms.rules import Priority, rule
from symz.closed_forms.site import Found, Site
from symz.closed_forms.tidy import tidy
from symz.core.axes import Axis
from symz.core.construct import replaced
from symz.core.subexpressions import atoms, has

SIMPLER_DERIVATIVE = (
    *(sp.erf, sp.erfc, sp.erfi, sp.uppergamma, sp.lowergamma, sp.expint),
    *(sp.log, sp.atan, sp.asin, sp.acos, sp.asinh, sp.acosh, sp.atanh),
)


@rule(Priority.DIFFERENTIATE)
def by_parts_first(site: Site) -> Found | None:
    """An exponential times an error function goes by parts before anything is multiplied out; so does a mean."""
    form = site.form
    is_mean = form.degree == 1 and any(rest != 1 for _, rest in form.exponent)
    return by_parts(site) if is_mean or (has(site.expr, sp.erf, sp.erfc) and form.rates(1)) else None


@rule(Priority.PARTS)
def by_parts(site: Site) -> Found | None:
    form, x = site.form, site.x
    if site.trail.count("parts") > 1:
        return None
    if (
        form.degree == 1
        and site.axis.low == 0
        and (form.exponent or has(site.expr, sp.Function))
        and "parts" not in site.trail
    ) and (found := _exchange(site, x, S.One, replace(form, degree=S.Zero).expr, -1, S.Zero)):
        return found
    for base, power in form.factors.items():
        functions = occurrences(base, x, *SIMPLER_DERIVATIVE)
        if len(functions) != 1 or not (power == 1 or (power == 2 and not form.exponent)) or not is_smooth(site, base):
            continue
        slope, rest = derivative(base**power, x), form.without(base).expr
        if derivative(base, x).has(functions[0]) or occurrences(rest, x, *SIMPLER_DERIVATIVE):
            continue
        limits = [(side, site.limit(base, end)) for side, end in zip((-1, 1), site.ends, strict=True)]
        usable = [(side, limit**power) for side, limit in limits if limit is not None and not limit.is_infinite]
        for side, limit in sorted(usable, key=lambda pair: pair[1] != 0):
            if found := _exchange(site, base**power, slope, rest, side, limit):
                return found
    return None


def _exchange(site: Site, factor: sp.Expr, slope: sp.Expr, rest: sp.Expr, side: int, limit: sp.Expr) -> Found | None:
    """`limit` is the factor's value at the upper end if `side` is 1, and at the lower end if it is -1."""
    x, (low, high) = site.x, site.ends
    t = site.symbol()
    axis = Axis(t, low, x) if side > 0 else Axis(t, x, high)
    inner = replace(site.to("parts", replaced(rest, {x: t}), axis, "signed"), context=site.inside).solve()
    if inner is None or any(depends(when, x) for piece in atoms(inner.value, sp.Piecewise) for _, when in piece.args):
        return None
    exists = site.inside.reduce(inner.finite_if)
    if depends(exists, x) or not site.context.possible(exists) or not site.holds(exists):
        return None
    mass = site.context.apply(tidy(inner.value, site.inside))
    for piece in atoms(mass, sp.Piecewise):
        mass = replaced(mass, {piece: next(value for value, when in piece.args if site.holds(when))})
    if (
        occurrences(mass, x, sp.hyper, sp.erf, sp.erfc, sp.expint, sp.uppergamma, sp.lowergamma)
        and "parts" in site.trail
    ):
        return None
    # Fubini's theorem needs the double integral to converge absolutely, which it does if w keeps one sign.
    is_steady = site.standing == "positive" and site.sign_inside(factor)
    if site.standing != "convergent" and not (
        is_steady or site.sign_inside(replace(site.read(rest), scale=S.One).expr)
    ):
        return None
    sites = [site.to("parts", limit * rest, standing="signed")] if limit != 0 else []
    sites.append(site.to("parts", -side * slope * mass, standing="signed"))
    says = "Integrate by parts: differentiate {factor}, and integrate the rest to {antiderivative}."
    return site.split("parts", says, sites, disjoint=False, factor=factor, antiderivative=side * mass)
