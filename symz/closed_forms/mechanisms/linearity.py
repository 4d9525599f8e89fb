"""The total of a sum is the sum of the totals."""

from __future__ import annotations

from dataclasses import replace

import sympy as sp
from sympy import S

from symz.algebra.rational import fraction
from symz.algebra.terms import (
    Terms,
    by_dependence,
    coefficients,
    depends,
    divisors,
    is_natural,
    is_scaled_sum,
    join,
    terms,
)
from symz.closed_forms.reading.harmonics import Wave, waves
from symz.closed_forms.reading.one_exponential import exponentials
from symz.closed_forms.reading.partial_fractions import partial_fractions, value_at
from symz.closed_forms.rules import Priority, rule
from symz.closed_forms.site import Found, Site, Span
from symz.core.construct import add, mul, power_of
from symz.weight import Form

MOST_PARTS = 40
SAYS = "Multiply out, and take each term by itself."


@rule(Priority.PIECES, sums=True, integrals=True, quick=True, having=(sp.Add,))
def mixture(site: Site) -> Found | None:
    """A sum of terms that keep one sign: it is finite exactly when each is."""
    if not is_scaled_sum(site.expr, site.x):
        return None
    constant, rest = by_dependence(site.expr, site.x)
    if site.form.polynomial() or not all(_is_nonnegative(site, term) for term in rest.args):
        return None
    parts = [site.to("terms", mul(constant, term)) for term in rest.args]
    return site.split("terms", "No term is negative, so take each by itself.", parts, disjoint=True)


@rule(Priority.SUBSTITUTE, over=Span.LINE, having=(sp.cosh,))
def hyperbolic_numerator(site: Site) -> Found | None:
    """On the line, cosh(a*x) with a rate of its own is a pair of tilts."""
    has_one = any(isinstance(base, sp.cosh) and is_natural(power) for base, power in site.form.factors.items())
    return multiply_out(site) if has_one and not exponentials(site.form) else None


@rule(Priority.SPECIAL, having=(sp.Add,))
def terms_as_typed(site: Site) -> Found | None:
    """A sum of fractions of different kinds, which the normal form has put over one denominator."""
    x, factors = site.x, sp.Mul.make_args(site.expr)
    sums = [factor for factor in factors if factor.is_Add and any(depends(d, x) for d in divisors(factor))]
    if len(sums) != 1 or sums[0].is_rational_function(x) or len(sums[0].args) > MOST_PARTS:
        return None
    kernel = mul(*(factor for factor in factors if factor is not sums[0]))
    if not all(_is_nonnegative(site, by_dependence(term, x)[1]) for term in sums[0].args):
        return None
    parts = [site.to("terms", mul(kernel, term), standing="signed") for term in sums[0].args]
    found = site.split("terms", SAYS, parts, disjoint=False)
    return found if found and site.knows(found.finite_if) else None


@rule(Priority.EXPAND)
def fractions_apart(site: Site) -> Found | None:
    """A rational factor with several poles, beside a factor of another kind."""
    form, x = site.form, site.x
    rational = {base: power for base, power in form.powers.items() if power.is_Integer and coefficients(base, x)}
    if "fractions" in site.trail or sum(len(coefficients(b, x) or []) - 1 for b, p in rational.items() if p < 0) < 2:
        return None
    rest = replace(form.without(*rational), degree=S.Zero if x in rational else form.degree)
    if not (rest.exponent or rest.factors or not rest.degree.is_Integer) or not (
        expansion := partial_fractions(site, rational)
    ):
        return None
    parts = [value_at(part.numerator, x) / value_at(part.factor, x) ** part.order for part in expansion.fractions]
    if expansion.polynomial != [0]:
        parts.append(value_at(expansion.polynomial, x))
    sites = [site.to("fractions", part * rest.expr, standing="signed") for part in parts]
    says = "Split the rational factor into partial fractions."
    return site.split("fractions", says, sites, disjoint=False) if len(parts) > 1 else None


@rule(Priority.EXPAND, sums=True, integrals=True, quick=True)
def multiply_out(site: Site) -> Found | None:
    parts = summands(site)
    if len(parts) < 2:
        return None
    signs = {site.sign_inside(part) for part in parts}
    disjoint = signs in ({1}, {-1})
    sites = [site.to("terms", part, standing=None if disjoint else "signed") for part in parts]
    return site.split("terms", SAYS, sites, disjoint)


def summands(site: Site) -> list[sp.Expr]:
    """The weight as a sum: whole powers of sums multiplied out, of cosh and sinh as exponentials, of waves as waves."""
    form, x = site.form, site.x
    whole = [base for base, power in form.factors.items() if is_natural(power)]
    sums = [base for base in whole if base.is_Add]
    # A factor that vanishes at an end is part of a beta kernel, unless nothing else can be multiplied out.
    inner = [base for base in sums if not any(not end.is_infinite and site.at(base, end) == 0 for end in site.ends)]
    hyperbolic = [base for base in whole if isinstance(base.as_coeff_Mul()[1], sp.cosh | sp.sinh)]
    circular = [base for base in whole if isinstance(base.as_coeff_Mul()[1], sp.sin | sp.cos)]
    for bases in (inner, sums, hyperbolic, circular):
        product = mul(*(base ** form.factors[base] for base in bases))
        if bases is circular:
            product = add(*(size * _unshifted(wave, x) for wave, size in (waves(product, x) or {}).items()))
        parts = terms(product.rewrite([sp.cosh, sp.sinh], sp.exp) if bases is hyperbolic else product, x, site.radial)
        if 1 < len(parts) <= MOST_PARTS:
            return _over(form.without(*bases), parts)
    return [site.expr]


def _over(kernel: Form, parts: Terms) -> list[sp.Expr]:
    """Each term times `kernel`. Terms of one kind stay together if their sum cancels its denominator."""
    x, summands = kernel.x, []
    poles = {base: power for base, power in kernel.factors.items() if base.is_Add and is_natural(-power)}
    for kind in dict.fromkeys(rest for _, rest in parts) if poles else ():
        alike = {term: value for term, value in parts.items() if term[1] == kind}
        quotient = fraction(mul(join(alike, x), *(power_of(base, power) for base, power in poles.items())))
        if len(alike) > 1 and not any(d.is_Add and depends(d, x) for d in divisors(quotient)):
            summands.append(mul(quotient, kernel.without(*poles).expr))
            parts = {term: value for term, value in parts.items() if term not in alike}
    return summands + [mul(value, power_of(x, degree), rest, kernel.expr) for (degree, rest), value in parts.items()]


def _unshifted(wave: Wave, x: sp.Symbol) -> sp.Expr:
    return sp.cos(wave.phase) * sp.cos(wave.frequency * x) - sp.sin(wave.phase) * sp.sin(wave.frequency * x)


def _is_nonnegative(site: Site, term: sp.Expr) -> bool:
    return -1 not in site.inside.signs(term)
