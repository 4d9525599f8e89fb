"""Conditions that follow from each weight's behaviour at its ends, checked on a grid through the boundaries."""

from itertools import product

import pytest
import sympy as sp
from sympy import Eq, Max, Min, Ne, Piecewise, Rational, cos, exp, factorial, floor, gamma, log, oo, pi, sin, sqrt

from symz.algebra import Context
from symz.core.axes import Axis
from symz.core.derivation import sentence
from symz.existence.one import decide
from symz.weight import Weight

x, a, b, c = sp.symbols("x a b c", real=True)
n = sp.Symbol("n", integer=True)
p = sp.Symbol("p", positive=True)
r = sp.Symbol("r", nonnegative=True)
HALF = sp.S.Half
GRID = [Rational(text) for text in ("-3", "-2", "-1", "-1/2", "0", "1/4", "1/2", "1", "2", "3")]


def interval(low, high):
    return Axis(x, sp.sympify(low), sp.sympify(high))


def integers(low, high=oo):
    return Axis(n, sp.sympify(low), sp.sympify(high), discrete=True)


LINE, POSITIVE, UNIT, BEYOND_1 = interval(-oo, oo), interval(0, oo), interval(0, 1), interval(1, oo)

TAILS = [
    (x**2, LINE, False),
    (exp(-a * x**4 - b * x**2 - x), LINE, (a > 0) | (Eq(a, 0) & (b > 0))),
    (x ** (a - 1) * exp(-b * x), POSITIVE, (a > 0) & (b > 0)),
    (exp(b * x - x**p), POSITIVE, (p > 1) | (b <= 0) | (Eq(p, 1) & (b < 1))),
    (1 / (x**a + x**b + x), POSITIVE, (a - 1) * (b - 1) < 0),
    (x**-a * log(x) ** -b, interval(3, oo), (a > 1) | (Eq(a, 1) & (b > 1))),
    (1 / (x * log(x) * log(log(x)) ** a), interval(16, oo), a > 1),
    (exp(-sqrt(log(x))) / x, BEYOND_1, True),
    (x**a * (1 / (exp(x) - 1) - 1 / x + HALF), POSITIVE, (a > -2) & (a < -1)),
    (exp(sqrt(x**2 + 1) - x) - 1, POSITIVE, False),
    (-((x - 1) ** (a - 1)) * log(1 - exp(-((x - 1) ** p))), BEYOND_1, a > 0),
    (1 / (1 + gamma(exp(x))), POSITIVE, True),
    (r * exp(x**2), LINE, Eq(r, 0)),
    (exp(-x) + r / x, POSITIVE, Eq(r, 0)),
    (1 / x, interval(r, p), r > 0),
]
SPECIAL = [
    ((exp(x**2) * sp.erfc(x)) ** a, POSITIVE, a > 1),
    (x**a * sp.besselk(b, x), POSITIVE, a + 1 > abs(b)),
    (exp(a * x) / sp.besseli(0, x) ** b, POSITIVE, (a < b) | (Eq(a, b) & (b < -2))),
    (x ** (a - 1) * sp.uppergamma(b, x), POSITIVE, (a > 0) & (a + b > 0)),
    (x**a * gamma(x + HALF) ** 2 / gamma(x + 1) ** 2, BEYOND_1, a < 0),
    (1 / (gamma(p + x) * gamma(p - x)) ** 2, LINE, p > Rational(3, 4)),
    (exp(-x) / (log(x) - sp.digamma(x)) ** a, POSITIVE, a > -1),
    (x**a / (sp.erf(2 / x) - sp.erf(1 / x)) ** 2, BEYOND_1, a < -3),
    (sp.hermite(n**2, x) ** 2 * exp(-a * x**2), LINE, a > 0),
]
POLES = [
    (1 / (x**2 + b * x + c) ** 2, LINE, b**2 < 4 * c),
    (1 / (x**2 + b * x + 1) ** 2, POSITIVE, b > -2),
    (abs(x - c) ** -a, UNIT, (a < 1) | (c < 0) | (c > 1)),
    (exp(-(x**2)) / sqrt(abs(x) * abs(x - c)), LINE, Ne(c, 0)),
    ((x - a) ** 2 / (x - b) ** 2 * exp(-(x**2)), LINE, Eq(a, b)),
    (exp(-1 / x - x**2), LINE, False),
    (exp(-(x**2)) / abs(x**3 - x - 1) ** a, LINE, a < 1),
    (abs(x * exp(x) - 1) ** -a, POSITIVE, (a > 0) & (a < 1)),
    (1 / (exp(x) - x - c) ** 2, LINE, c < 1),
    (1 / abs(a - cos(x)), interval(0, 2 * pi), abs(a) > 1),
    (1 / (1 + r**2 - 2 * r * cos(x - b)), interval(0, 2 * pi), Ne(r, 1)),
    (1 / (2 + a * cos(x) + b * sin(x)) ** 2, interval(0, 2 * pi), a**2 + b**2 < 4),
]
KINKS = [
    (Min(x**a, x**b), POSITIVE, (a + 1) * (b + 1) < 0),
    (exp(-Max(a * x, (a - 1) * x)), LINE, (a > 0) & (a < 1)),
    (Piecewise((x**a, x < 1), (x**-b, True)), POSITIVE, (a > -1) & (b > 1)),
    (sp.Heaviside(x - c) / x**2, POSITIVE, c > 0),
    (exp(-abs(x) - abs(x - 1)) / abs(x - c) ** a, LINE, a < 1),
    (Min(1, r * exp(-x)) / (x - c) ** 2, LINE, Eq(r, 0)),
    (floor(x) ** -a, BEYOND_1, a > 1),
]
WAVES = [
    (sin(x) ** 2 / x**a, POSITIVE, (a > 1) & (a < 3)),
    (sin(a * x + 1) ** 2 / x, BEYOND_1, False),
    (sp.besselj(1, x) ** 2 / x**a, POSITIVE, (a > 0) & (a < 3)),
    (abs(sin(x)) ** -a / x**2, BEYOND_1, a < 1),
    (sin(1 / x) ** 2 * x**-a, UNIT, a < 1),
    (sp.Heaviside(sin(x)) / x**a, BEYOND_1, a > 1),
    (exp(-x * (a + sin(x))), POSITIVE, a > 1),
    (x**a * exp(-(x**2) * sin(x) ** 2), BEYOND_1, a < 0),
    (x**b / (1 + x**p * sin(x) ** 2), BEYOND_1, p > 2 * b + 2),
    (1 / (1 + x**2 * abs(sin(x))) ** a, POSITIVE, a > HALF),
]
SERIES = [
    (p**n / factorial(n) ** a, integers(0), (a > 0) | (Eq(a, 0) & (p < 1))),
    (factorial(n) * r**n, integers(0), Eq(r, 0)),
    (sp.binomial(2 * n, n) * p**n * n**a, integers(1), (p < HALF / 2) | (Eq(p, HALF / 2) & (a < -HALF))),
    (exp(b * n - a * abs(n)), integers(-oo), a > abs(b)),
    ((1 + (-1) ** n) / n**a, integers(1), a > 1),
    (sin(pi * n) ** 2 + sin(n) ** 2 / n**a, integers(1), a > 1),
    (p ** floor(n / 2), integers(0), p < 1),
    (1 / (n - 3) ** 2, integers(0), False),
    (1 / factorial(n), integers(-oo), True),
    (1 / (n + a) ** 2, integers(0), (a > 0) | Ne(a, floor(a))),
    (gamma(n + a) ** 2 / factorial(n) ** 3, integers(0), (a > 0) | Ne(a, floor(a))),
    (Piecewise((1, Eq(n, 0)), (1 / n**2, True)), integers(-oo), True),
    (n**2 * (exp(b / n**2) - 1 - b / n**2), integers(1), True),
]


