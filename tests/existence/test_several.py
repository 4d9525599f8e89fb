"""Known conditions for totals in several variables. Each was derived by a change of variables or is classical."""

import pytest
import sympy as sp
from sympy import (
    Abs,
    Eq,
    Heaviside,
    Max,
    Piecewise,
    Rational,
    atan,
    besselk,
    beta,
    cos,
    cosh,
    erf,
    erfc,
    exp,
    factorial,
    gamma,
    log,
    oo,
    pi,
    sin,
    sqrt,
    tanh,
)

from symz.algebra import Context
from symz.core.axes import Axis
from symz.existence.several import decide
from symz.weight import Problem

a, b = sp.symbols("a b", real=True)
x, y, z, w = sp.symbols("x y z w", real=True)
u, v = sp.symbols("u v", positive=True)
m, n = sp.symbols("m n", integer=True)
half = sp.S.Half


def over(low, high, *variables):
    return tuple(Axis(each, sp.S(low), sp.S(high), bool(each.is_integer)) for each in variables)


PLANE, SPACE, QUADRANT, SQUARE = over(-oo, oo, x, y), over(-oo, oo, x, y, z), over(0, oo, u, v), over(0, 1, u, v)
HALF_PLANE = over(-oo, oo, x) + over(0, oo, u)


def sigmoid(t):
    return 1 / (1 + exp(-t))


