import numpy as np
import pytest
import sympy as sp
from sympy import Integral, Piecewise, Product, Rational, Sum, besseli, besselk, exp, gamma, log, oo, pi, sqrt

from symz import BadInput, Estimate, SymzError, sigmoid, softplus
from symz.numerics import evaluate, evaluate_grid
from symz.numerics.fields import DOUBLE, precise
from symz.numerics.intervals import Valuation
from symz.numerics.program import compiled
from symz.numerics.special_values import SPECIAL

a, x, y = sp.symbols("a x y")
n = sp.Symbol("n", integer=True)
QUARTER = Rational(1, 4)


@pytest.mark.parametrize(
    ("expr", "at", "expected"),
    [
        (log((exp(a) - 1) / a), 1e-30, Rational(1, 2 * 10**30)),
        (softplus(a) * sigmoid(a), 800, 800),
        (gamma(a) / gamma(a + sp.S.Half), 1e40, Rational(1, 10**20)),
        (besseli(-QUARTER, a) - besseli(QUARTER, a), 60, sqrt(2) / pi * besselk(QUARTER, 60)),
        (sqrt(-a) * sqrt(-a - 1), 2, -sqrt(6)),
        (Piecewise((Integral(exp(-a * x), (x, 0, oo)), a > 0), (7, True)), -1, 7),
        (Piecewise((5, sp.Eq(a, 0)), (besseli(QUARTER, 1 / a), True)), 0, 5),
        (abs(gamma(1 + a * sp.I)) ** 2 * Integral(x, (x, 0, 2)), 1, 2 * pi / sp.sinh(pi)),
        (Piecewise((1, 3 * a < 1), (2, True)), Rational(1, 3), 2),
        (Product(1 + a / n**2, (n, 1, oo)), 1, sp.sinh(pi) / pi),
        (Sum((-a) ** n / sp.factorial(n), (n, 0, oo)), 20, exp(-20)),
        (Integral(x, (x, a, 0)), 2, -2),
        (Integral(x**2 * exp(-((x - a) ** 2)), (x, -oo, oo)) / sqrt(pi) - a**2, 1000, sp.S.Half),
        (Integral(log(Integral(exp(-x * y), (y, 0, oo))), (x, 1, a)), 2, 1 - 2 * log(2)),
        (sp.Symbol("e") + sp.E + a, 0, 1 + sp.E),
    ],
)
def test_values_without_overflow_or_cancellation(expr, at, expected):
    estimate = evaluate(expr, {a: at, sp.Symbol("e"): 1})
    expected = sp.N(expected, 40)
    assert abs(sp.Float(estimate.value, 40) - expected) <= estimate.error + abs(expected) / 10**28
    assert estimate.digits == 15


def test_a_total_of_zero():
    estimate = evaluate(Integral(x * exp(-(x**4)), (x, -oo, oo)))
    assert estimate.shown == "0"
    assert estimate.error < 1e-15


@pytest.mark.parametrize("expr", [1 / (a - 1), log(-a), Integral(1 / x, (x, a, oo)), sp.Function("f")(a)])
def test_what_has_no_value_is_refused(expr):
    with pytest.raises(SymzError):
        evaluate(expr, {a: 1})


def test_missing_values_are_named():
    with pytest.raises(BadInput, match="for a"):
        evaluate(a + x, {x: 1})


def test_grids():
    points = np.array([-800, -1e-12, 1e-12, 3, 700])
    assert evaluate_grid((exp(x) - 1 - x) / x**2, {x: points})[1:4] == pytest.approx([0.5, 0.5, (np.exp(3) - 4) / 9])
    assert evaluate_grid(exp(a * x), {x: points, a: 100}, log=True) == pytest.approx(100 * points)
    assert np.isnan(evaluate_grid(sqrt(x), {x: [-1.0]})).all()
    assert evaluate_grid(sp.S(3), {x: points}) == pytest.approx([3] * 5)
    marginal = Integral(exp(-((y - a * x) ** 2)) * y, (y, -oo, oo)) / Integral(exp(-(y**2)), (y, -oo, oo))
    assert evaluate_grid(marginal, {x: points[[0, 3]], a: [[1], [2]]}) == pytest.approx(np.outer([1, 2], [-800, 3]))


@pytest.mark.parametrize(
    ("estimate", "text"),
    [
        (Estimate(2.138695026966321, 4e-16, "m"), "2.13869502696632 ± 4e-16 (m, estimated error)"),
        (Estimate(1e-18, 1e-16, "m", "bound"), "0 ± 1e-16 (m, proved bound)"),
        (
            Estimate(12.3456, 0.002, "m", "standard error"),
            "12.35 ± 2e-3 (m, standard error; 4 of the 15 digits asked for)",
        ),
        (Estimate(1.5, np.inf, "m", "lower bound"), "1.5000000 (m, lower bound)"),
    ],
)
def test_only_the_digits_reached_are_shown(estimate, text):
    assert str(estimate) == text


@pytest.mark.parametrize("expr", [gamma(x), sp.besselj(0, 5 * x), besseli(1, 3 * x) * exp(-3 * x), sp.airyai(-4 * x)])
def test_an_interval_holds_the_turning_point_of_a_special_function(expr):
    program = compiled((("value", expr),), (x,))
    (low,), (high,) = Valuation({}).enclosed(program, DOUBLE, [np.array([[0.25], [2.0]])])[program.outputs[0]]
    values = [float(expr.subs(x, place)) for place in np.linspace(0.25, 2, 15)]
    assert -np.inf < low <= min(values) and max(values) <= high < np.inf


def test_only_what_arb_encloses_is_called_a_bound():
    assert evaluate(besselk(0, a), {a: QUARTER}).kind == "bound"
    found = evaluate(sp.meijerg([[], []], [[0, 0], []], a), {a: 1})
    assert found.kind == "estimate" and found.value == pytest.approx(float(2 * besselk(0, 2)), rel=1e-14)


def test_a_series_is_not_summed_at_a_minute_argument():
    mp = (field := precise(100)).context
    arguments = (np.array([number], object) for number in (mp.mpf(0.5), mp.mpf(2), mp.ldexp(1, -(10**12))))
    assert mp.isnan(SPECIAL["hyperu"](field, *arguments)[0])
