"""Text stands for any formula, event, variable or value, in the model's own names."""

import math

import pytest
import sympy as sp

import symz

x, y = sp.symbols("x y")
r = sp.Symbol("r", positive=True)


@pytest.mark.parametrize(
    "build",
    [
        lambda: symz.Model("exp(-r x - y)", over="x, y > 0"),
        lambda: symz.Model(["exp(-r x)", sp.exp(-y)], over={(x, y): symz.PositiveReals}),
        lambda: symz.Model(sp.exp(-r * x - y), over={"x": "(0, oo)", "y": symz.PositiveReals}),
        lambda: symz.Model(sp.exp(-r * x - y), over=["x > 0", "y > 0"]),
        lambda: symz.Model("exp(-r x); exp(-y)", over={"x, y": "R+"}, assume="r > 0"),
        lambda: symz.Model.from_energy(["r x", y], over="x, y > 0"),
    ],
)
def test_text_and_objects_mix(build):
    model = build()
    assert model.expectation("x^2 y", at={"r": "1/3"}).expr == 18
    assert model.variance("2x + y", at="r = 1").expr == 5
    assert model.probability("x > 1, y > 2", at={"r": "pi/2"}).expr == sp.exp(-sp.pi / 2 - 2)


def test_an_energy_keeps_the_bounds_that_hold_variables():
    assert symz.Model.from_energy("0", over="0 < x < y < 1").partition().expr == sp.Rational(1, 2)


def test_variables_and_evidence():
    model = symz.Model("x y exp(-x y - x)", over="x, y > 0")
    assert model.conditional("y", given="x = 1/2").expr == y * sp.exp(-y / 2) / 4
    assert model.given({"x": "1/2"}).expectation("y").expr == 4
    assert list(symz.Model("1", over="b in (0,1)^3").marginal("b[1 + 1], b_3").over) == [
        sp.IndexedBase("b")[k] for k in (2, 3)
    ]
    assert symz.Model("exp(a b + b c)", over="a, b, c in {0,1}").blanket("a, c") == (sp.Symbol("b"),)


def test_values():
    model = symz.Model("exp(-r x)", over="x > 0")
    assert model.cdf("1/2", at={"r": "ln(4)"}).value == pytest.approx(0.5)
    assert model.quantile("3/4", at="r = ln(2)").value == pytest.approx(2)
    assert model.log_partition({"r": ["1/e", "e"]}).value == pytest.approx([1, -1])
    assert model.density()("1/2", at={"r": "2/1"}) == pytest.approx(2 / math.e)
    assert model.partition().evaluate({"r": "1/3"}).value == 3


def test_named_states_and_finite_questions():
    model = symz.Model("1 + 2 [sky = rain] k", over="sky in {sun, rain}, k in 0..1")
    assert model.probability("sky = rain").expr == sp.Rational(2, 3)
    assert model.ratio("sky = rain and k = 1", "sky = sun").expr == sp.Rational(3, 2)
    assert model.given("sky = rain").expectation("k").expr == sp.Rational(3, 4)
    mean = model.gibbs(seed=0).expectation("2k")
    assert abs(mean.value - 4 / 3) < 5 * mean.error


def test_a_coordinate_at_any_position():
    model = symz.Model("exp(sum(b[i] s[i], i=1..n))", over="s in {0,1}^n")
    assert str(model.probability("s[j] = 1").expr) == "sigmoid(b[j])"
    assert model.expectation("sum(s_i, i=1..n)", at="n = 2, b = (0, ln(3))").expr == sp.Rational(5, 4)


def test_names_that_were_not_typed():
    beta, age, e = sp.Symbol("β", positive=True), sp.Symbol("age group"), sp.Symbol("e")
    model = symz.Model(sp.exp(-beta * age - e), over={(age, e): symz.PositiveReals})
    assert model.expectation('β "age group" + e').expr == 2
    assert model.expectation("age group", at="beta = 4").expr == sp.Rational(1, 4)
    assert model.thermodynamics("beta").mean_energy.expr == 1 / beta


@pytest.mark.parametrize("text", ["__import__('os')", "x +", "x, 2", "f(x)", "9^9^9^9", ""])
def test_mistakes_are_placed(text):
    with pytest.raises(symz.BadInput, match="In the formula"):
        symz.Model("exp(-x)", over="x > 0").expectation(text)


@pytest.mark.parametrize(
    ("potential", "over", "at", "value", "density"),
    [
        ("exp(-(x - a)^2)", "x in R", {"a": 10**16 + 1}, 1e16 + 2, math.exp(-1) / math.sqrt(math.pi)),
        ("exp(-(a - b) x)", "x > 0", {"a": 10**20 + 1, "b": 10**20}, 1.0, math.exp(-1)),
        ("exp(-(a - 1)*10^30 x)", "x > 0", {"a": "1 + 10^-30"}, 1.0, math.exp(-1)),
        ("exp(a - x)", "x > a", {"a": 10**16 + 1}, 1e16, 0),
    ],
)
def test_a_density_at_floats_keeps_its_parameters_exact(potential, over, at, value, density):
    assert symz.Model(potential, over).density()(value, at=at) == pytest.approx(density, rel=1e-7)


def test_an_integer_is_not_rounded_to_a_float():
    with pytest.raises(symz.BadInput, match="evaluate"):
        symz.Model("1/k^2", over="k in 1..oo").density()(10**16 + 1)
