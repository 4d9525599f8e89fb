import math
import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import sympy as sp
from scipy import stats
from sympy import exp, factorial

import symz
from symz import elimination
from symz.core.steps import Proof

x, y, a, n = sp.symbols("x y a n")


def on_line(weight):
    return symz.Model(weight, over={x: symz.Reals})


def test_a_number_with_no_closed_form():
    # Expanding exp(-x) gives Z as a series of gamma functions.
    series = sum(sp.gamma(sp.Rational(2 * k + 1, 4)).evalf(50) / (2 * factorial(2 * k)) for k in range(40))
    estimate = on_line(exp(-(x**4) - x)).log_partition(digits=30, timeout=None)
    assert abs(sp.Float(estimate.exp().value, 50) - series) <= estimate.exp().error < 1e-29
    assert pickle.loads(pickle.dumps(estimate)).shown == estimate.shown


def test_existence_comes_first():
    model = on_line(exp(-a * x**2))
    for at in ({a: 0}, {a: [1, 2, -1]}):
        with pytest.raises(symz.Divergent, match="tends to"):
            model.log_partition(at=at, assume_finite=True, timeout=None)
    with pytest.raises(symz.ZeroMass):
        on_line(sp.Max(0, a - x**2)).log_partition(at={a: -1}, timeout=None)


def test_open_existence_must_be_vouched_for(monkeypatch):
    monkeypatch.setattr(elimination, "prove", lambda *_: Proof())
    model = on_line(exp(-(x**4)))
    with pytest.raises(symz.Undecided, match=r"suggest ln Z = 0\.59487.*assume_finite"):
        model.log_partition(timeout=None)
    assert model.log_partition(assume_finite=True, timeout=None).value == pytest.approx(math.log(2 * math.gamma(1.25)))


@pytest.mark.parametrize(
    "options", [{}, {"at": {a: "one"}}, {"at": {a: y}}, {"at": {a: 1, x: 1}}, {"digits": 0}, {"method": "bethe"}]
)
def test_bad_questions(options):
    model = on_line(exp(-(x**4) - a * x))
    model.log_partition(at={a: 1}, timeout=None)
    with pytest.raises(symz.BadInput):
        model.log_partition(**({"at": {a: 1}} if options else {}) | options)


def test_a_sweep_repeats_no_symbolic_work(monkeypatch):
    model, values = on_line(exp(-a * x**4 - x)), np.linspace(1, 3, 12).reshape(3, 4)
    model.log_partition(at={a: [5, 6]}, timeout=None)
    for name in ("prove", "reduce"):
        monkeypatch.setattr(elimination, name, None)
    with ThreadPoolExecutor(2) as pool:
        estimate = model.log_partition(at={a: values}, executor=pool, timeout=None)
    terms = (math.gamma(k / 2 + 0.25) * values ** -(k / 2 + 0.25) / (2 * math.factorial(2 * k)) for k in range(30))
    assert estimate.value == pytest.approx(np.log(sum(terms)), abs=1e-14)
    assert estimate.digits == 15


def test_vectors_and_sizes():
    model = symz.parse("exp(sum(b[i]*x[i], i=1..n))", over="x in {0,1}^n")
    rows = np.array([[0, 0], [800, -1]])
    assert model.log_partition(at={"n": 2, "b": rows}, timeout=None).value == pytest.approx(
        np.logaddexp(0, rows).sum(1)
    )


def test_a_long_range_is_a_series():
    estimate = symz.Model(1 / n, over={n: sp.Range(1, 10**12 + 1)}).log_partition(timeout=None)
    assert estimate.value == pytest.approx(math.log(12 * math.log(10) + np.euler_gamma + 5e-13), abs=1e-14)


@pytest.mark.parametrize(
    ("model", "law"),
    [
        (symz.Model(exp(-x) / x ** sp.Rational(3, 4), over={x: symz.PositiveReals}), stats.gamma(0.25)),
        (on_line(1 / (1 + (x - 100) ** 2)), stats.cauchy(100)),
        (symz.Model(800**x / factorial(x), over={x: sp.S.Naturals0}), stats.poisson(800)),
    ],
)
def test_distribution_functions_and_draws(model, law):
    p = np.array([1e-9, 0.9])
    assert model.quantile(p, digits=10, timeout=None).value == pytest.approx(law.ppf(p), rel=1e-8)
    assert model.cdf(law.ppf(p), timeout=None).value == pytest.approx(law.cdf(law.ppf(p)), rel=1e-9)
    draws, edges = model.sample(20_000, seed=1)[x], law.ppf([0.001, *np.linspace(0.1, 0.9, 9), 0.999])
    counts = np.bincount(np.searchsorted(edges, draws), minlength=12)
    assert stats.chisquare(counts, 20_000 * np.diff([0, *law.cdf(edges), 1])).pvalue > 1e-3
    assert (model.sample(5, seed=2)[x] == model.sample(5, seed=2)[x]).all()


def test_one_of_several_variables():
    symmetric = symz.Model(exp(-((x - 2) ** 4) - y**4 + (x - 2) * y), over={x: symz.Reals, y: symz.Reals})
    assert symmetric.cdf(2, x, digits=8, timeout=None).value == pytest.approx(0.5, abs=1e-8)
    listed = symz.Model(1 + x * y, over={x: range(3), y: range(3)})
    assert listed.cdf([-1, 1, 2], x).value.tolist() == [0, 0.5, 1]
    assert listed.quantile([0.5, 0.51], x).value.tolist() == [1, 2]
    with pytest.raises(symz.BadInput, match="which variable"):
        listed.cdf(1)
