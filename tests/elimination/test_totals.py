"""One model for each move: its exact condition, its formula against quadrature, and each step's equation."""

import pytest
import sympy as sp
from sympy import Abs, Heaviside, Max, Min, Piecewise, cos, exp, factorial, pi, sin, sqrt

from symz.algebra import Context
from symz.core.derivation import sentence
from symz.elimination import prove, reduce, total
from symz.weight import Problem
from symz.weight.problem import StateSum
from tests.elimination.problems import (
    HALF,
    a,
    axes,
    b,
    c,
    choices,
    claims,
    counts,
    j,
    k,
    lines,
    numeric_total,
    numeric_value,
    p,
    q,
    rays,
    units,
    value_at,
    x,
    y,
    z,
)

POINT = {a: sp.Rational(5, 2), b: sp.Rational(2, 3), c: sp.Rational(3, 2)}
MODELS = {
    "independence": (exp(-a * x**2 - b * p), (*lines(x), *rays(p)), (a > 0) & (b > 0)),
    "gaussian-block": (exp(-a * x**2 - 2 * b * x * y - c * y**2 + x), lines(x, y), (a > 0) & (a * c > b**2)),
    "complete-square": ((x - y) ** 2 * exp(-a * (x**2 + y**2)), lines(x, y), a > 0),
    "eliminate": (p ** (k + a - 1) * exp(-(b + 1) * p) / factorial(k), (*rays(p), *counts(k)), (a > 0) & (b > 0)),
    "scaling": (p ** (b / 2) * exp(-a * p * q) / (p + q), rays(p, q), (a > 0) & (b > -2) & (b < 2)),
    "shells": (exp(-a * sqrt(x**2 + 2 * y**2)), lines(x, y), a > 0),
    "linear-forms": (1 / (sp.cosh(x + y) * sp.cosh(x - a * y)), lines(x, y), sp.Ne(a, -1)),
    "shear": ((1 + Abs(y - x**2)) ** -4 * exp(-a * x**2), lines(x, y), a > 0),
    "cut": (exp(-a * Abs(x) - a * Abs(y) - b * Abs(x - y)), lines(x, y), (a > 0) & (a + b > 0)),
    "cut-cone": (exp(-a * p - b * q - Max(p, q)), rays(p, q), (a > -1) & (b > -1) & (a + b > -1)),
    "cut-square": (Min(p, q) ** a * Max(p, q) ** b, units(p, q), (a > -1) & (a + b > -2)),
    "excess": (Piecewise(((q - p) ** b * exp(-a * q), p < q), (0, True)), rays(p, q), (a > 0) & (b > -1)),
    "roots": (
        Piecewise(((p - x**2) ** b * exp(-a * p) * (1 + x**2), x**2 < p), (0, True)),
        (*lines(x), *units(p)),
        b > -1,
    ),
    "linearity": ((exp(-(x**2)) + exp(-(y**2))) * exp(-a * (x - y) ** 2), lines(x, y), a > 0),
    "convolution": ((j + k + 1) ** (-a - 3), counts(j, k), a > -1),
    "odds": ((1 - p) * (p + (1 - p) * q) ** b * p**a, units(p, q), (a > -1) & (a + b > -2)),
    "circle": (exp(a * cos(x - y) + b * cos(y)), axes(0, 2 * pi, x, y), sp.true),
    "sphere": (sin(x) * exp(a * sin(x) * cos(y) + b * cos(x)), (*axes(0, pi, x), *axes(0, 2 * pi, y)), sp.true),
    "recentre": (
        (2 * x + 1) ** b * exp(-(2 * x + 1) * (y**2 + a)),
        (*axes(-HALF, sp.oo, x), *lines(y)),
        (a > 0) & (b > -HALF),
    ),
}
GRID = [{a: sp.S(i) / 4, b: sp.S(n) / 2, c: sp.S.One} for i in (-8, -4, -2, 0, 1, 4, 8) for n in (-4, -2, -1, 0, 2)]


