"""Random weights, held against oracles that share nothing with the criteria, and against changes of coordinates."""

import itertools
import random

import numpy as np
import pytest
import sympy as sp
from scipy.special import logsumexp

from symz.algebra import Context
from symz.core.axes import Axis
from symz.existence.several import decide
from symz.weight import Problem, Weight

x, y = sp.symbols("x y", real=True)
u, v = sp.symbols("u v", positive=True)
QUADRANT = (Axis(u, sp.S.Zero, sp.oo), Axis(v, sp.S.Zero, sp.oo))


def lines(*variables):
    return tuple(Axis(variable, -sp.oo, sp.oo) for variable in variables)


def verdict(proof):
    return {(True, False): True, (False, True): False}[bool(proof.finite_if), bool(proof.infinite_if)]


def is_finite(weight, axes):
    return verdict(decide(Problem(weight, axes), Context()))


def random_weight(rng):
    def terms(count):
        return sp.Add(*(rng.randint(1, 3) * u ** rng.randint(-1, 2) * v ** rng.randint(-1, 2) for _ in range(count)))

    energy = terms(rng.randint(1, 3)) / terms(rng.randint(1, 2))
    return terms(1) * terms(3) ** rng.randint(-3, -1) * terms(2) ** rng.randint(-2, 1), energy


def shell_masses(power, energy):
    """The logarithm of the mass in square rings far out, on a grid in logarithmic coordinates."""
    s, t = np.meshgrid(*[np.arange(-36, 36, 0.25)] * 2)
    log_weight = sp.lambdify((u, v), sp.expand_log(sp.log(power * u * v)) - energy)(np.exp(s), np.exp(t)) + 0 * s
    radius = np.maximum(abs(s), abs(t))
    return [logsumexp(log_weight[(radius > low) & (radius <= low + 9)]) for low in (17, 26)]


def test_verdicts_agree_with_quadrature_far_out():
    rng, seen = random.Random(1), set()
    for _ in range(40):
        power, energy = random_weight(rng)
        inner, outer = shell_masses(power, energy)
        seen.add(finite := is_finite(power * sp.exp(-energy), QUADRANT))
        assert finite == (outer < inner - 0.5), (power, energy)
    assert seen == {True, False}


def test_verdicts_survive_shifts_scales_reflections_and_bounded_factors():
    rng = random.Random(2)
    for _ in range(20):
        power, energy = random_weight(rng)
        weight, axes, change = power * sp.exp(-energy), [], {}
        for old, new in ((u, x), (v, y)):
            scale, shift = sp.Rational(rng.choice([-3, -1, 2, 5]), 2), sp.Integer(rng.randint(-3, 3))
            change[old] = scale * new + shift
            axes.append(Axis(new, *sorted([-shift / scale, scale * sp.oo])))
        disguised = weight.xreplace(change) * rng.choice([1, 2 + sp.cos(x * y), 1 + 1 / (1 + x**2)])
        assert is_finite(disguised, tuple(reversed(axes))) == is_finite(weight, QUADRANT), weight


def test_a_product_is_recognised_in_curved_coordinates():
    """With Y = y q(x) + p(x), f(x) g(Y) q(x) has the total of f times that of g, though its ridge is degenerate."""
    rng = random.Random(3)
    kernels = [
        (lambda t: 1 / (1 + t**2), True),
        (lambda t: (1 + t**2) ** -sp.S.Half, False),
        (lambda t: sp.exp(-(t**2)), True),
        (lambda t: sp.exp(-(t**2)) / sp.Abs(t), False),
        (lambda t: 1 / (sp.sqrt(sp.Abs(t)) * (1 + t**2)), True),
    ]
    for _ in range(15):
        (f, first), (g, second) = rng.choice(kernels), rng.choice(kernels)
        stretch, shift = rng.choice([1, 1 + x**2, 1 / (1 + x**2)]), rng.choice([x, x**2, 1 - x**3, 2 * x - x**2])
        weight = f(x) * g(y * stretch + shift) * stretch
        assert is_finite(weight, lines(x, y)) == (first and second), weight


def is_separated(rows):
    """By brute force: the cone {rows·d >= 0} in three dimensions, if it is not 0, has an edge on two of its walls."""
    if np.linalg.matrix_rank(rows) < 3:
        return True
    edges = np.array([np.cross(p, q) for p, q in itertools.permutations(rows, 2)])
    return bool(((edges @ rows.T >= 0).all(axis=1) & edges.any(axis=1)).any())


LINKS = {
    "logit": lambda t: 1 / (1 + sp.exp(-t)),
    "odds": lambda t: sp.exp(t) / (1 + sp.exp(t)),
    "probit": lambda t: sp.erfc(-t),
}


@pytest.mark.parametrize("link", LINKS)
@pytest.mark.parametrize("count", [10, 40])
def test_regressions_are_proper_exactly_without_separation(link, count):
    rng, coefficients, seen = np.random.default_rng(count), sp.symbols("b0:3"), set()
    for trial in range(6):
        design = np.column_stack([np.ones(count, int), rng.integers(-3, 4, (count, 2))])
        noise = [0, 0.01, 20][trial % 3] * rng.normal(size=count)
        rows = design * np.where(design @ rng.integers(-1, 2, 3) + noise > 0, 1, -1)[:, None]
        factors = [LINKS[link](sp.Add(*(int(k) * b for k, b in zip(row, coefficients, strict=True)))) for row in rows]
        proof = decide(Problem(Weight.of(*factors), lines(*coefficients)), Context())
        seen.add(verdict(proof))
        assert verdict(proof) != is_separated(rows)
        if not verdict(proof):
            assert (rows @ np.array(proof.steps[0].names["direction"], dtype=int) >= 0).all()
    assert seen == {True, False}


def test_an_overlap_below_rounding_is_not_taken_for_separation():
    data = [(k, 1 if k > 0 else -1) for k in range(-20, 21)] + [(-sp.Rational(1, 10**20), 1)]
    proof = decide(
        Problem(Weight.of(*(LINKS["logit"](side * (x + y * k)) for k, side in data)), lines(x, y)),
        Context(),
        quick=True,
    )
    assert proof.infinite_if is sp.false


def test_a_lasso_penalty_of_any_strength_tames_separated_data():
    k = sp.Symbol("k", real=True)
    likelihood = sp.Mul(*(LINKS["logit"](sp.sign(t) * (x + t * y)) for t in range(-20, 21) if t))
    proof = decide(Problem(likelihood * sp.exp(-k * sp.Abs(y)), lines(x, y)), Context())
    assert (Context().reduce(proof.finite_if), Context().reduce(proof.infinite_if)) == (k > 0, k <= 0)
