"""A verdict that would change within the rounding of long floats is withheld; any other is given."""

import math

import numpy as np
import pytest
import sympy as sp
from sympy import Interval, Rational, exp, oo

import symz
from symz import Model, PositiveReals, Reals
from symz.backends.formulas.rounding import is_steady
from symz.core.exact import exact

x, y, a, b, p, s = sp.symbols("x y a b p s")
T = 60
TAIL = {x: Interval(1, oo)}


def is_withheld(verdict):
    return verdict.outcome == "undecided" and "rounding of long floats" in verdict.reason


def random_regression(seed, is_collinear):
    """A flat prior. The last predictor is independent, or is made from the others as data often are."""
    random = np.random.default_rng(seed)
    rows, columns = int(random.integers(5, 14)), int(random.integers(1, 3))
    others = random.normal(size=(rows, columns)) * 10.0 ** random.integers(-2, 3, columns)
    others = others.round(2) + 0.01 if random.random() < 0.3 else others
    made = [others @ random.normal(size=columns), (others[:, 0] - others.mean()) / others.std(), 1 - others.sum(1) / 3]
    last = made[random.integers(3)] if is_collinear else random.normal(size=rows)
    design, beta = np.column_stack([np.ones(rows), others, last]), sp.symbols(f"b0:{columns + 2}")
    assert (np.linalg.matrix_rank(design) < len(beta)) == is_collinear
    link = [
        lambda eta, z: exp(-((z - eta) ** 2) / 2),
        lambda eta, z: exp(-(((z - eta) / 0.7) ** 2) / 2),
        lambda eta, z: symz.sigmoid(eta) * symz.sigmoid(-eta),
        lambda eta, z: exp(2 * eta - exp(eta)),
    ][seed % 4]
    predictors = [sp.Add(*(float(u) * each for u, each in zip(row, beta, strict=True))) for row in design]
    return Model([link(eta, float(random.normal())) for eta in predictors], {beta: Reals})


@pytest.mark.parametrize("seed", range(4))
def test_collinear_predictors_never_give_a_proper_posterior(seed):
    verdict = random_regression(seed, True).normalizability(timeout=T)
    assert is_withheld(verdict) or verdict.outcome == "diverges"
    assert random_regression(seed, False).normalizability(timeout=T).outcome == "exists"


def tied(first, second):
    rows = [(-1.0, -1), (first, -1), (second, 1), (2.0, 1)]
    return Model([symz.sigmoid(label * (a + b * u)) for u, label in rows], {(a, b): Reals})


@pytest.mark.parametrize(
    ("model", "at"),
    [
        (Model(x ** (-0.1 * 3 / 0.3), TAIL), None),
        (Model(x**-a, TAIL), {a: 0.1 * 3 / 0.3}),
        (Model([x**-math.pi, (1 + x) ** math.nextafter(math.pi - 1, 0)], TAIL), None),
        (Model(exp(-((a - b) ** 2) * x), TAIL), {a: math.e, b: math.nextafter(math.e, 3)}),
        (Model(exp(-(x**2) - 2 * math.sqrt(3) * x * y - 3 * y**2), {(x, y): Reals}), None),
        (Model(1 / (x - Rational(3, 10)), {x: Interval(0.1 + 0.2, 1)}), None),
    ],
)
def test_a_verdict_on_a_threshold_is_withheld(model, at):
    assert is_withheld(model.normalizability(at=at, timeout=T))
    for question in (model.partition, model.log_partition):
        with pytest.raises(symz.Undecided, match="rounding"):
            question(at=at, timeout=T)


def test_data_that_overlap_only_by_rounding_are_not_called_proper():
    assert is_withheld(tied(0.1 + 0.2, 0.3).normalizability(timeout=T))


@pytest.mark.parametrize(
    ("model", "outcome"),
    [
        (Model(x**-1.0, TAIL), "diverges"),
        (Model(x**-1.000000001, TAIL), "exists"),
        (Model(x**-math.pi, TAIL), "exists"),
        (Model(x ** (-1 / 3), TAIL), "diverges"),
        (Model(x ** (-1 - Rational(1, 10**15)), TAIL), "exists"),
        (Model(x ** (-1 - Rational(1, 10**30)), TAIL), "exists"),
        (Model((x - math.e) ** -0.5, {x: Interval(math.e, 3)}), "exists"),
        (tied(0.3 + 1e-9 / 3, 0.3), "exists"),
        (tied(math.e / 9, math.e / 8), "diverges"),
    ],
)
def test_other_verdicts_stay(model, outcome):
    assert model.normalizability(timeout=T).outcome == outcome


def test_a_bound_on_a_parameter_moves_with_the_floats():
    verdict = Model(x ** (a - math.pi), TAIL).normalizability(timeout=T)
    assert (verdict.finite_if, verdict.open_if) == (a < exact(math.pi) - 1, sp.false)


def test_only_the_doubtful_parameters_are_left_open():
    rows = [(u, 1.8 * u + 32, z) for u, z in zip(np.sqrt([2, 3, 5, 7, 11]).tolist(), [1, 4, 2, 8, 5], strict=True)]
    factors = [exp(-((z - a - b * u - y * v) ** 2) / s**2) / s for u, v, z in rows]
    verdict = Model([s**p, *factors], {(a, b, y): Reals, s: PositiveReals}).normalizability(timeout=T)
    assert is_withheld(verdict)
    assert verdict.infinite_if.subs(p, 5) is sp.true


def test_a_condition_is_steady_away_from_its_border():
    assert is_steady(a > 1, {a: exact(math.pi)})
    assert not is_steady(a > 1, {a: exact(0.1 * 3 / 0.3)})
    assert not is_steady(sp.Ne(a, b), {a: exact(0.1 + 0.2), b: exact(0.3)})
