"""Means of sums, full conditionals, cuts and long data. Expected values are worked by hand or by quadrature."""

import math

import numpy as np
import pytest
import sympy as sp
from scipy import integrate, special
from sympy import Product, Sum, exp

import symz
from symz import Binary, Model, Reals, Spins, parse
from symz.weight.plate import over_symbols
from symz.weight.problem import StateSum

s, w, x = map(sp.IndexedBase, "swx")
i, j, k, n = sp.symbols("i j k n", integer=True, positive=True)
J, v = sp.symbols("J v")
ALL = (i, 1, n)
AROUND_CAUCHY = Model(exp(-Sum((x[i] - v) ** 2, ALL)) / (1 + v**2), {x: Reals**n, v: Reals})
CAUCHY = Model(Product(1 / (1 + x[i] ** 2), ALL), {x: Reals**n})


def mean(model, f, **at):
    return float(model.expectation(f, timeout=60).evaluate(at))


def test_terms_without_a_mean_may_cancel():
    assert mean(AROUND_CAUCHY, Sum(x[i], ALL) - n * v + 1, n=3) == 1
    with pytest.raises(symz.Undecided):
        mean(AROUND_CAUCHY, Sum(w[i] * x[i], ALL), n=2, w=[1, -1])
    with pytest.raises(symz.Undecided):
        mean(CAUCHY, Sum(x[i], ALL) - Sum(x[i + 1], (i, 0, n - 1)), n=2)


@pytest.mark.parametrize(("model", "term"), [(CAUCHY, x[i]), (AROUND_CAUCHY, x[i]), (AROUND_CAUCHY, i * x[i] ** 2)])
def test_terms_that_cannot_cancel_leave_no_mean(model, term):
    with pytest.raises(symz.Divergent):
        mean(model, Sum(term, ALL), n=2)


def test_an_index_from_zero_is_not_positive():
    assert mean(Model(1, {s: Spins(n)}), Sum(s[1] * s[i + 1], (i, 0, n - 1)), n=3) == 1
    forced, plain = Model(Product(s[i + 1], (i, 1, n - 1)), {s: Binary(n)}), sp.Symbol("i")
    assert mean(forced, Sum(s[plain + 1], (plain, 0, n - 1)), n=2) == 1.5
    counted = Model(Product(1 + (2 * i - 1) * s[i + 1] * 2, (i, 0, n - 1)), {s: Binary(n)})
    with pytest.raises((symz.NotAWeight, symz.Undecided)):
        counted.partition(timeout=60).evaluate({n: 2})


def test_the_square_of_a_sum_has_a_diagonal():
    found = mean(Model(exp(J * Sum(s[i], ALL)), {s: Spins(n)}), Sum(s[i], ALL) ** 2, n=4, J=0.3)
    assert found == pytest.approx(4 + 12 * math.tanh(0.3) ** 2)


def test_a_sum_stays_within_its_vector():
    found = Model(1, {s: Binary(n)}).expectation(Sum(s[i], (i, 1, k)), timeout=60)
    assert float(found.evaluate({n: 4, k: 3})) == 1.5
    with pytest.raises(symz.Undecided):
        found.evaluate({n: 4, k: 5})


def test_an_index_is_not_captured():
    tails = Model(Product((1 + x[i] ** 2) ** -w[i], ALL), {x: Reals**n})
    assert mean(tails, Sum(x[i] ** 2, ALL), n=2, w=[2, 3]) == pytest.approx(1 + 1 / 3)
    drives = Model(exp(Sum(s[i] * Sum(w[j] * i * j, (j, 1, n)), ALL)), {s: Binary(n)})
    assert mean(drives, s[j], n=2, j=2, w=[0.1, 0.2]) == pytest.approx(special.expit(1))


@pytest.mark.parametrize(
    "cuts",
    [Product(s[i], ALL) * (1 - s[n]), Product(s[i] * (1 - s[i + 1]), (i, 1, n - 1))],
)
def test_cuts_that_leave_no_room_do_not_diverge(cuts):
    verdict = Model(cuts, {s: Binary(n), x: Reals**n}).normalizability(timeout=60)
    assert verdict.infinite_if.subs(n, 3) == sp.false


@pytest.mark.parametrize("cuts", [Product(s[i], ALL) * s[1], Product(1 - s[i] * s[i + 1], (i, 1, n - 1))])
def test_cuts_that_leave_room_do(cuts):
    assert Model(cuts, {s: Binary(n), x: Reals**n}).normalizability(timeout=60).infinite_if.subs(n, 3) == sp.true


