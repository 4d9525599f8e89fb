"""Exponentials of two powers of x, and the mixtures built on them: Bessel and parabolic cylinder functions."""

from __future__ import annotations

import sympy as sp
from sympy import S, oo

from symz.algebra import negative, positive
from symz.algebra.rational import factored, flat
from symz.algebra.terms import coefficients, depends, exp_of, is_natural, linear
from symz.closed_forms.rules import Priority, rule
from symz.closed_forms.site import Found, Need, Site, Span
from symz.closed_forms.values.hypergeometric import hypergeometric
from symz.closed_forms.values.special import bessel_k
from symz.core.construct import add, div, exp, mul, power_of, sqrt
from symz.core.logic import all_of
from symz.functions.catalog.hypergeometric_functions import pcfd

GROWS = "The exponential factor grows without bound."


@rule(Priority.SPECIAL, quick=True, exponent=[1, -1], factors=0)
def generalised_inverse_gaussian(site: Site) -> Found | None:
    """x**(s - 1) exp(-a*x - b/x) on the half-line, and on any range if s is 1/2 or -1/2."""
    form = site.form
    a, b, shape = form.rate(1), form.rate(-1), add(form.degree, 1)
    is_whole = site.span is Span.HALF_LINE
    if len(form.exponent) < 2 or not site.radial or not (is_whole or (shape - S.Half).is_Integer):
        return None
    if site.sign(a) < 0 or site.sign(b) < 0:
        return site.diverges("bessel-k", GROWS) if is_whole else None
    if is_whole:
        value = mul(2, power_of(factored(div(b, a)), div(shape, 2)), bessel_k(shape, mul(2, _root(site, mul(a, b)))))
        says = "Substituting {x} = {scale} leaves the integral that defines the Bessel function K of order {order}."
        names = {"scale": lambda: sqrt(b / a) * exp(site.symbol()), "order": shape}
        return site.found("bessel-k", says, mul(form.constant, value), **names)
    if abs(shape) > 4:
        return None
    low, high = (_inverse_gaussian_tail(site, shape, a, b, end) for end in site.ends)
    says = "In the variables {plus} and {minus} this is a sum of two Gaussian integrals."
    plus, minus = (sqrt(a * site.x) + side * sqrt(b / site.x) for side in (1, -1))
    return site.found("inverse-gaussian", says, form.constant * (low - high), plus=plus, minus=minus)


def _inverse_gaussian_tail(site: Site, shape: sp.Expr, a: sp.Expr, b: sp.Expr, start: sp.Expr) -> sp.Expr:
    """The integral beyond `start`, for half-whole `shape`: two error functions, then a recurrence by parts."""
    if start is oo:
        return S.Zero
    root = _root(site, a * b)
    if site.vanishes(start):
        return 2 * (b / a) ** (shape / 2) * bessel_k(shape, 2 * root)
    if abs(shape) == S.Half:
        u, v = sqrt(a * start), sqrt(b / start)
        pair = exp(-2 * root) * sp.erfc(u - v) + 2 * shape * exp(2 * root) * sp.erfc(u + v)
        return sqrt(sp.pi / (a if shape > 0 else b)) * pair / 2
    step = sp.sign(shape)
    near, far = (_inverse_gaussian_tail(site, shape - k * step, a, b, start) for k in (1, 2))
    edge = start ** (shape - step) * exp(-a * start - b / start)
    return (step * (edge + (shape - step) * near) + (b if step > 0 else a) * far) / (a if step > 0 else b)


def _root(site: Site, square: sp.Expr) -> sp.Expr:
    return site.context.apply(sqrt(factored(square)))


@rule(Priority.SPECIAL, over=Span.HALF_LINE, exponent=[2, 1], factors=0)
def parabolic_cylinder(site: Site) -> Found | None:
    """x**(s - 1) exp(-a*x**2 - b*x) on the half-line; at s = 1/2, the quartic oscillator."""
    form = site.form
    if len(form.exponent) < 2:
        return None
    a, b, shape = form.rate(2), form.rate(1), form.degree + 1
    if site.sign(a) < 0:
        return site.diverges("parabolic-cylinder", GROWS)
    z = factored(b**2 / (8 * a))
    if shape != S.Half:
        name = "the parabolic cylinder function D"
        value = sp.gamma(shape) * (2 * a) ** (-shape / 2) * pcfd(-shape, b / sqrt(2 * a))
    elif site.sign(b) > 0:
        name, value = "a Bessel function K of order 1/4", sqrt(b / a) * sp.besselk(S(1) / 4, z) / 2
    else:
        name = "a sum of two Bessel functions I of order 1/4 and -1/4"
        value = sp.pi * sqrt(-b / (8 * a)) * (sp.besseli(-S(1) / 4, z) + sp.besseli(S(1) / 4, z))
    needs = [Need(positive(shape), "Too much mass piles up at {x} = 0.")]
    return site.found("parabolic-cylinder", "This is {name}.", form.constant * exp(z) * value, needs, name=name)


