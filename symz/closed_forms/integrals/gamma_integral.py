"""A power times the exponential of a power: Euler's gamma integral, complete and incomplete."""

from __future__ import annotations

import sympy as sp
from sympy import oo

from symz.algebra import positive
from symz.algebra.rational import factored
from symz.algebra.sizes import raised
from symz.algebra.terms import is_natural
from symz.closed_forms.rules import Priority, rule
from symz.closed_forms.site import Found, Need, Site, Span
from symz.closed_forms.values.hypergeometric import hypergeometric
from symz.closed_forms.values.special import upper_gamma
from symz.core.construct import add, call, div, exp, mul, neg, node

PILES_UP = "Too much mass piles up at {x} = {low}."
NO_DECAY = "The exponential factor does not decay, and no power is integrable at both ends."


@rule(Priority.KERNEL, quick=True, over=Span.HALF_LINE, factors=0)
def gamma(site: Site) -> Found | None:
    form = site.form
    powers = form.by_degree
    if not powers or len(powers) > 1:
        return None
    [(degree, slope)] = powers.items()
    shape, rate = factored(div(add(form.degree, 1), degree)), neg(slope)
    sign = site.context.sign(degree)
    integrable = positive(mul(add(form.degree, 1), sign or degree))
    return site.found(
        "gamma",
        "Substituting {t} = {new} leaves Euler's integral for {gamma}.",
        div(mul(form.constant, call(sp.gamma, shape)), mul(site.abs(degree), raised(rate, shape))),
        [
            Need(integrable, PILES_UP if sign == 1 else "The power of {x} is not integrable where nothing damps it."),
            Need(positive(rate), NO_DECAY),
        ],
        t=site.symbol,
        new=lambda: rate * site.x**degree,
        gamma=node(sp.gamma, shape),
        low=0,
    )


@rule(Priority.ELEMENTARY, quick=True, exponent=[1], factors=0)
def incomplete_gamma(site: Site) -> Found | None:
    form, (low, high) = site.form, site.ends
    if not form.exponent or not site.radial or is_natural(form.degree):
        return None
    shape, rate = add(form.degree, 1), form.rate(1)
    says = "This is an incomplete gamma integral of shape {shape} and rate {rate}."

    def head(end: sp.Expr) -> sp.Expr:
        return end**shape / shape * hypergeometric(site, [shape], [shape + 1], -rate * end)

    needs = []
    if site.vanishes(low):
        value, needs = head(high), [Need(positive(shape), PILES_UP)]
    elif high is oo:
        if site.sign(rate) < 0:
            return site.diverges("gamma", "The weight grows exponentially.")
        value = upper_gamma(shape, rate, low)
    elif site.knows(positive(shape)) and not site.knows(positive(rate)):
        value = head(high) - head(low)
    elif site.sign(rate) > 0:
        value = upper_gamma(shape, rate, low) - upper_gamma(shape, rate, high)
    elif shape.is_Integer:
        value = _growing(int(-shape), -rate, high) - _growing(int(-shape), -rate, low)
    else:
        # Both ends lie on the same side of the cut of E_n, so the imaginary parts cancel.
        ends = (end**shape * sp.expint(1 - shape, rate * end) for end in (low, high))
        value = sp.re(next(ends) - next(ends), evaluate=False)
    return site.found("incomplete-gamma", says, mul(form.constant, value), needs, shape=shape, rate=rate, low=low)


def _growing(n: int, growth: sp.Expr, x: sp.Expr) -> sp.Expr:
    """An antiderivative of exp(growth*x)/x**(n + 1), by parts."""
    if n == 0:
        return sp.Ei(growth * x)
    return (growth * _growing(n - 1, growth, x) - exp(growth * x) / x**n) / n