@pytest.mark.parametrize(("position", "field"), [(1, -1), (2, 2), (4, 1)])
def test_a_spin_given_the_rest_sees_its_neighbours(position, field):
    found = Model(exp(J * Sum(s[i] * s[i + 1], (i, 1, n - 1))), {s: Spins(n)}).conditional(s[k], s, timeout=60)
    state = [1, -1, 1, 1]
    expected = special.expit(2 * 0.4 * field * state[position - 1])
    assert float(found.evaluate({n: 4, k: position, J: 0.4, s: state})) == pytest.approx(expected)


def test_the_rest_of_a_vector_of_known_size():
    found = parse("exp(s[1] s[2] + s[2] s[3])", over="s in {0,1}^3").conditional(s[2], s)
    assert float(found.evaluate({s: [1, 1, 0]})) == pytest.approx(special.expit(1))
    with pytest.raises(symz.BadInput, match="fixes"):
        Model(1, {s: symz.Simplex(n)}).conditional(s[k], s)
    with pytest.raises(symz.BadInput, match="not both"):
        Model(1, {s: Binary(n)}).conditional(s, s[1])


def test_a_premise_is_no_condition_on_the_sign():
    verdict = Model(exp(x[1] * x[n] - Sum(x[i] ** 2, ALL)), {x: Reals**n}).normalizability(timeout=60)
    assert "negative" not in str(verdict.claims) and verdict.finite_if.subs(n, 1) == sp.false


def test_a_form_sees_the_symmetric_part_of_its_matrix():
    model = parse("exp(-sum(x[i] A[i,j] x[j], i=1..n, j=1..n)/2 + sum(h[i] x[i], i=1..n))", over="x in R^n")
    found = model.partition(timeout=60).evaluate({"n": 2, "A": [[2, 7], [-5, 3]], "h": [1, 0]})
    assert float(found) == pytest.approx(2 * math.pi / math.sqrt(5) * math.exp(0.3))
    assert model.normalizability().requires == sp.true


def test_a_site_without_a_closed_form():
    def moment(power, pull):
        return integrate.quad(lambda t: t**power * math.exp(-(t**4) - t**3 - pull * t), -9, 9)[0]

    model = Model(exp(-Sum(x[i] ** 4 + x[i] ** 3 + w[i] * x[i], ALL)), {x: Reals**n})
    assert mean(model, Sum(x[i], ALL), n=2, w=[1, 2]) == pytest.approx(sum(moment(1, p) / moment(0, p) for p in (1, 2)))


def test_a_sum_left_standing_keeps_its_variable():
    left = StateSum(sp.KroneckerDelta(s[j], s[2]) * 3 ** s[j], sp.Tuple(s[j]), sp.Tuple((0,), (1,)))
    assert float(symz.Result("Z", over_symbols(left)).evaluate({j: 2, s: [0, 1]})) == 3


def test_the_cases_of_an_inner_sum_stay_inside_it():
    model = parse("exp(-x prod(1 + sum([j > i] y[j]^2, j=1..n), i=1..n))", over="x > 0")
    assert float(model.partition(timeout=60).evaluate({"n": 3, "y": [1, 2, 3]})) == pytest.approx(1 / 140)


def test_what_is_assumed_of_all_entries_is_used():
    found = parse("exp(-sum(y[i] x[i]^2, i=1..n))", over="x in R^n", assume="y[i] > 1").partition(timeout=60)
    assert found.condition == sp.true
    assert float(found.evaluate({"n": 2, "y": [2, 8]})) == pytest.approx(math.pi / 4)


def test_long_data_are_added_up_as_numbers():
    data = np.random.default_rng(0).normal(size=1000)
    bits = Model(exp(Sum(w[i] * s[i], ALL) - 4 * n / 5), {s: Binary(n)}).partition(timeout=60)
    found = bits.evaluate({n: len(data), w: data})
    assert math.log(float(found)) == pytest.approx(np.logaddexp(0, data).sum() - 800, abs=1e-9)
    normal = parse("prod(exp(-(y[i] - mu)^2/(2 t^2))/t, i=1..n)/t", over="mu in R, t > 0")
    spread = normal.variance("mu", timeout=60)
    assert float(spread.evaluate({"n": 1000, "y": data})) == pytest.approx(data.var() / 997)
    with pytest.raises(symz.Divergent):
        spread.evaluate({"n": 1000, "y": [0.1] * 1000})


def test_each_of_many_entries_must_meet_its_condition():
    z = Model(exp(-Sum(w[i] * x[i] ** 2, ALL)), {x: Reals**n}).partition(timeout=60)
    assert float(z.evaluate({n: 100, w: [2, 8] * 50})) == pytest.approx((math.pi / 4) ** 50)
    with pytest.raises(symz.Divergent):
        z.evaluate({n: 100, w: [*[1] * 99, 0]})
