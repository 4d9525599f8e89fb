"""Every asymptotic form is compared with the function itself, as mpmath computes it."""

import mpmath
import pytest
import sympy as sp
from sympy import Rational, oo

from symz.algebra import Context
from symz.algebra.cases import Case
from symz.asymptotics import Approach, expand

x = sp.Symbol("x", real=True)
THIRD = Rational(1, 3)
RIGHT, LEFT, ABOVE_0, BELOW_0, ABOVE_1, BELOW_1 = (oo, -1), (-oo, 1), (0, 1), (0, -1), (1, 1), (1, -1)

FORMS = {
    sp.sinh(x): [RIGHT, LEFT, ABOVE_0],
    sp.tanh(x): [RIGHT, LEFT],
    sp.atan(x): [RIGHT, LEFT, ABOVE_1],
    sp.acos(x): [BELOW_1, (-1, 1)],
    sp.asinh(x): [RIGHT, LEFT],
    sp.acosh(x): [RIGHT, ABOVE_1],
    sp.atanh(x): [BELOW_1],
    sp.tan(sp.pi * x / 2): [BELOW_1],
    sp.erf(x): [RIGHT, LEFT, ABOVE_0],
    sp.erfc(x): [RIGHT, LEFT],
    sp.erfi(x): [RIGHT, LEFT],
    sp.erfinv(x): [BELOW_1, (-1, 1)],
    sp.gamma(x): [RIGHT, ABOVE_0, (-2, 1), (-1, -1), ABOVE_1],
    sp.binomial(2 * x, x): [RIGHT],
    sp.beta(x, THIRD): [RIGHT, ABOVE_0],
    sp.digamma(x): [RIGHT, ABOVE_0],
    sp.polygamma(2, x): [RIGHT, ABOVE_0],
    sp.besseli(THIRD, x): [RIGHT, ABOVE_0],
    sp.besseli(1, x): [LEFT, BELOW_0],
    sp.besselj(THIRD, x): [RIGHT, ABOVE_0],
    sp.besselk(0, x): [RIGHT, ABOVE_0],
    sp.besselk(2, x): [ABOVE_0],
    sp.besselk(-THIRD, x): [ABOVE_0],
    sp.besseli(x, 3): [RIGHT],
    sp.besselk(x, 3): [RIGHT, LEFT],
    sp.airyai(x): [RIGHT, LEFT],
    sp.airybi(x): [RIGHT, LEFT],
    sp.uppergamma(THIRD, x): [RIGHT, ABOVE_0],
    sp.uppergamma(-THIRD, x): [ABOVE_0],
    sp.lowergamma(THIRD, x): [RIGHT, ABOVE_0],
    sp.lowergamma(x, 2): [RIGHT, ABOVE_0],
    sp.uppergamma(x, 2): [RIGHT],
    sp.expint(1, x): [RIGHT, ABOVE_0],
    sp.expint(3, x): [ABOVE_0],
    sp.Ei(x): [RIGHT, LEFT, BELOW_0],
    sp.Si(x): [RIGHT, LEFT, ABOVE_0],
    sp.zeta(x): [RIGHT, ABOVE_1],
    sp.zeta(x, THIRD): [RIGHT, ABOVE_1],
    sp.zeta(3, x): [RIGHT, ABOVE_0],
    sp.polylog(3, x): [ABOVE_0, BELOW_1, LEFT],
    sp.polylog(THIRD, x): [BELOW_1],
    sp.elliptic_k(x): [ABOVE_0, BELOW_1, LEFT],
    sp.elliptic_e(x): [ABOVE_0, BELOW_1, LEFT],
    sp.LambertW(x): [RIGHT, ABOVE_0],
    sp.hyper([THIRD], [2], x): [RIGHT, LEFT, ABOVE_0],
    sp.hyper([2], [THIRD, 3], x): [RIGHT],
    sp.hyper([THIRD, 2], [3], x): [BELOW_1, LEFT],
    sp.hyper([THIRD, 2], [7 * THIRD], x): [BELOW_1],
    sp.hyper([THIRD, 2], [3 * THIRD / 2], x): [BELOW_1],
    (1 + 1 / x) ** x: [RIGHT],
    sp.floor(x) ** 2 / (1 + x): [RIGHT, (2, -1)],
}


@pytest.mark.parametrize("function", FORMS, ids=str)
def test_the_error_is_within_its_stated_order(function):
    for (point, side), depth in ((end, depth) for end in FORMS[function] for depth in (2, 4)):
        approach = Approach(x, sp.sympify(point), side)
        series = expand(function, approach, Case(Context()), depth)
        base, power = (-side * x, 1) if approach.is_tail else (side * (x - point), -1)
        gap = function - sp.Add(*(c * m.at(base, power) for m, c in series.terms.items()))
        bound = sp.Add(*(m.at(base, power) for m in series.errors))
        assert series.terms
        measure = sp.lambdify(x, [gap, bound, function], [{"expint": mpmath.expint}, "mpmath"])
        with mpmath.workdps(40):
            t = mpmath.mpf(801) / 2
            error, allowed, size = map(abs, measure(-side * t if approach.is_tail else point + side / t))
            assert error <= 40 * allowed + size * 1e-32, (point, side, depth)