@pytest.mark.parametrize("name", MODELS)
def test_a_move_gives_the_exact_condition_the_value_and_true_steps(name):
    weight, domain, condition = MODELS[name]
    problem = Problem(weight, domain)
    solved = total(problem, Context())
    assert any(name.startswith(step.rule) for step in solved.proof.steps)
    for proof in (solved.proof, prove(problem, Context())):
        assert [claims(proof, point) for point in GRID] == [{bool(condition.xreplace(point))} for point in GRID]
    assert not solved.value.has(sp.Integral, sp.Sum)
    assert value_at(solved.value, POINT) == pytest.approx(numeric_total(problem, POINT), rel=5e-3)
    for step in solved.proof.steps:
        assert "{" not in sentence(step)
        if step.before is not None and step.relation == "=":
            free = sorted((step.before.free_symbols | step.requires.free_symbols) - set(POINT), key=str)
            point = POINT | {s: sp.S(2) if s.is_integer else sp.Rational(3 + n, 7) for n, s in enumerate(free)}
            if step.requires.subs(point) is sp.true:
                assert numeric_value(step.before, point) == pytest.approx(numeric_value(step.after, point), rel=5e-3)


def test_a_degenerate_face_is_solved_afresh():
    problem = Problem(exp(-a * p**2 - y**2 + 2 * p * y - b * p), (*rays(p), *lines(y)))
    solved = total(problem, Context())
    assert claims(solved.proof, {a: 1, b: 0}) == {False}
    assert value_at(solved.value, {a: 1, b: 2}) == pytest.approx(float(sqrt(pi) / 2))


def test_a_total_that_only_exists_on_a_face_has_its_formula_there():
    solved = total(Problem(exp(-(x**2) / 2 + a * x * k) / factorial(k), (*lines(x), *counts(k))), Context())
    assert [claims(solved.proof, {a: value}) for value in (0, HALF)] == [{True}, {False}]
    assert solved.value == sqrt(2 * pi) * sp.E


def test_a_zero_factor_beats_an_infinite_one():
    proof = prove(Problem(Heaviside(p - a) * x**2, (*units(p), *lines(x))), Context())
    assert [claims(proof, {a: value}) for value in (HALF, 1, 2)] == [{False}, {True}, {True}]


def test_divergence_where_the_rest_of_the_weight_vanishes_does_not_count():
    proof = prove(Problem(Heaviside(y - a) * exp(-(y - 1) * x**2 - y**2), lines(x, y)), Context())
    assert [claims(proof, {a: value}) for value in (0, 1, 2)] == [{False}, {True}, {True}]


def test_a_formula_may_fail_where_the_weight_vanishes():
    solved = total(Problem(k * exp(-k * x**2 - k) * sqrt(k), (*lines(x), *counts(k))), Context())
    assert value_at(solved.value, {}) == pytest.approx(float(sqrt(pi) * sp.E / (sp.E - 1) ** 2))


def test_negative_factors_may_make_a_positive_weight():
    problem = Problem(x * y * exp(x + a * y), axes(-sp.oo, 0, x, y))
    assert total(problem, Context()).value == a**-2
    assert claims(prove(problem, Context()), {a: 0}) == {False}


def test_one_bad_state_makes_a_mixed_total_infinite():
    proof = prove(Problem(exp(-(a + z) * x**2), lines(x), choices((-1, 0, 1), z)), Context())
    assert [claims(proof, {a: value}) for value in (1, 2)] == [{False}, {True}]


def test_a_signed_total_is_a_moment():
    moment = total(Problem(x * y * exp(-(x**2) - y**2 + x * y), lines(x, y)), Context(), finite=True, signed=True)
    assert moment.value == sp.simplify(2 * pi / sqrt(3) / 3)


def test_what_has_no_closed_form_stays_in_the_fewest_and_the_own_variables():
    solved = total(Problem(exp(-((x - y) ** 2) - y**4 - y), lines(x, y)), Context())
    assert solved.value == sqrt(pi) * sp.Integral(exp(-(y**4) - y), (y, -sp.oo, sp.oo))
    assert solved.proof.finite_if is sp.true


def test_a_reason_says_which_variables_it_speaks_of():
    problem = Problem(exp(-((x - 1) ** 2) - x**2 / p**2) / p**2, (*lines(x), *rays(p)))
    [reason] = [sentence(step) for step in prove(problem, Context()).steps if step.shows == "infinite"]
    assert reason.startswith("With x eliminated, near p = 0")


def test_reduced_problems_add_up_to_the_total():
    weight = exp(-(x**4) - x - y**4 + y * z - p * (1 + x**2))
    problem = Problem(weight, (*lines(x, y), *rays(p)), choices((0, 1), z))
    parts, _ = reduce(problem, Context())
    assert all(p not in part.variables and not part.weight.has(sp.Integral, StateSum) for part in parts)
    assert sum(map(numeric_total, parts)) == pytest.approx(numeric_total(problem, nodes=110), rel=1e-5)