KNOWN = {
    # Quadratic energies
    "definite": (exp(-a * x**2 - 2 * b * x * y - y**2), PLANE, a > b**2),
    "copositive": (exp(-(u**2) - v**2 - a * u * v), QUADRANT, a > -2),
    "drift on a null direction": (exp(-((u - v) ** 2) - a * (u + v)), QUADRANT, a > 0),
    "proper conditionals": (exp(-u * v), QUADRANT, False),
    "strip": (exp(u**2 - a * x**2 + u * x), over(0, 1, u) + over(-oo, oo, x), a > 0),
    "lattice": (exp(-(m**2) - n**2 + a * m * n), over(-oo, oo, m, n), a**2 < 4),
    "auto-Poisson": (exp(a * m * n + b * m) / (factorial(m) * factorial(n)), over(0, oo, m, n), a <= 0),
    "two Bose modes": (exp(-a * m - n - b * m * n), over(0, oo, m, n), (a > 0) & (b >= 0)),
    # Exponential rates
    "logistic": (sigmoid(-x) * sigmoid(x + y) * sigmoid(-x - a * y), PLANE, a > 1),
    "probit": (erfc(x) * (1 + erf(x + y)) * (1 - erf(x + a * y)), PLANE, a > 1),
    "complementary log-log": (exp(-exp(x) - exp(x + 2 * y)) * (1 - exp(-exp(x + y))), PLANE, True),
    "Poisson": (exp(a * x + b * y - exp(x) - exp(x + y)), PLANE, (b > 0) & (a > b)),
    "softmax": (exp(x + y) / (1 + exp(x) + exp(y)) ** a, PLANE, a > 2),
    "separated, heavy prior": (sigmoid(y - x) * sigmoid(x + y) * (1 + y**2) ** -a, PLANE, a > 1),
    "separated, spherical prior": (erfc(x - y) * erfc(-x - y) * (1 + x**2 + y**2) ** -a, PLANE, a > 1),
    "fused lasso": (exp(-a * Abs(x) - a * Abs(y) - b * Abs(x - y)), PLANE, (a > 0) & (a + b > 0)),
    "hinge": (exp(-Max(0, 1 - x - y) - Max(0, 1 + x + 2 * y) - Max(0, 1 - x - a * y)), PLANE, a > 2),
    "pseudo-Huber": (exp(-sqrt(1 + x**2) - sqrt(4 + (x - y) ** 2) + a * x), PLANE, a**2 < 1),
    "cauchit": ((pi / 2 - atan(x)) * (pi / 2 + atan(x + y)) * (pi / 2 - atan(x + 2 * y)), PLANE, False),
    "ordered probit": ((erf(u - x) + erf(x)) * erfc(x) * erfc(u - x), HALF_PLANE, True),
    # Power counting
    "triangle": (((1 + x**2) * (1 + y**2) * (1 + (x - y) ** 2)) ** -a, PLANE, a > Rational(1, 3)),
    "log-gas": (Abs((x - y) * (y - z) * (x - z)) ** a * exp(-(x**2) - y**2 - z**2), SPACE, a > Rational(-2, 3)),
    "Selberg": ((u * v) ** (a - 1) * Abs(u - v) ** b, SQUARE, (a > 0) & (b > -1) & (2 * a + b > 0)),
    "tied Cauchy data": (u ** (3 - a) / ((u**2 + x**2) ** 2 * (u**2 + (x - 1) ** 2)), HALF_PLANE, a**2 < 1),
    "Tornheim": (m**-a * n**-b / (m + n), over(1, oo, m, n), (a > 0) & (b > 0) & (a + b > 1)),
    # Newton polytopes
    "anisotropic": ((1 + x**2 + y**4) ** -a, PLANE, a > Rational(3, 4)),
    "parabolic ridge": ((1 + x**2 + (y - x**2) ** 2) ** -a, PLANE, a > 1),
    "cusp": (Abs(v**2 - u**3) ** -a, SQUARE, a < Rational(5, 6)),
    "disk": (Piecewise(((1 - x**2 - y**2) ** a, x**2 + y**2 < 1), (0, True)), PLANE, a > -1),
    "crossed valleys": (exp(-(x**2) * y**2 - x**2), PLANE, False),
    "Yang-Mills": (exp(-(x**2) * y**2 - y**2 * z**2 - x**2 * z**2), SPACE, True),
    "Motzkin": (exp(-(x**4) * y**2 - x**2 * y**4 + 3 * x**2 * y**2), PLANE, True),
    "quasi-homogeneous": (exp(-(x**4) - y**2 + a * x**2 * y), PLANE, a**2 < 4),
    "circuit": (exp(-(x**4) - y**4 + a * x**3 * y), PLANE, 27 * a**4 < 256),
    "quartic with no rational root": (exp(-(x**4) + x**3 * y - x**2 * y**2 + x * y**3 - y**4), PLANE, True),
    "indefinite terms of top degree": (exp(-(x**4) - y**4 - z**4 + x * y * z * (x + y + z) / 2), SPACE, True),
    "narrowing cubic valley": (exp(-(x**6) - y**6 + a * x**3 * y**3), PLANE, a**2 <= 4),
    "phi^4": (exp(-a * (x**4 + y**4 + z**4) + x * y + y * z + x * z), SPACE, a > 0),
    "hyperbolic ridge": (Abs(x) ** a * exp(-((x * y - 1) ** 2) - x**2), PLANE, a > 0),
    "narrowing valley": (exp(-((1 + x**2) ** a) * (y - x) ** 2), PLANE, a > 1),
    "relativistic gas": (exp(-sqrt(1 + x**2 + y**2) + a * x), PLANE, a**2 < 1),
    "repulsion": (exp(-(x**2) - y**2 - a / Abs(x - y)), PLANE, a >= 0),
    "uniform location and scale": (u**-a * Heaviside(-x) * Heaviside(x + u - 1), HALF_PLANE, a > 2),
    "logistic location and scale": (u ** (-a - 2) / (cosh(x / u) * cosh((x - 1) / u)) ** 2, HALF_PLANE, a > 0),
    "variance components": (
        u**a * v**b * exp(-1 / (u + v)) / (u + v) ** 3,
        QUADRANT,
        (a > -1) & (b > -1) & (a + b < 1),
    ),
    "funnel": (exp(-(x**2) - y**2 * exp(-x)), PLANE, True),
    "saturating unit": (exp(-((1 - y * tanh(x)) ** 2) - x**2) * (1 + y**2) ** -a, PLANE, a > 0),
    # Special functions and comparison
    "constant with erfc": ((2 - erfc(1)) * exp(-(x**2) * y**2 - x**2 - y**2), PLANE, True),
    "Bessel": (u**a * besselk(0, u * (1 + v)), QUADRANT, a > 0),
    "beta-binomial": ((u + v) ** -a * beta(u + 1, v + 1) / beta(u, v), QUADRANT, (a > 2) & (a < 3)),
    "Student's degrees of freedom": (
        u**-a * gamma((u + 1) / 2) / gamma(u / 2) * (1 + x**2 / u) ** (-(u + 1) / 2),
        over(-oo, oo, x) + over(1, oo, u),
        a > Rational(3, 2),
    ),
    "beta shapes": ((u * v) ** -a * 8**-u * Rational(3, 8) ** v / beta(u, v) ** 2, QUADRANT, a < 2),
    "beta shapes, tied data": ((u + v) ** -a * 4 ** (-u - v) / beta(u, v) ** 2, QUADRANT, (a > 5 * half) & (a < 4)),
    "gamma shape and rate": (u**-a * v ** (2 * u - 1) * 4**u * exp(-5 * v) / gamma(u) ** 2, QUADRANT, a < 2),
    "variable exponent": (u**-a * v ** (u - 1) * exp(-u), over(0, oo, u) + over(0, 1, v), a < 0),
    "lattice Green function": ((2 - cos(x) - cos(y)) ** -a, over(-pi, pi, x, y), a < 1),
    "bounded wave": ((2 + sin(x * y)) * (1 + x**2 + y**2) ** -a, PLANE, a > 1),
    "mixture with a flat mean": ((exp(-(x**2)) + exp(-(y**2))) * exp(-(x**2)), PLANE, False),
    "log-normal and tail": (exp(-((log(u) - x) ** 2)) * (1 + x**2) ** -a / u, HALF_PLANE, a > half),
    "random effects": (
        u ** (a - 3) * exp(-((x - w) ** 2 + (y - w) ** 2 + (z - w) ** 2) / u**2) / (cosh(x) * cosh(y) * cosh(z)),
        over(-oo, oo, x, y, z, w) + over(0, oo, u),
        (a > -1) & (a < 1),
    ),
    "constant that vanishes": (a**2 * exp(-(x**2)), PLANE, Eq(a, 0)),
}


