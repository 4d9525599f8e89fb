"""A monotone function less a shifted copy of itself, on the line: the area between them is the shift times the rise."""

from __future__ import annotations

import sympy as sp

from symz.algebra.derivatives import derivative
from symz.algebra.rational import factored
from symz.algebra.terms import by_dependence, depends, is_scaled_sum, linear, occurrences
from symz.closed_forms.reading.differentiable import is_smooth
from symz.closed_forms.rules import Priority, rule
from symz.closed_forms.site import Found, Site, Span
from symz.core.construct import replaced


@rule(Priority.ELEMENTARY, over=Span.LINE, having=(sp.Add,))
def shifted_copy(site: Site) -> Found | None:
    x = site.x
    if not is_scaled_sum(site.expr, x):
        return None
    constant, rest = by_dependence(site.expr, x)
    parts = [term for term in rest.args if depends(term, x)]
    if len(parts) != 2:
        return None
    lines = [linear(f.args[0], x) for part in parts for f in occurrences(part, x, sp.Function)[:1]]
    roots = [factored(-line[0] / line[1]) for line in lines if line]
    if len(roots) != 2:
        return None
    function, shift = parts[0], roots[1] - roots[0]
    if sp.expand(rest - function + replaced(function, {x: x - shift})) != 0 or not is_smooth(site, function):
        return None
    slope = site.read(derivative(function, x))
    if any(site.sign_inside(base) is None for base in slope.powers) or site.vanishes(slope.scale):
        return None
    low, high = (site.limit(function, end) for end in site.ends)
    if low is None or high is None or low.is_infinite or high.is_infinite:
        return None
    says = "The area between {function} and its copy moved by {shift} is that distance times the whole rise."
    return site.found("shifted-copy", says, constant * shift * (high - low), function=function, shift=shift)
