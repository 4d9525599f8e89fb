"""A power of x times one or two functions whose Mellin transforms are ratios of gamma functions."""

from __future__ import annotations

import sympy as sp
from sympy import oo

from symz.algebra import positive
from symz.algebra.terms import join
from symz.closed_forms.mellin import meijer
from symz.closed_forms.mellin.transforms import Transform, recognise, window
from symz.closed_forms.rules import Priority, rule
from symz.closed_forms.site import Found, Need, Site, Span
from symz.core.construct import exp, mul

NEAR, FAR = "Too much mass piles up at {x} = 0.", "The tail falls no faster than 1/{x}."


@rule(Priority.TRANSFORM)
def mellin(site: Site) -> Found | None:
    return _transformed(site, any_meijer=False)


@rule(Priority.GENERAL, over=Span.HALF_LINE)
def meijer_function(site: Site) -> Found | None:
    return _transformed(site, any_meijer=True) if not site.small else None


def _transformed(site: Site, any_meijer: bool) -> Found | None:
    if (read := _read(site)) is None:
        return None
    transforms, needs = read
    s, sharp = site.form.degree + 1, all(transform.sharp for transform in transforms)
    for bounds, side, why in (("floors", 1, NEAR), ("ceilings", -1, FAR)):
        sums = [0]
        for transform in transforms:
            sums = [total + bound for total in sums for bound in getattr(transform, bounds)]
        needs += [Need(positive(side * (s - total)), why if sharp else None) for total in sums]
    if len(transforms) == 1:
        says = "This is a Mellin transform from the table, at {s}."
        return site.found("mellin", says, mul(site.form.constant, transforms[0].at(s)), needs, s=s)
    if all(transform.oscillates for transform in transforms):
        return None
    # The line must separate the two rows of poles of each transform.
    steady = [transform for transform in transforms if not transform.oscillates]
    strips = [positive(high - low) for t in steady for low in t.floors for high in t.ceilings]
    known = site.assuming(*(need.condition for need in needs))
    doubts = [Need(strip) for strip in strips if not known.knows(strip)]
    if doubts and any_meijer:  # SymPy refuses to build a G-function whose poles meet, even in an unused piece.
        return None
    needs += doubts
    known = known.assuming(*strips)
    if not known.context.possible() or (product := meijer.convolution(known, transforms[0], transforms[1], s)) is None:
        return None
    factor, barnes = product
    value = meijer.general(barnes) if any_meijer else meijer.named(known, barnes)
    says = (
        "By Parseval's formula for Mellin transforms this is a Barnes integral of gamma functions, with a known value."
    )
    return None if value is None else site.found("mellin", says, mul(site.form.constant, factor, value), needs)


def _read(site: Site) -> tuple[list[Transform], list[Need]] | None:
    form, x = site.form, site.x
    if not site.radial or not (site.axis.low == 0 or site.axis.high is oo):
        return None
    factors = {exp(join({term: value}, x)): sp.S.One for term, value in form.exponent.items()} | form.factors
    if not 0 < len(factors) <= 2:
        return None
    transforms, needs = [], []
    if site.span is not Span.HALF_LINE:
        if sum(not recognise(base, power, x) for base, power in factors.items()) > 1 or not (stop := window(site)):
            return None
        transform, base, power = stop
        factors.pop(base, None)
        transforms, needs = [transform], [Need(positive(power + 1), "Too much mass piles up where the range stops.")]
    pending = [recognise(base, power, x) for base, power in factors.items()]
    if not pending or not all(pending) or len(pending) + len(transforms) > 2:
        return None
    for resolve in pending:
        if not resolve or (resolved := resolve(site)) is None:
            return None
        transforms.append(resolved)
    return transforms, needs
