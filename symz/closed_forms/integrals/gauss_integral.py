"""A polynomial times the exponential of a quadratic, on any range.

With E the exponent, each polynomial is P = Q' + E'Q + c for one polynomial Q and one constant c. So the integral of
P exp(E) is Q exp(E) at the ends plus c times a Gaussian integral.
"""

from __future__ import annotations

from dataclasses import replace

import sympy as sp
from sympy import oo

from symz.algebra import nonnegative, nonpositive, positive
from symz.algebra.rational import factored
from symz.algebra.terms import exp_of, join
from symz.closed_forms.rules import Stage, rule
from symz.closed_forms.site import Found, Need, Site


@rule(Stage.KERNEL, quick=True)
def gaussian(site: Site) -> Found | None:
    form, x = site.form, site.x
    rates = form.rates(2, 1)
    if not rates or rates[0] == 0 or (polynomial := form.polynomial()) is None:
        return None
    a, b = factored(rates[0]), rates[1]
    is_whole = site.ends == (-oo, oo)
    if not is_whole and site.sign(a) < 0 and any(end.is_infinite for end in site.ends):
        return site.diverges("gaussian", "The exponent grows like {x} squared.")
    centre, peak = factored(-b / (2 * a)), factored(form.offset + b**2 / (4 * a))
    boundary, multiple = _reduce(polynomial, a, b, x)
    antiderivative = boundary * sp.exp(form.offset + join(form.exponent, x)) if boundary != 0 else boundary
    ends = [
        side * site.at(antiderivative, end) for side, end in zip((-1, 1), site.ends, strict=True) if not end.is_infinite
    ]
    value = form.scale * sp.Add(multiple * exp_of(peak) * _area(site, a, centre), *ends)
    says = "Substituting {t} = {scaled} leaves the integral of {bell}, whose total over the line is {root}"
    says += "." if is_whole else "; the error function gives the share that lies in the range."
    says += " Integration by parts lowers the polynomial to a constant." if len(polynomial) > 1 else ""
    decays = Need(positive(a), "The exponent does not fall in both tails, so the weight does not decay.")
    square = -a * (x - centre) ** 2
    if not is_whole and site.sign(a) < 0:
        says = "The exponent {exponent} curves upward, so the antiderivative is the imaginary error function."
    taken = {symbol.name for symbol in site.weight.free_symbols}
    t = sp.Symbol(next((name for name in "tuvw" if name not in taken), "t'"))
    names = {"t": t, "scaled": sp.sqrt(a) * (x - centre), "bell": sp.exp(-(t**2)), "root": sp.sqrt(sp.pi)}
    found = site.found("gaussian", says, value, [decays] * is_whole, exponent=square, **names)
    if b == 0 or found.finite_if is sp.false:
        return found
    after = site.axis.total(replace(form, exponent={}, offset=peak + square).weight)
    return found.after(
        site.step("square", "Complete the square in {x}, about {centre}.", after, found.finite_if, centre=centre)
    )


def _reduce(polynomial: list[sp.Expr], a: sp.Expr, b: sp.Expr, x: sp.Symbol) -> tuple[sp.Expr, sp.Expr]:
    """Q and c, for the exponent -a*x**2 - b*x."""
    left, parts = list(polynomial), []
    for k in range(len(left) - 1, 0, -1):
        q = sp.expand_mul(-left[k] / (2 * a), deep=False)
        parts.append(q * x ** (k - 1))
        left[k - 1] += sp.expand_mul(b * q, deep=False)
        left[k - 2] -= (k - 1) * q
    return sp.Add(*parts), factored(left[0])


def _area(site: Site, a: sp.Expr, centre: sp.Expr) -> sp.Expr:
    """The integral of exp(-a*(x - centre)**2) over the range."""
    if site.ends == (-oo, oo):
        return sp.sqrt(sp.pi / a)
    steepness = site.abs(a)
    half = sp.sqrt(sp.pi / steepness) / 2
    low, high = (end if end.is_infinite else factored(sp.sqrt(steepness) * (end - centre)) for end in site.ends)
    if site.sign(a) < 0:
        return half * (sp.erfi(high) - sp.erfi(low))
    if low == -oo:
        return half * sp.erfc(-high)
    if high != oo and site.knows(nonpositive(site.axis.low - centre), nonnegative(site.axis.high - centre)):
        return half * (sp.erf(high) - sp.erf(low))
    # Far out in a tail, a difference of erfc keeps the digits that a difference of erf would lose.
    return half * (sp.erfc(low) - sp.erfc(high))
