"""The Mellin transforms, M(s) = integral of y**(s - 1) f(y) over y > 0, that are ratios of gamma functions."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace

import sympy as sp
from sympy import S

from symz.algebra.rational import factored, flat
from symz.algebra.terms import CONSTANT, by_degree, depends, is_natural, monomial, terms
from symz.closed_forms.site import Site
from symz.core.construct import mul, sqrt

HALF, ROOT_PI = S.Half, sqrt(sp.pi)
Gamma = tuple[sp.Expr, sp.Expr]


@dataclass(frozen=True)
class Transform:
    """factor * scale**s * prod(gamma(a + b*s) for a, b in top) / the same for bottom.

    It converges absolutely exactly where s is above all of `floors` and below all of `ceilings`, unless it is not
    `sharp`. The transform of a function that `oscillates`, or stops at a point, does not decay along vertical lines.
    """

    factor: sp.Expr
    top: list[Gamma]
    bottom: list[Gamma]
    floors: list[sp.Expr]
    ceilings: list[sp.Expr]
    scale: sp.Expr = S.One
    oscillates: bool = False
    sharp: bool = True

    def at(self, s: sp.Expr) -> sp.Expr:
        top, bottom = (
            mul(*(sp.gamma(flat(a + sp.expand_mul(b * s))) for a, b in side)) for side in (self.top, self.bottom)
        )
        return self.factor * self.scale**s * top / bottom

    def of_monomial(self, site: Site, coefficient: sp.Expr, degree: sp.Expr) -> Transform:
        """The transform of f(coefficient * x**degree), for a positive coefficient."""
        sign = site.sign(degree)
        top, bottom = ([(S(a), b / degree) for a, b in side] for side in (self.top, self.bottom))
        floors, ceilings = ([bound * degree for bound in side] for side in (self.floors, self.ceilings)[::sign])
        scale = (self.scale / coefficient) ** (1 / degree)
        return replace(
            self,
            factor=self.factor * sign / degree,
            top=top,
            bottom=bottom,
            floors=floors,
            ceilings=ceilings,
            scale=scale,
        )


def _wave(factor: sp.Expr, order: sp.Expr, shift: sp.Expr, ceiling: sp.Expr) -> Transform:
    """y**shift J_order(y), up to a factor."""
    top, bottom = [((order + shift) / 2, HALF)], [(1 + (order - shift) / 2, -HALF)]
    return Transform(factor, top, bottom, [-order - shift], [ceiling], S(2), oscillates=True)


def _hyper(upper: tuple[sp.Expr, ...], lower: tuple[sp.Expr, ...]) -> Transform:
    """pFq(-y)."""
    factor = mul(*map(sp.gamma, lower)) / mul(*map(sp.gamma, upper))
    return Transform(
        factor, [(0, 1), *((a, -1) for a in upper)], [(b, -1) for b in lower], [0], list(upper), sharp=False
    )


EXPONENTIAL = Transform(S.One, [(0, 1)], [], [0], [])
SINE_SQUARED = Transform(ROOT_PI / 4, [(1, HALF), (0, -HALF)], [(HALF, -HALF), (1, -HALF)], [-2], [0], oscillates=True)
LOGARITHM = Transform(S.One, [(1, 1), (0, -1), (0, -1)], [(1, -1)], [-1], [0])

FUNCTIONS: dict[tuple[type, int], Callable[..., Transform]] = {
    (sp.cos, 1): lambda: _wave(ROOT_PI / 2, -HALF, HALF, S.Zero),
    (sp.sin, 1): lambda: _wave(ROOT_PI / 2, HALF, HALF, S.Zero),
    (sp.sin, 2): lambda: SINE_SQUARED,
    (sp.besselj, 1): lambda v: _wave(HALF, v, S.Zero, HALF),
    (sp.besselj, 2): lambda v: Transform(
        1 / (2 * ROOT_PI), [(v, HALF), (HALF, -HALF)], [(1, -HALF), (1 + v, -HALF)], [-2 * v], [1], oscillates=True
    ),
    (sp.besselk, 1): lambda v: Transform(HALF**2, [(v / 2, HALF), (-v / 2, HALF)], [], [v, -v], [], S(2)),
    (sp.besselk, 2): lambda v: Transform(
        ROOT_PI / 4, [(v, HALF), (0, HALF), (-v, HALF)], [(HALF, HALF)], [2 * v, -2 * v], []
    ),
    (sp.erfc, 1): lambda: Transform(1 / (2 * ROOT_PI), [(HALF, HALF), (0, HALF)], [(1, HALF)], [0], []),
    (sp.erf, 1): lambda: Transform(1 / (2 * ROOT_PI), [(HALF, HALF), (0, -HALF)], [(1, -HALF)], [-1], [0]),
    (sp.expint, 1): lambda n: Transform(S.One, [(0, 1), (n - 1, 1)], [(n, 1)], [0, 1 - n], []),
    (sp.uppergamma, 1): lambda a: Transform(S.One, [(a, 1), (0, 1)], [(1, 1)], [0, -a], []),
    (sp.lowergamma, 1): lambda a: Transform(S.One, [(a, 1), (0, -1)], [(1, -1)], [-a], [0]),
    (sp.atan, 1): lambda: Transform(HALF**2, [(HALF, HALF), (HALF, -HALF), (0, -HALF)], [(1, -HALF)], [-1], [0]),
    (sp.acot, 1): lambda: Transform(HALF**2, [(HALF, HALF), (HALF, -HALF), (0, HALF)], [(1, HALF)], [0], [1]),
    (sp.asinh, 1): lambda: Transform(
        1 / (4 * ROOT_PI), [(HALF, HALF), (0, -HALF), (0, -HALF)], [(1, -HALF)], [-1], [0]
    ),
    (sp.airyai, 1): lambda: Transform(
        S(3) ** (-S(7) / 6) / (2 * sp.pi), [(0, S(1) / 3), (S(1) / 3, S(1) / 3)], [], [0], [], S(3) ** (S(2) / 3)
    ),
    (sp.airyai, 2): lambda: Transform(
        2 / (ROOT_PI * 12 ** (S(5) / 6)), [(0, 1)], [(S(5) / 6, S(1) / 3)], [0], [], 12 ** (-S(1) / 3)
    ),
}
PARITY = {sp.cos: 1, sp.sin: -1, sp.erf: -1, sp.atan: -1, sp.asinh: -1}


# A factor is recognised first and its signs are asked for later, so that a rule forks only once it applies.
Pending = Callable[[Site], Transform | None]


def recognise(base: sp.Expr, power: sp.Expr, x: sp.Symbol) -> Pending | None:
    """The transform of base**power on the half-line."""
    if isinstance(base, sp.exp):
        return _pending(EXPONENTIAL, -base.exp, x)
    if base.is_Add:
        return _sum(base, power, x)
    if not isinstance(base, sp.Function) or any(depends(index, x) for index in base.args[:-1]):
        return None
    *indices, argument = base.args
    if isinstance(base, sp.log) and power == 1:
        return _pending(LOGARITHM, argument - 1, x)
    if isinstance(base, sp.hyper) and power == 1 and len(base.bq) == 1 and len(base.ap) in (1, 2):
        return _pending(_hyper(tuple(base.ap), tuple(base.bq)), -argument, x)
    if (base.func, power) in FUNCTIONS:
        parity = PARITY.get(base.func)
        return _pending(FUNCTIONS[base.func, power](*indices), argument, x, parity and parity**power)
    return None


def _sum(base: sp.Expr, power: sp.Expr, x: sp.Symbol) -> Pending | None:
    parts = dict(terms(base, x, True))
    level = parts.pop(CONSTANT, None)
    if level is None or len(parts) != 1:
        return None
    [((degree, rest), size)] = parts.items()
    if rest == 1 and not is_natural(power):
        binomial = Transform(level**power / sp.gamma(-power), [(0, 1), (-power, -1)], [], [0], [-power])
        pending = _pending(binomial, factored(size / level) * x**degree, x)
        return lambda site: pending(site) if pending and site.sign(level) > 0 else None
    if degree != 0 or power != 1 or size != -level:
        return None
    if isinstance(rest, sp.cos):
        return _pending(replace(SINE_SQUARED, factor=2 * level * SINE_SQUARED.factor), rest.args[0] / 2, x, 1)
    if isinstance(rest, sp.exp):
        return _pending(replace(FUNCTIONS[sp.lowergamma, 1](S.One), factor=level), -rest.exp, x)
    if (twin := {sp.erf: sp.erfc, sp.erfc: sp.erf}.get(rest.func)) is None:
        return None
    plain = FUNCTIONS[twin, 1]()
    return _pending(replace(plain, factor=level * plain.factor), rest.args[0], x)


def _pending(transform: Transform, argument: sp.Expr, x: sp.Symbol, parity: int | None = None) -> Pending | None:
    if (found := monomial(argument, x)) is None or found[1] == 0:
        return None
    coefficient, degree = found

    def resolve(site: Site) -> Transform | None:
        if site.vanishes(degree) or site.vanishes(coefficient):
            return None
        if parity == 1:
            return transform.of_monomial(site, site.abs(coefficient), degree)
        if (sign := site.sign(coefficient)) < 0 and not parity:
            return None
        return replace(transform, factor=sign * transform.factor).of_monomial(site, sign * coefficient, degree)

    return resolve


def window(site: Site) -> tuple[Transform, sp.Expr | None, sp.Expr] | None:
    """For a range that stops at one point: the transform of the factor that vanishes there, its base and power."""
    (low, high), x = site.ends, site.x
    if (low == 0) == (high == sp.oo):
        return None
    end, base, power, degree, level = high if low == 0 else low, None, S.Zero, S.One, S.One
    for candidate, its_power in site.form.factors.items():
        powers = by_degree(terms(candidate, x, True))
        if (
            powers
            and len(powers) == 2
            and 0 in powers
            and max(powers, key=bool).is_positive
            and site.at(candidate, end) == 0
        ):
            base, power, degree, level = candidate, its_power, max(powers, key=bool), powers[S.Zero]
    if site.vanishes(end) or (base is not None and site.sign_inside(base) != 1):
        return None
    if low == 0:
        shape = Transform(level**power * sp.gamma(power + 1), [(0, 1)], [(power + 1, 1)], [0], [], oscillates=True)
    else:
        factor = (1 if base is None else -level) ** power * sp.gamma(power + 1)
        shape = Transform(factor, [(-power, -1)], [(1, -1)], [], [-power], oscillates=True)
    return shape.of_monomial(site, end**-degree, degree), base, power
