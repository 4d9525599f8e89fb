"""Each formula for symbolic n, at small n, against a sum over all states or a quadrature."""

import itertools
import math

import numpy as np
import pytest
import sympy as sp
from scipy import integrate, stats
from sympy import Eq, KroneckerDelta, Product, Sum, exp

import symz
from symz.weight.spec import written_out

b, c, s, v, h, W, y = map(sp.IndexedBase, "bcsvhWy")
i, j, k, n, m = sp.symbols("i j k n m", integer=True, positive=True)
J, H, a, mu, tau = sp.symbols("J H a mu tau")
B = [0.8, 0.2, -0.5, 0.3]
VALUES = {J: -0.7, H: 0.4}

LINEAR = Sum(b[i] * s[i], (i, 1, n))
BONDS, FIELD = J * Sum(s[i] * s[i + 1], (i, 1, n - 1)), H * Sum(s[i], (i, 1, n))
POTTS = J * Sum(KroneckerDelta(s[i], s[i + 1]), (i, 1, n - 1))
THREE = symz.Power(sp.Range(3), n)

FINITE = {
    "bits": (exp(LINEAR), symz.Binary(n)),
    "bits as a product": (Product(1 + s[i] * b[i] ** 2, (i, 1, n)), symz.Binary(n)),
    "one-hot": (exp(LINEAR), symz.OneHot(n)),
    "one-hot squared": (exp(LINEAR**2 + H * s[1]), symz.OneHot(n)),
    "chain": (exp(BONDS), symz.Spins(n)),
    "chain counted from 2": (exp(Sum(J * s[i - 1] * s[i] + H * s[i], (i, 2, n))), symz.Binary(n)),
    "chain in a field": (exp(BONDS + FIELD), symz.Spins(n)),
    "ring": (exp(BONDS + J * s[n] * s[1]), symz.Spins(n)),
    "ring by remainder": (exp(J * Sum(s[i] * s[sp.Mod(i, n) + 1], (i, 1, n)) + FIELD), symz.Spins(n)),
    "ring with a weak link": (exp(BONDS + H * s[n] * s[1]), symz.Spins(n)),
    "Potts chain": (exp(POTTS), THREE),
    "Potts ring in a field": (
        exp(POTTS + J * KroneckerDelta(s[n], s[1]) + H * Sum(KroneckerDelta(s[i], 0), (i, 1, n))),
        THREE,
    ),
    "hard-core chain": (exp(FIELD) * Product(1 - s[i] * s[i + 1], (i, 1, n - 1)), symz.Binary(n)),
    "Curie-Weiss": (exp(J * Sum(s[i], (i, 1, n)) ** 2 / (2 * n) + FIELD), symz.Spins(n)),
    "all pairs": (exp(J * Sum(s[i] * s[k], (k, i + 1, n), (i, 1, n)) + FIELD), symz.Spins(n)),
}


def enumerated(weight, domain, size):
    formula = written_out(weight.subs(n, size)).subs(VALUES).subs({b[t + 1]: B[t] for t in range(size)})
    if isinstance(domain, symz.OneHot):
        points = [tuple(row) for row in np.eye(size, dtype=int).tolist()]
    else:
        points = list(itertools.product(domain.base, repeat=size))
    return {p: float(formula.subs({s[t + 1]: x for t, x in enumerate(p)})) for p in points}


@pytest.mark.parametrize("name", FINITE)
def test_partition_and_probability(name):
    weight, domain = FINITE[name]
    model = symz.Model(weight, {s: domain})
    z, chance = model.partition(timeout=60), model.probability(Eq(s[j], 1), timeout=60)
    assert not z.expr.has(s) and not chance.expr.has(s)
    for size in (3, 4):
        table, at = enumerated(weight, domain, size), {n: size, b: B[:size], j: 2, **VALUES}
        total = sum(table.values())
        assert float(z.evaluate(at)) == pytest.approx(total, rel=1e-12)
        on = sum(value for point, value in table.items() if point[1] == 1)
        assert float(chance.evaluate(at)) == pytest.approx(on / total, rel=1e-12)


