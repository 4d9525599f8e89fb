"""u = exp(k*x), for a weight that is made of exponentials and hyperbolic functions of x."""

from __future__ import annotations

import sympy as sp
from sympy import S, oo

from symz.algebra.rational import factored, flat
from symz.algebra.terms import exp_of, linear, occurrences
from symz.closed_forms.reading.one_exponential import exponentials
from symz.closed_forms.rules import Priority, rule
from symz.closed_forms.site import Found, Site, Span
from symz.core.axes import Axis
from symz.core.construct import div, mul, replaced, sqrt


@rule(Priority.SUBSTITUTE, over=Span.HALF_LINE, having=(sp.cosh, sp.sinh, sp.sech, sp.tanh))
def half_of_hyperbolic(site: Site) -> Found | None:
    """On a half-line that starts at the centre of its hyperbolic functions: half the whole line, or u = cosh."""
    x = site.x
    functions = occurrences(site.expr, x, sp.cosh, sp.sinh, sp.sech, sp.tanh)
    if not functions or {"fold", "unfold"} & set(site.trail):
        return None
    t = site.symbol()
    if replaced(site.expr, {x: -t}) == replaced(site.expr, {x: t}):
        says = "The weight is even in {x}, so this is half of the integral over the whole line."
        if found := site.rewrite("unfold", says, replaced(site.expr, {x: t}) / 2, Axis(t, -oo, oo)):
            return found
    angle, u = functions[0].args[0], site.symbol("uvw", positive=True)
    if not (line := linear(angle, x)) or line[0] != 0 or site.sign(line[1]) <= 0:
        return None
    sinh = sqrt(u**2 - 1)
    images = {sp.cosh(angle): u, sp.sinh(angle): sinh, sp.sech(angle): 1 / u, sp.tanh(angle): sinh / u}
    weight = replaced(site.expr, images) / (line[1] * sinh)
    return None if weight.has(x) else site.substitute("cosh", sp.cosh(angle), weight, Axis(u, S.One, oo))


@rule(Priority.SUBSTITUTE)
def exponential(site: Site) -> Found | None:
    form, (low, high) = site.form, site.ends
    if form.degree != 0 or not (parts := exponentials(form)) or site.vanishes(parts.unit):
        return None
    multiples = [factored(div(slope, parts.unit)) for _, slope in parts.lines.values()]
    slope = parts.unit if sum(multiples) > 0 else -parts.unit
    is_algebraic = len(form.exponent) == (parts.tilt != 0)
    if is_algebraic and (low == -oo) != (high is oo):
        # A half-line is best sent to a bounded range.
        slope *= site.sign(slope) * (1 if low == -oo else -1)
    intercept, rate = next(iter(parts.lines.values()))
    shift, u = factored(div(mul(intercept, slope), rate)), site.symbol("uvwtyz", positive=True)
    if site.span is Span.LINE:
        axis = Axis(u, S.Zero, oo)
    else:
        ends = site.ends[:: site.sign(slope)]
        axis = Axis(
            u,
            *(
                far if end.is_infinite else exp_of(flat(slope * end + shift))
                for end, far in zip(ends, (S.Zero, oo), strict=True)
            ),
        )
    weight = div(mul(form.constant, parts.through(u, slope, shift)), mul(site.abs(slope), u))
    return site.substitute("exponential", lambda: exp_of(slope * site.x + shift), weight, axis)
