"""Gaussian fields (row 18 of a course), against dense linear algebra and exact determinants."""

import pickle

import mpmath
import networkx as nx
import numpy as np
import pytest
import sympy as sp
from scipy import sparse, stats

import symz
from symz.gaussian.positive_definite import Symmetric
from symz.models import gaussian_field

x = sp.IndexedBase("x")


def random_field(seed, size):
    rng = np.random.default_rng(seed)
    root = rng.normal(size=(size, size)) * (rng.random((size, size)) < 0.15) + 2 * np.eye(size)
    return root @ root.T + 0.1 * np.eye(size), rng.normal(size=size)


def laplacian(side, weights=None):
    graph = nx.grid_2d_graph(side, side)
    if weights is not None:
        nx.set_edge_attributes(graph, {edge: weights.uniform(0.1, 3) for edge in graph.edges}, "weight")
    return nx.laplacian_matrix(graph)


def test_z_is_the_inverse_root_of_the_determinant():
    model = gaussian_field([[2, -1, 0], [-1, 2, -1], [0, -1, 2]])
    assert sp.simplify(model.partition().expr - (2 * sp.pi) ** sp.Rational(3, 2) / 2) == 0
    assert list(model.graph().edges) == [(x[1], x[2]), (x[2], x[3])]
    assert model.separated(x[1], x[3], given=x[2]) and model.expectation(x[1] * x[3]).expr == sp.Rational(1, 4)
    assert model.conditional(x[1], given=(x[2], x[3])).law.parameters == {"mean": x[2] / 2, "variance": sp.S.Half}


@pytest.mark.parametrize("store", [np.array, sparse.csr_array, sparse.coo_matrix, np.ndarray.tolist])
def test_log_partition_matches_dense_algebra(store):
    q, h = random_field(0, 40)
    expected = (40 * np.log(2 * np.pi) - np.linalg.slogdet(q)[1] + h @ np.linalg.solve(q, h)) / 2
    model = pickle.loads(pickle.dumps(gaussian_field(store(q), h)))
    assert model.normalizability().finite_if is sp.true
    assert model.log_partition().value == pytest.approx(expected, 1e-12)


def test_marginals_conditionals_and_entropy():
    q, h = random_field(1, 40)
    model, covariance = gaussian_field(q, h), np.linalg.inv(q)
    mean = covariance @ h
    assert model.marginal(x[7])(0.3) == pytest.approx(stats.norm(mean[6], covariance[6, 6] ** 0.5).pdf(0.3), 1e-9)
    assert float(model.variance(x[1] + x[2])) == pytest.approx(covariance[:2, :2].sum(), 1e-9)
    assert float(model.entropy()) == pytest.approx(stats.multivariate_normal(mean, covariance).entropy(), 1e-9)
    assert model.mode()[x[3]] == pytest.approx(mean[2])
    seen = model.given({x[1]: 0.5, "x[40]": -2})
    ends = np.ix_([0, 39], [0, 39])
    density = stats.multivariate_normal(mean[[0, 39]], covariance[ends]).logpdf([0.5, -2])
    assert seen.log_partition().value - model.log_partition().value == pytest.approx(density, 1e-10)
    shifted = mean[4] + covariance[4, [0, 39]] @ np.linalg.solve(covariance[ends], [0.5, -2] - mean[[0, 39]])
    assert float(seen.expectation(x[5])) == pytest.approx(shifted, 1e-9)


def test_answers_from_doubles_claim_no_more_digits_than_they_have():
    model = gaussian_field([[2.123456789, -1], [-1, 2]], [1, 0])
    spread = sp.sqrt(2 / (2 * sp.Rational("2.123456789") - 1))
    below = ((1 - sp.erf(spread / sp.sqrt(2))) / 2).evalf(40)
    for found in (model.probability(x[1] < 0).evaluate(digits=30), model.cdf(0, x[1], digits=30, timeout=60)):
        assert 8 <= found.digits < 15 and abs(sp.Float(found.shown, 40) - below) < 10.0**-found.digits
    assert model.density()(0, 0) == pytest.approx(1 / float(model.partition()))


def test_rounding_noise_is_not_shown_as_a_term():
    line = sparse.diags_array([-1, 2.1, -1], offsets=[-1, 0, 1], shape=(201, 201))
    model = gaussian_field(line, np.linspace(-100, 100, 201))
    assert model.expectation(x[101]).expr == 0 and model.marginal(x[150]).expr.has(x[150])
    assert not model.conditional(x[3], given=(x[2], x[1])).expr.has(x[1])
    centred = gaussian_field(line).expectation(x[1] * x[201])
    assert float(centred) == pytest.approx(1 / np.linalg.det(line.toarray()), rel=1e-9, abs=0)


