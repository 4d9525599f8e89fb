"""Small sizes, zero factors, clashing names and positions out of range. Each expected value is worked by hand."""

import math

import pytest
import sympy as sp
from sympy import Product, Sum, exp

import symz
from symz import Model, PositiveReals, Reals, Simplex, Spins

b, s, y = map(sp.IndexedBase, "bsy")
i, j, k, n = sp.symbols("i j k n", integer=True, positive=True)
J, N, a, x = sp.symbols("J N a x")
TOTAL, SQUARES = Sum(s[i], (i, 1, n)), Sum(s[i] ** 2, (i, 1, n))
POWERS = Product(s[i] ** (a - 1), (i, 1, n))


def z(weight, over):
    return Model(weight, over).partition(timeout=60)


@pytest.mark.parametrize(
    ("weight", "domain", "finite", "infinite"),
    [
        (a**2 * exp(-J * SQUARES), Reals**n, {a: 0, J: -1, n: 2}, {a: 1, J: -1, n: 2}),
        (exp(-(s[1] ** 2) - J * SQUARES), Reals**n, {J: -0.5, n: 1}, {J: -0.5, n: 2}),
        (POWERS, Simplex(n), {a: -1, n: 1}, {a: -1, n: 2}),
    ],
)
def test_one_divergent_site_decides_only_if_nothing_offsets_it(weight, domain, finite, infinite):
    verdict = Model(weight, {s: domain}).normalizability(timeout=60)
    assert verdict.infinite_if.subs(finite) == sp.false
    assert (verdict.finite_if.subs(infinite), verdict.infinite_if.subs(infinite)) == (False, True)


def test_a_simplex_has_its_own_total():
    # The integral of t (2 - t) from 0 to 2.
    assert float(z(POWERS, {s: Simplex(n, 2)}).evaluate({n: 2, a: 2})) == pytest.approx(4 / 3)


def test_the_domain_of_a_site_must_be_what_it_seems():
    assert z(1, {s: symz.Power(sp.Interval(0, a), n)}).condition == (a > 0)
    assert z(exp(TOTAL), {s: symz.Power(sp.FiniteSet(0, a), n)}).condition == sp.Ne(a, 0)


@pytest.mark.parametrize(
    ("weight", "over", "at", "expected"),
    [
        (exp(Sum(s[1] * s[i], (i, 1, n))), {s: Spins(n)}, {n: 2}, 2 * math.e**2 + 2),
        (exp(s[j]), {s: Spins(3)}, {j: 2}, 8 * math.cosh(1)),
        (exp(-x * Sum((y[i] - Sum(y[i], (i, 1, n)) / n) ** 2, (i, 1, n))), {x: PositiveReals}, {n: 2, y: [1, 3]}, 0.5),
        (exp(-(x**2) - Sum((y[i] - x) ** 2, (i, 2, n))), {x: Reals}, {n: 1, y: [1]}, math.sqrt(math.pi)),
        (exp(Sum(i * s[i], (i, 1, n))), {s: symz.Binary(n)}, {n: 2}, (1 + math.e) * (1 + math.e**2)),
    ],
)
def test_no_variable_or_index_is_taken_for_another(weight, over, at, expected):
    assert float(z(weight, over).evaluate(at)) == pytest.approx(expected)


@pytest.mark.parametrize("weight", [TOTAL, 1 / (TOTAL - 2) ** 2])
def test_a_sum_of_variables_is_no_parameter(weight):
    assert Model(weight, {s: Spins(n)}).normalizability(timeout=60).outcome == "undecided"


def test_evidence_reaches_a_coordinate_that_a_variable_picks():
    model = Model(exp(s[k]), {s: Spins(3), k: sp.Range(1, 4)})
    assert float(model.given({s[1]: 1}).partition()) == pytest.approx(4 * math.e + 8 * math.cosh(1))
    assert float(model.given({s[1]: 1, k: 1}).partition()) == pytest.approx(4 * math.e)
    with pytest.raises(symz.BadInput, match="position varies"):
        model.marginal(s[k])
    with pytest.raises(symz.BadInput, match="outside the vector"):
        Model(exp(s[k]), {s: Spins(3), k: sp.Range(1, 5)})


def test_evidence_may_lie_outside_a_symbolic_range():
    mass = Model(x, {x: sp.Range(0, n + 1)}).given({x: 7}).partition()
    assert [float(mass.evaluate({n: size})) for size in (6, 7)] == [0, 7]


def test_a_parameter_that_evidence_removes_still_takes_a_value():
    model = Model(exp(a * x), {x: {0, 1}}).given({x: 0})
    assert model.partition(at={a: 2}).expr == 1


def test_a_formula_refuses_sizes_and_positions_that_it_does_not_cover():
    chain = Model(exp(Sum(s[i] * s[i + 1], (i, 1, N - 1))), {s: Spins(N)})
    mean = chain.expectation(s[1] * s[j], timeout=60)
    for at in ({N: 0, j: 1}, {N: 1.5, j: 1}, {N: 3, j: 4}):
        with pytest.raises(symz.BadInput, match="presumes"):
            mean.evaluate(at)
    assert chain.partition(at={N: 1}).expr == 2
    assert z(exp(-x * (1 + Sum(y[i] ** 2, (i, 3, n)))), {x: PositiveReals}).condition == (n >= 2)


def test_a_position_may_be_named_like_an_index():
    mean = Model(exp(-Sum(b[i] * s[i] ** 2, (i, 1, n))), {s: Reals**n}).expectation(s[i] ** 2, timeout=60)
    assert float(mean.evaluate({n: 2, i: 1, b: [2, 1]})) == 0.25
    with pytest.raises(symz.Divergent):
        mean.evaluate({n: 2, i: 1, b: [2, -1]})


def test_variance_of_a_sum_that_names_a_coordinate():
    # s1 (s1 + s2) is 0 or 2, with equal chances.
    spread = Model(exp(J * TOTAL), {s: Spins(n)}).variance(s[1] * TOTAL, timeout=60)
    assert float(spread.evaluate({n: 2, J: 0})) == pytest.approx(1)


def test_a_density_is_zero_off_its_vector_domain():
    assert float(Model(exp(TOTAL), {s: symz.Binary(n)}).density().evaluate({n: 2, s: [2, 0]})) == 0
    density = Model(1, {(x, a, J): Simplex(3)}).density()
    assert density([0.2, 0.9], 0.3, 0.5).tolist() == [2, 0]


def test_an_open_case_does_not_clutter_the_formula():
    found = z(a**TOTAL * (1 - a) ** (n - TOTAL), {s: symz.Binary(n)})
    assert (found.expr, found.fails_if) == (1, False)