@pytest.mark.parametrize(("weight", "axis", "exists"), TAILS + SPECIAL + POLES + KINKS + WAVES + SERIES, ids=str)
def test_the_condition_is_exact(weight, axis, exists):
    proof = decide(Weight.of(weight), axis, Context())
    finite, infinite = Context().reduce(proof.finite_if), Context().reduce(proof.infinite_if)
    symbols = list(sp.ordered(sp.Tuple(finite, infinite, exists).free_symbols))
    grids = [[v for v in GRID if (v > 0 or s != p) and (v >= 0 or s != r)] for s in symbols]
    for point in (dict(zip(symbols, values, strict=True)) for values in product(*grids)):
        expected = bool(sp.sympify(exists).xreplace(point))
        assert (bool(finite.xreplace(point)), bool(infinite.xreplace(point))) == (expected, not expected), point


def test_what_cannot_be_analysed_stays_open():
    for weight in (sp.Function("f")(x) ** 2, exp(-(x**2)) / sp.besselj(0, x) ** 2):
        proof = decide(Weight.of(weight), LINE, Context())
        assert proof.finite_if == proof.infinite_if == sp.false


def test_the_proved_part_is_kept():
    proof = decide(Weight.of(sin(c * n) ** 2 / n**a), integers(1), Context())
    assert Context().assuming(a > 1).holds(proof.finite_if)
    assert not Context().possible(proof.infinite_if & Eq(c, pi))


def test_a_hundred_groups_with_a_power_prior_on_their_scale():
    variances = [k + x**2 for k in range(1, 101)]
    precision, weighted = sum(1 / v for v in variances), sum(k % 7 / v for k, v in enumerate(variances))
    fit = exp(sp.Mul(sp.Pow(weighted, 2), 1 / precision, evaluate=False), evaluate=False)
    weight = sp.Mul(x**a, fit, precision**-HALF, *(v**-HALF for v in variances), evaluate=False)
    assert Context().reduce(decide(Weight.of(weight), POSITIVE, Context()).finite_if) == (a > -1) & (a < 98)


def witnesses(weight, axis):
    return [step for step in decide(Weight.of(weight), axis, Context()).steps if step.shows == "infinite"]


def test_the_witness_names_the_pole_and_its_order():
    (step,) = witnesses(exp(-x) / sp.sinh(2 * x), POSITIVE)
    assert "near x = 0 the weight behaves like 1/x" in sentence(step).lower()
    assert (step.relation, step.after) == ("~", 1 / (2 * x))


def test_the_witness_names_the_tail_and_the_side():
    assert [step.names["point"] for step in witnesses(x**2, LINE)] == [-oo, oo]
    assert [step.names["point"] for step in witnesses(exp(x), LINE)] == [oo]
    assert "just below x = 0" in sentence(*witnesses(exp(-1 / x - x**2), LINE)).lower()


def test_the_witness_names_the_term():
    assert "term at n = 3" in sentence(*witnesses(1 / (n - 3) ** 2, integers(0)))
    assert witnesses(exp(-x) + 1 / x**2, POSITIVE)[0].names["term"] == 1 / x**2
