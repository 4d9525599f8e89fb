import random

import numpy as np
import pytest
import sympy as sp
from scipy.integrate import quad
from scipy.stats import multivariate_normal

from symz.algebra import Context
from symz.elimination import prove, reduce, total
from symz.weight import Problem
from tests.elimination.problems import a, b, claims, lines, numeric_total, p, rays, value_at, y

SCHOOLS = [28, 8, -3, 7, -1, 1, 18, 12], [15, 10, 16, 11, 9, 11, 10, 18]


def hierarchy(effects, errors, prior, centred):
    groups = sp.symbols(f"g:{len(effects)}", real=True)
    rows = list(zip(groups, effects, errors, strict=True))
    if centred:
        energy = sp.Add(*((g - effect) ** 2 / error**2 + (g - y) ** 2 / p**2 for g, effect, error in rows))
    else:
        energy = sp.Add(*((y + p * g - effect) ** 2 / error**2 + g**2 for g, effect, error in rows))
    return Problem(prior * p ** (-len(rows) * centred) * sp.exp(-energy / 2), (*lines(*groups, y), *rays(p)))


@pytest.mark.parametrize("seed", range(8))
def test_a_symbolic_precision_agrees_with_linear_algebra(seed):
    rng = random.Random(seed)
    size = rng.randint(2, 4)
    upper = sp.Matrix(size, size, lambda i, j: rng.choice([0, 0, 1, -1, a, b, a - b]) if i < j else 0)
    precision = upper + upper.T + sp.diag(*(rng.choice([2, 3, a, b + 2, a**2]) for _ in range(size)))
    field = sp.Matrix([rng.choice([0, 1, b]) for _ in range(size)])
    v = sp.Matrix(sp.symbols(f"v:{size}", real=True))
    solved = total(Problem(sp.exp(-v.dot(precision * v) / 2 + field.dot(v)), lines(*v)), Context())
    for point in ({a: sp.S(i) / 2, b: sp.S(n) / 2} for i in (-2, 0, 1, 2, 4) for n in (-4, 0, 1, 2)):
        matrix, linear = precision.subs(point), field.subs(point)
        definite = np.linalg.eigvalsh(np.array(matrix, float)).min() > 1e-9
        assert claims(solved.proof, point) == {definite}
        if definite:
            truth = sp.sqrt((2 * sp.pi) ** size / matrix.det()) * sp.exp(linear.dot(matrix.solve(linear)) / 2)
            assert value_at(solved.value, point) == pytest.approx(float(truth))


def test_an_intrinsic_field_escapes_along_the_constants():
    v = sp.symbols("v:5", real=True)
    proof = prove(Problem(sp.exp(-sp.Add(*((v[i] - v[i - 1]) ** 2 for i in range(5)))), lines(*v)), Context())
    [witness] = [step for step in proof.steps if step.shows == "infinite"]
    assert proof.infinite_if is sp.true
    assert witness.names["direction"] == (1,) * 5


@pytest.mark.parametrize("centred", [True, False])
def test_eight_schools_get_their_exact_range(centred):
    proof = prove(hierarchy(*SCHOOLS, p**a, centred), Context())
    assert Context().reduce(proof.finite_if) == (a > -1) & (a < 6)
    assert not Context().possible(~proof.finite_if & ~proof.infinite_if)


def test_many_groups_reduce_to_one_integral():
    rng = random.Random(0)
    effects, errors = [rng.randint(-9, 9) for _ in range(30)], [rng.randint(2, 20) for _ in range(30)]
    [part], _ = reduce(hierarchy(effects, errors, 1, centred=True), Context())

    def at_scale(scale):
        # With variance 10^8 the common mean is as good as flat.
        law = multivariate_normal(cov=np.diag(np.square(errors) + scale**2) + 1e8)
        return law.pdf(effects) * np.prod(errors, dtype=float) * (2 * np.pi) ** 30.5 * 1e4

    assert len(part.variables) == 1
    assert numeric_total(part) == pytest.approx(quad(at_scale, 0, 40)[0], rel=1e-4)