def test_samples_have_the_mean_and_the_covariance():
    q, h = random_field(2, 12)
    scale = np.geomspace(1e-3, 1e3, 12)
    drawn = gaussian_field(q * np.outer(scale, scale), h * scale).sample(40_000, seed=0)
    assert np.array_equal(drawn[x[2]], drawn[x][:, 1]) and len(drawn) == 12
    white = (drawn[x] * scale - np.linalg.solve(q, h)) @ np.linalg.cholesky(q)
    assert np.abs(white.mean(axis=0)).max() < 0.02 and np.abs(np.cov(white.T) - np.eye(12)).max() < 0.03


def test_digits_beyond_doubles_and_a_matrix_that_doubles_cannot_hold():
    size = 16
    hilbert = sp.Matrix(size, size, lambda i, j: sp.Rational(1, i + j + 1))
    found = gaussian_field(hilbert, [1] * size).log_partition(digits=30)
    expected = (size * sp.log(2 * sp.pi) - sp.log(hilbert.det()) + size**2) / 2
    with mpmath.workdps(40):
        assert found.digits == 30 and abs(found.value - mpmath.mpf(expected.evalf(40))) < 1e-27


@pytest.mark.parametrize("side", [3, 30])
def test_a_laplacian_is_singular_along_the_constant(side):
    verdict = gaussian_field(laplacian(side)).normalizability()
    assert verdict.infinite_if is sp.true and "(1, 1, 1, 1" in verdict.reason
    with pytest.raises(symz.Divergent):
        gaussian_field(0.1 * laplacian(side) - 1e-9 * sparse.eye_array(side**2)).log_partition()
    assert gaussian_field(laplacian(side) + 1e-9 * sparse.eye_array(side**2)).normalizability().finite_if is sp.true


@pytest.mark.parametrize("seed", range(6))
def test_rounding_never_makes_a_singular_matrix_definite(seed):
    rng = np.random.default_rng(seed)
    thin = rng.normal(size=(8, 7))
    for matrix in (laplacian(5, rng), laplacian(22, rng), laplacian(4, rng).astype(np.float32), thin @ thin.T):
        model = gaussian_field(matrix)
        assert model.normalizability().finite_if is sp.false
        with pytest.raises(symz.SymzError):
            model.log_partition()


@pytest.mark.parametrize("size", [6, 500])
def test_the_offending_direction_does_offend(size):
    rng = np.random.default_rng(size)
    band = sparse.diags_array(
        [rng.integers(1, 4, size - 1), rng.integers(1, 4, size - 1)],
        offsets=[0, 1],
        shape=(size - 1, size),
        dtype=float,
    )
    for matrix in (band.T @ band - sparse.eye_array(size) / 2, sparse.block_diag([np.eye(size), [[4, 6], [6, 9]]])):
        form = symz.Quadratic(x, matrix)
        found = Symmetric(form.size, form.rows, form.columns, form.entries, form.rounding).definiteness
        assert found.holds is False and found.direction.any()
        assert found.direction.astype(float) @ matrix @ found.direction.astype(float) <= 0


def test_a_conditional_can_be_proper_where_the_field_is_not():
    model = gaussian_field(laplacian(2))
    assert model.given({x[1]: 3}).expectation(x[4]).expr == 3
    assert model.conditional(x[1], given=(x[2], x[3], x[4])).law.parameters["mean"].expand() == (x[2] + x[3]) / 2


def test_symbolic_entries():
    r = sp.Symbol("r")
    model = gaussian_field([[1, r], [r, 1]])
    assert model.parameters == (r,) and model.normalizability().finite_if.as_set() == sp.Interval.open(-1, 1)
    assert model.log_partition(at={r: 0.6}).value == pytest.approx(np.log(2 * np.pi / 0.8))


@pytest.mark.parametrize(
    ("build", "cause"),
    [
        (lambda: gaussian_field([[1, 2], [0, 1]]), "symmetric"),
        (lambda: gaussian_field([[1, 2, 3]]), "square"),
        (lambda: gaussian_field([[1, 2], [3]]), "different lengths"),
        (lambda: gaussian_field([[np.nan]]), "finite real"),
        (lambda: gaussian_field([[1j]]), "finite real"),
        (lambda: gaussian_field([["1"]]), "finite real"),
        (lambda: gaussian_field(np.eye(2), [1]), "2 entries"),
        (lambda: symz.Model(symz.Quadratic(x, np.eye(2)), over={x: symz.Reals**3}), "2 rows"),
        (lambda: gaussian_field(np.eye(2)).given({x[3]: 1}), "evidence"),
    ],
)
def test_bad_input_names_its_cause(build, cause):
    with pytest.raises(symz.BadInput, match=cause):
        build()


def test_a_field_that_is_indefinite_by_rounding_alone_is_not_decided():
    for matrix, outcome in [
        ([[1 / 3, 1 / 7], [1 / 7, 3 / 49]], "undecided"),
        ([[1 / 3, 1 / 7], [1 / 7, 1 / 49]], "diverges"),
    ]:
        assert symz.models.gaussian_field(np.array(matrix)).normalizability().outcome == outcome
