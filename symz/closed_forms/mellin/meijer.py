"""Parseval's formula: the integral of x**(s - 1) f(x) g(x) is that of M_f(t) M_g(s - t) along a vertical line.

Gauss's multiplication formula gives every gamma function the slope 1 or -1 in t, and the line integral is then Meijer's
G-function. The small G-functions have better names (16.18, 13.4.17, 10.32.13, 15.6.7).
"""

from __future__ import annotations

from typing import NamedTuple

import sympy as sp
from sympy import S

from symz.algebra import positive
from symz.algebra.rational import factored, flat
from symz.algebra.terms import common_unit
from symz.closed_forms.mellin.transforms import Transform
from symz.closed_forms.site import Site
from symz.closed_forms.values.hypergeometric import hypergeometric
from symz.closed_forms.values.special import bessel_k, tricomi
from symz.core.construct import exp, mul, sqrt

MOST_GAMMAS = 6


class Barnes(NamedTuple):
    """A line integral, over 2*pi*i, of z**-t G(left + t) G(right - t)/(G(over_left + t) G(over_right - t)).

    G is the product of the gamma functions of a list.
    """

    left: list[sp.Expr]
    right: list[sp.Expr]
    over_left: list[sp.Expr]
    over_right: list[sp.Expr]
    z: sp.Expr

    def mirrored(self) -> Barnes:
        return Barnes(self.right, self.left, self.over_right, self.over_left, factored(1 / self.z))


def convolution(site: Site, first: Transform, second: Transform, s: sp.Expr) -> tuple[sp.Expr, Barnes] | None:
    """A factor and a line integral whose product is the integral of x**(s - 1) f(x) g(x)."""
    sides = [
        [*own, *((a + b * s, -b) for a, b in other)]
        for own, other in ((first.top, second.top), (first.bottom, second.bottom))
    ]
    unit = common_unit(slope for side in sides for _, slope in side)
    if unit is None:
        return None
    unit *= site.sign(unit)
    factor, z = first.factor * second.factor * second.scale**s / unit, (second.scale / first.scale) ** (1 / unit)
    lists: list[list[sp.Expr]] = [[], [], [], []]
    for level, (side, sign) in enumerate(zip(sides, (1, -1), strict=True)):
        for a, slope in side:
            n = factored(slope / unit)
            if abs(n) > MOST_GAMMAS:
                return None
            factor *= ((2 * sp.pi) ** ((1 - abs(n)) / 2) * abs(n) ** (a - S.Half)) ** sign
            z /= abs(n) ** (n * sign)
            lists[2 * level + bool(n < 0)] += [flat(sp.expand_mul((a + k) / abs(n))) for k in range(abs(n))]
    for above, below in zip(lists[:2], lists[2:], strict=True):
        for index in list(above):
            if index in below:
                above.remove(index)
                below.remove(index)
    return (factor, Barnes._make([*lists, factored(z)])) if sum(map(len, lists)) <= MOST_GAMMAS else None


def named(site: Site, barnes: Barnes) -> sp.Expr | None:
    """The line integral through hypergeometric or Bessel functions."""
    for option in (barnes, barnes.mirrored()):
        if (value := _named(site, option)) is not None:
            return value
    return None


def _named(site: Site, barnes: Barnes) -> sp.Expr | None:
    left, right, over_left, over_right, z = barnes
    shape, gamma = tuple(map(len, barnes[:4])), sp.gamma
    if shape == (2, 0, 0, 0):
        return 2 * z ** (sum(left) / 2) * bessel_k(flat(left[0] - left[1]), 2 * site.context.apply(sqrt(z)))
    if shape == (2, 0, 1, 0):
        (a, b), [c] = left, over_left
        return z**a * exp(-z) * tricomi(flat(c - b), flat(a - b + 1), z)
    if shape == (2, 1, 0, 0):
        (a, b), [c] = left, right
        return z**a * gamma(a + c) * gamma(b + c) * tricomi(flat(a + c), flat(a - b + 1), z)
    if shape == (2, 2, 0, 0):
        (a, b), (c, d) = left, right
        front = mul(*(gamma(flat(p + q)) for p in left for q in right)) / gamma(total := flat(a + b + c + d))
        return z**a * front * hypergeometric(site, [a + c, a + d], [total], 1 - z)
    if len(left) != 1:
        return None
    # Only one row of poles lies to the left, and its residues are one series (Slater).
    [a], sign = left, (-1) ** (1 + len(over_left))
    upper = [*(a + c for c in right), *(1 + a - c for c in over_left)]
    lower = [flat(a + c) for c in over_right]
    if len(upper) > len(lower) + (sign < 0) or not site.knows(*map(positive, lower)):
        return None
    front = mul(*(gamma(flat(a + c)) for c in right)) / mul(*map(gamma, [*lower, *(flat(c - a) for c in over_left)]))
    return z**a * front * hypergeometric(site, upper, lower, sign * z)


def general(barnes: Barnes) -> sp.Expr | None:
    """The line integral as a G-function, where that is one analytic function of z > 0."""
    left, right, over_left, over_right, z = barnes
    excess = len(left) + len(over_right) - len(right) - len(over_left)
    if excess <= 0:
        return general(barnes.mirrored()) if excess else None
    return sp.meijerg([1 - c for c in right], over_left, left, [1 - c for c in over_right], z)