def test_ising_chain_and_ring_are_the_textbook_formulas():
    chain = symz.Model(exp(BONDS), {s: symz.Spins(n)})
    ring = symz.Model(exp(BONDS + J * s[n] * s[1]), {s: symz.Spins(n)})
    for size in range(1, 6):
        at = {n: size, J: 0.3}
        assert chain.partition().expr.subs(at) == pytest.approx(2 * (2 * math.cosh(0.3)) ** (size - 1))
        assert ring.partition().expr.subs(at) == pytest.approx(
            (2 * math.cosh(0.3)) ** size + (2 * math.sinh(0.3)) ** size
        )
    assert ring.free_energy_per_site().expr == -sp.log(2 * sp.cosh(J))
    assert chain.expectation(s[j] * s[k]).expr == sp.tanh(J) ** (k - j)


def test_free_energy_per_site_is_the_largest_eigenvalue():
    found = symz.Model(exp(BONDS + FIELD), {s: symz.Spins(n)}).free_energy_per_site(timeout=60)
    matrix = np.exp([[-0.7 * p * q + 0.2 * (p + q) for q in (-1, 1)] for p in (-1, 1)])
    assert float(found.evaluate(VALUES)) == pytest.approx(-np.log(np.linalg.eigvalsh(matrix)[-1]))


RBM = Sum(b[i] * v[i], (i, 1, n)) + Sum(c[j] * h[j], (j, 1, m)) + Sum(W[i, j] * v[i] * h[j], (i, 1, n), (j, 1, m))
RBM_AT = {n: 2, m: 3, b: B[:2], c: B[1:], W: [[0.1, -0.2, 0.3], [0.4, 0.5, -0.6]]}


def test_rbm_has_a_softplus_free_energy_and_sigmoid_conditionals():
    model = symz.Model(exp(RBM), {v: symz.Binary(n), h: symz.Binary(m)})
    drive = c[j] + Sum(W[i, j] * v[i], (i, 1, n))
    assert model.free_energy(v).expr == -Sum(b[i] * v[i], (i, 1, n)) - Sum(symz.softplus(drive), (j, 1, m))
    assert model.conditional(h[k], given=v).expr.subs(h[k], 1) == symz.sigmoid(drive.subs(j, k))


def test_gaussian_bernoulli_rbm():
    model = symz.Model(exp(RBM - Sum(v[i] ** 2, (i, 1, n)) / 2), {v: symz.Reals**n, h: symz.Binary(m)})
    hidden = np.array(list(itertools.product((0, 1), repeat=3)))
    pulls = B[:2] + hidden @ np.transpose(RBM_AT[W])
    total = 2 * np.pi * np.exp(hidden @ B[1:] + (pulls**2).sum(1) / 2).sum()
    assert model.normalizability().finite_if == sp.true
    assert float(model.partition().evaluate(RBM_AT)) == pytest.approx(total)
    assert model.conditional(v[k], given=h).law.name == "Normal"


def test_poisson_observations_give_a_gamma_posterior():
    counts, rate = sp.IndexedBase("y", integer=True, nonnegative=True), sp.Symbol("r")
    likelihood = Product(mu ** counts[i] * exp(-mu) / sp.factorial(counts[i]), (i, 1, n))
    model = symz.Model(mu ** (a - 1) * exp(-rate * mu) * likelihood, {mu: symz.PositiveReals})
    law = model.marginal(mu).law
    assert (law.name, law.parameters) == ("Gamma", {"shape": a + Sum(counts[i], (i, 1, n)), "rate": rate + n})
    evidence = integrate.quad(lambda t: t * np.exp(-3 * t) * stats.poisson.pmf([1, 4], t).prod(), 0, np.inf)[0]
    assert float(model.partition().evaluate({a: 2, rate: 3, n: 2, counts: [1, 4]})) == pytest.approx(evidence)