@rule(Priority.KINKED, over=Span.LINE, having=(sp.Abs,), exponent=[2, 1])
def absolute_moment(site: Site) -> Found | None:
    """|x - m|**p times a Gaussian on the line: the two sides combine into one Kummer function."""
    form = site.form
    if len(form.powers) != 1 or form.rate(2) == 0:
        return None
    [(base, power)], a, b = form.powers.items(), form.rate(2), form.rate(1)
    line = linear(base.args[0], site.x) if isinstance(base, sp.Abs) else None
    if line is None or is_natural(power) or site.vanishes(line[1]) or site.sign(a) <= 0:
        return None
    distance, shape = factored(line[0] / line[1] - b / (2 * a)), (power + 1) / 2
    height = form.scale * exp_of(factored(form.offset + b**2 / (4 * a))) * site.abs(line[1]) ** power
    value = height * sp.gamma(shape) / a**shape * hypergeometric(site, [-power / 2], [S.Half], -a * distance**2)
    needs = [Need(positive(shape), "Too much mass piles up where {base} vanishes.")]
    says = "This is the absolute moment of order {power} of a Gaussian, about the zero of {base}."
    return site.found("absolute-moment", says, value, needs, base=base, power=power)


@rule(Priority.SPECIAL, over=Span.HALF_LINE, having=(sp.besselk,), exponent=[1], factors=1)
def damped_bessel_k(site: Site) -> Found | None:
    """x**(s - 1) exp(-a*x) K_v(b*x) on the half-line, also where the exponential grows."""
    form = site.form
    if list(form.factors.values()) != [1] or not form.exponent:
        return None
    [bessel], a, s = form.factors, form.rate(1), form.degree + 1
    line = (
        linear(bessel.argument, site.x)
        if isinstance(bessel, sp.besselk) and not depends(bessel.order, site.x)
        else None
    )
    if line is None or line[0] != 0 or site.sign(b := line[1]) <= 0:
        return None
    shapes = [flat(s + bessel.order), flat(s - bessel.order)]
    needs = [Need(all_of(*map(positive, shapes)), "Too much mass piles up at {x} = 0.")]
    if site.sign(a + b) < 0:
        return site.diverges("bessel-k", "The exponential factor grows faster than the Bessel function decays.")
    z = factored((1 - a / b) / 2) if site.sign(a + b) else S.One
    if z == 1:
        needs.append(Need(negative(s - S.Half), "The tail falls no faster than 1/{x}."))
    series = hypergeometric(site.assuming(*(need.condition for need in needs)), shapes, [s + S.Half], z)
    value = sqrt(sp.pi) * mul(*map(sp.gamma, shapes)) / ((2 * b) ** s * sp.gamma(s + S.Half)) * series
    return site.found("bessel-k", "This is the Laplace transform of a power times K.", form.constant * value, needs)


@rule(Priority.KINKED, over=Span.LINE, having=(sp.besselk,), exponent=[1])
def generalised_hyperbolic(site: Site) -> Found | None:
    """exp(b*x) r**v K_v(a*r) on the line, with r**2 = d**2 + (x - m)**2.

    K_v makes the weight a mixture of Gaussians over their variance; integrating x first leaves the kernel of the
    generalised inverse Gaussian.
    """
    form, x = site.form, site.x
    bessel = next((base for base, power in form.factors.items() if isinstance(base, sp.besselk) and power == 1), None)
    if bessel is None or depends(bessel.order, x):
        return None
    square = coefficients(bessel.argument**2, x, 2)
    rest = site.read(mul(*(base**power for base, power in form.without(bessel).powers.items())))
    if not square or len(square) != 3 or len(rest.powers) > 1:
        return None
    [(base, power)] = rest.powers.items() or [(bessel.argument**2, S.Zero)]
    base, power = (base**2, power / 2) if isinstance(base, sp.Abs) else (base, power)
    order, ratio = 2 * power, factored(base / add(*(c * x**k for k, c in enumerate(square))))
    centre, b = factored(-square[1] / (2 * square[2])), -form.rate(1)
    floor = factored(square[0] - square[2] * centre**2)
    if depends(ratio, x) or 0 not in (flat(order - bessel.order), flat(order + bessel.order)):
        return None
    if site.vanishes(square[2]) or site.sign(floor) < 0:
        return None
    shape, slack = order + S.Half, factored((square[2] - b**2) / square[2])
    front = form.constant * rest.constant * ratio**power * exp(b * centre) * sqrt(2 * sp.pi / square[2])
    says = "The Bessel function makes this a mixture of Gaussians; integrate over {x} first, then over the variance."
    if site.sign(slack) < 0:
        return site.diverges("hyperbolic", "The exponential factor grows faster than the Bessel function decays.")
    if site.sign(floor) == 0:
        needs = [Need(positive(shape), "Too much mass piles up at {x} = {centre}."), Need(positive(slack), GROWS)]
        return site.found("hyperbolic", says, front * sp.gamma(shape) * (2 / slack) ** shape / 2, needs, centre=centre)
    if site.sign(slack) == 0:
        needs = [Need(negative(shape), "The tail falls no faster than 1/{x}.")]
        return site.found("hyperbolic", says, front * sp.gamma(-shape) * (floor / 2) ** shape / 2, needs)
    value = front * (floor / slack) ** (shape / 2) * bessel_k(shape, _root(site, floor * slack))
    return site.found("hyperbolic", says, value)