@pytest.mark.parametrize("name", KNOWN)
def test_the_condition_is_exact(name):
    weight, axes, exists = KNOWN[name]
    proof, exists = decide(Problem(weight, axes), Context()), sp.S(exists)
    assert Context().assuming(exists).holds(proof.finite_if & ~proof.infinite_if)
    assert Context().assuming(~exists).holds(proof.infinite_if & ~proof.finite_if)
    for shows, claim in (("finite", proof.finite_if), ("infinite", proof.infinite_if)):
        explained = sp.Or(*(step.requires for step in proof.steps if step.shows == shows))
        assert Context().assuming(claim).holds(explained)


def test_separation_is_named_with_its_direction():
    weight = sigmoid(y - x) * sigmoid(-x) * sigmoid(x) * sigmoid(x + y)
    (step,) = decide(Problem(weight, PLANE), Context()).steps
    assert step.says.endswith("the data are separated.")
    assert step.names["direction"] == (0, 1)


def test_a_heavy_ridge_is_named_with_its_curve():
    (step,) = decide(Problem(exp(-((x * y - 1) ** 2)), over(1, oo, x) + over(0, 1, y)), Context()).steps
    t, (first, second) = step.names["t"], step.names["curve"]
    assert step.shows == "infinite"
    assert sp.limit(first, t, oo) == oo
    assert sp.limit(first * second, t, oo) == 1


def test_an_unknown_function_leaves_the_question_open():
    proof = decide(Problem(sp.fresnels(x * y) ** 2, PLANE), Context())
    assert (proof.finite_if, proof.infinite_if) == (False, False)