@pytest.mark.parametrize(("power", "least"), [(-1, 2), (0, 3), (1, 4)])
def test_least_number_of_observations_for_an_improper_prior(power, least):
    likelihood = Product(exp(-((y[i] - mu) ** 2) / (2 * tau**2)) / tau, (i, 1, n))
    verdict = symz.Model(tau**power * likelihood, {mu: symz.Reals, tau: symz.PositiveReals}).normalizability()
    data = {y[t + 1]: t * t for t in range(5)}
    for size in range(1, 6):
        assert verdict.finite_if.subs(n, size).doit().subs(data) == (size >= least)
        assert verdict.infinite_if.subs(n, size).doit().subs(data) == (size < least)


def test_gaussian_with_a_matrix_symbol():
    Q, x = sp.MatrixSymbol("Q", n, n), sp.MatrixSymbol("x", n, 1)
    z = symz.Model(exp(-(x.T * Q * x)[0, 0] / 2), {x: symz.Reals**n}).partition()
    for rows in ([[2, 1], [1, 3]], [[2, 7], [-5, 3]]):
        assert float(z.evaluate({n: 2, Q: rows})) == pytest.approx(2 * math.pi / math.sqrt(5))
    with pytest.raises(symz.Divergent):
        z.evaluate({n: 2, Q: [[1, 2], [2, 1]]})


def test_dirichlet_has_beta_marginals():
    model = symz.Model(Product(s[i] ** (b[i] - 1), (i, 1, n)), {s: symz.Simplex(n)})
    at = {n: 3, b: [2, 3, 0.5], j: 2}
    assert float(model.partition().evaluate(at)) == pytest.approx(2 * math.gamma(0.5) / math.gamma(5.5))
    assert model.marginal(s[j])(0.3, at=at) == pytest.approx(stats.beta.pdf(0.3, 3, 2.5))


def test_a_condition_on_each_coordinate():
    verdict = symz.Model(exp(-Sum(b[i] * s[i] ** 2, (i, 1, n))), {s: symz.Reals**n}).normalizability()
    assert verdict.finite_if.subs(n, 2) == (b[1] > 0) & (b[2] > 0)
    assert verdict.infinite_if.subs(n, 2).subs({b[1]: 1, b[2]: 0}) == sp.true


def test_a_long_vector_is_not_written_out():
    model = symz.Model(exp(LINEAR.subs(n, 10**5)), {s: symz.Binary(10**5)})
    assert model.probability(Eq(s[7], 1)).expr == symz.sigmoid(b[7])


def test_a_radial_weight_is_one_integral():
    z = symz.Model((1 + Sum(s[i] ** 2, (i, 1, n))) ** -a, {s: symz.Reals**n}).partition()
    assert z.condition.subs({n: 3, a: 1.5}) == sp.false
    shells = integrate.quad(lambda r: 4 * np.pi * r * r / (1 + r * r) ** 2.5, 0, np.inf)[0]
    assert float(z.evaluate({n: 3, a: 2.5})) == pytest.approx(shells)


def test_a_variable_may_pick_an_entry():
    chance = symz.Model(exp(b[k]), {k: sp.Range(1, n + 1)}).marginal(k)
    assert float(chance.evaluate({n: 4, b: B, k: 2})) == pytest.approx(np.exp(B[1]) / np.exp(B).sum())


def test_variance_of_a_sum_over_the_sites():
    found = symz.Model(exp(BONDS + FIELD), {s: symz.Spins(n)}).variance(Sum(s[i], (i, 1, n)), timeout=60)
    table = enumerated(exp(BONDS + FIELD), symz.Spins(n), 4)
    sums, weights = np.array([float(sum(point)) for point in table]), list(table.values())
    assert float(found.evaluate({n: 4, **VALUES})) == pytest.approx(np.cov(sums, aweights=weights, ddof=0))


def test_hierarchical_normal_with_n_groups():
    site = exp(-((y[i] - s[i]) ** 2) / 2 - (s[i] - mu) ** 2 / (2 * tau**2)) / tau
    over = {s: symz.Reals**n, mu: symz.Reals, tau: symz.PositiveReals}
    verdict = symz.Model(tau**a * Product(site, (i, 1, n)), over).normalizability(timeout=60)
    assert [verdict.finite_if.subs({n: 8, a: power}) for power in (-1, 0, 5.9, 6)] == [False, True, True, False]
