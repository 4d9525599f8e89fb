import pytest
import sympy as sp
from sympy import Eq, Rational, Sum, exp

import symz

x, beta = sp.symbols("x beta")
b, s = sp.IndexedBase("b"), sp.IndexedBase("s")
i, j, n = sp.symbols("i j n", integer=True, positive=True)
BIASES = [0.8, 0.2, -0.5]
SIZES = pytest.mark.parametrize("size", [3, n])


def linear(domain):
    return symz.Model(exp(Sum(b[i] * s[i], (i, 1, domain.size))), over={s: domain})


def chances(model):
    chance = model.probability(Eq(s[j], 1)).expr
    values = {b[k + 1]: bias for k, bias in enumerate(BIASES)}
    return [float(chance.subs({n: 3, j: k}).doit().subs(values)) for k in (1, 2, 3)]


def test_a_growing_weight_diverges_in_its_tails():
    model = symz.Model(x**2, over={x: symz.Reals})
    verdict = model.normalizability()
    assert (verdict.finite_if, verdict.infinite_if, model.partition().expr) == (sp.false, sp.true, sp.oo)
    assert "x" in verdict.reason and "oo" in verdict.reason


def test_a_gaussian_needs_a_positive_precision():
    model = symz.Model(exp(-beta * x**2), over={x: symz.Reals})
    verdict, z = model.normalizability(), model.partition()
    assert (verdict.finite_if, verdict.infinite_if) == (beta > 0, beta <= 0)
    assert (z.expr, z.condition) == (sp.sqrt(sp.pi / beta), beta > 0)


@SIZES
def test_a_linear_exponent_diverges_on_the_reals(size):
    assert linear(symz.Reals**size).normalizability().infinite_if == sp.true


@SIZES
def test_bits_give_sigmoids(size):
    model = linear(symz.Binary(size))
    assert model.partition().expr.subs(n, 3).doit() == sp.prod(1 + exp(b[k]) for k in (1, 2, 3))
    assert model.probability(Eq(s[j], 1)).expr == symz.sigmoid(b[j])
    assert chances(model) == pytest.approx([0.68997, 0.54983, 0.37754], abs=1e-5)


@SIZES
def test_one_hot_vectors_give_the_softmax(size):
    model = linear(symz.OneHot(size))
    assert model.partition().expr.subs(n, 3).doit() == sum(exp(b[k]) for k in (1, 2, 3))
    assert chances(model) == pytest.approx([0.54905, 0.30132, 0.14963], abs=1e-5)


def test_a_cold_spreads_through_you():
    mate, you, colleague = sp.symbols("mate you colleague")
    edge = [[2, 1], [1, 10]]
    model = symz.Model(
        [symz.Table((mate, you), edge), symz.Table((you, colleague), edge)], over={(mate, you, colleague): {0, 1}}
    )
    assert model.partition().expr == 130
    assert model.probability(Eq(you, 1)).expr == Rational(121, 130)

    def independent(given):
        both = given.probability(Eq(mate, 1) & Eq(colleague, 1)).expr
        return both == given.probability(Eq(mate, 1)).expr * given.probability(Eq(colleague, 1)).expr

    assert independent(model.given({you: 1})) and not independent(model)


@pytest.mark.parametrize("scale", [1, 10])
def test_scale_changes_z_and_not_the_distribution(scale):
    u, v = sp.symbols("u v")
    model = symz.Model([symz.Table((u, v), [[4, 1], [1, 2]]), scale], over={(u, v): symz.Binary(2)})
    assert model.partition().expr == 8 * scale
    density = model.density().expr
    assert [8 * density.subs({u: p, v: q}) for p in (0, 1) for q in (0, 1)] == [4, 1, 1, 2]
