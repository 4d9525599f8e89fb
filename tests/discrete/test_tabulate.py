import itertools
import math

import numpy as np
import pytest
import sympy as sp

import symz
from symz.backends.tables.log_totals import exact_total
from symz.discrete.tabulate import tabulate

x, y, z, w = sp.symbols("x y z w")
DOMAINS = {x: (0, 1), y: (-1, 1), z: (0, 1, 2), w: (1, 3)}


@pytest.mark.parametrize(
    "weight",
    [
        sp.exp(2 * x * (y + z + w) - (x + y + z) ** 2 / 3 + 5),
        sp.exp(x * y) ** (z + 1) * 2 ** (x + z * w) * sp.Rational(1, 3) ** (1 - x),
        (2 * sp.exp(z)) ** w * z**x * sp.exp(w * sp.log(z) / 2),
        (x - 2) * (y - 2) * sp.binomial(w, z),
        y * (y + z * y) * (-1) ** (x + w) * (-1) ** (x + 1),
        sp.Piecewise((1 / z, z > 0), (sp.Rational(1, 2), True)) * sp.Max(x, y, z),
        sp.Piecewise((3, sp.Eq(x, z) | (w > z + y)), (0, True)) * symz.sigmoid(y * w),
        sp.exp(-sp.Piecewise((sp.oo, sp.Eq(x, z)), (y, True))),
        sp.Heaviside(z - 1) + sp.KroneckerDelta(x, z) + sp.Abs(y - z) + sp.Mod(z + w, 2),
        sp.Sum(sp.Symbol("k") + 1, (sp.Symbol("k"), 0, z)) * sp.gamma(w / 2) * sp.sqrt(w + y),
    ],
)
def test_formulas_agree_with_substitution(weight):
    states = itertools.product(*DOMAINS.values())
    truth = sum(float(weight.subs(dict(zip(DOMAINS, state, strict=True))).doit()) for state in states)
    model = symz.Model(weight, over={v: set(values) for v, values in DOMAINS.items()})
    assert float(model.log_partition()) == pytest.approx(math.log(truth), abs=1e-12)
    assert float(exact_total(model.spec)[0]) == pytest.approx(truth, rel=1e-11)


@pytest.mark.parametrize(
    ("weight", "point"),
    [
        (1 - 2 * x * z, {x: 1}),
        (y * sp.exp(x), {y: -1}),
        (sp.sqrt(y) * (1 + x), {y: -1}),
        (1 / z, {z: 0}),
        (sp.exp(sp.I * x), {x: 1}),
        (sp.exp(1 / z), {z: 0}),
    ],
)
def test_a_bad_entry_is_refused_with_its_point(weight, point):
    with pytest.raises(symz.NotAWeight) as refusal:
        symz.Model(weight, over={v: set(values) for v, values in DOMAINS.items()}).marginals()
    assert point.items() <= refusal.value.point.items()


def test_a_bad_entry_that_another_factor_rules_out_is_no_fault():
    model = symz.Model([z > 0, 1 / z, 2 * z - 1], over={z: range(3)})
    assert model.marginals()[z] == pytest.approx([0, 0.4, 0.6])


def test_exponents_are_never_exponentiated():
    model = symz.Model(sp.exp(800 * x + 1000 * x * y), over={(x, y): {0, 1}})
    assert float(model.log_partition()) == 1800
    assert model.marginals()[y] == pytest.approx([0, 1])


def test_a_repeated_shape_is_one_table():
    s = sp.symbols("s:200")
    network = tabulate(symz.Model(sp.exp(sum(u * v for u, v in itertools.pairwise(s)) / 2), {s: {-1, 1}}).spec)
    assert (len(network.tables), len(network.distinct)) == (199, 1)


def test_factors_too_wide_for_a_table():
    bits = sp.symbols("b:60")
    over = {bits: {0, 1}}
    assert symz.Model(1 - sp.Mul(*bits), over).partition().expr == 2**60 - 1
    assert symz.Model([sp.Or(*bits)], over).partition().expr == 2**60 - 1
    seven = symz.Model([sp.Eq(sum(bits), 7)], over)
    assert seven.partition().expr == math.comb(60, 7)
    assert seven.marginals()[bits[5]][1] == pytest.approx(7 / 60)
    assert sum(seven.mode().values()) == 7
    assert set(sum(seven.sample(50, seed=0).values())) == {7}
    curie_weiss = sum(math.comb(60, k) * math.exp((2 * k - 60) ** 2 / 100) for k in range(61))
    model = symz.Model(sp.exp(sum(bits) ** 2 / 100), {bits: {-1, 1}})
    assert float(model.log_partition()) == pytest.approx(math.log(curie_weiss))


def test_one_hot_groups_named_states_and_idle_variables():
    hot = sp.symbols("h1:4")
    factors = [
        sp.exp(0.8 * hot[0] + 0.2 * hot[1] - 0.5 * hot[2]),
        symz.Table((hot[2], x, hot[0]), np.full((2, 2, 2), 2)),
    ]
    model = symz.Model(
        [*factors, symz.Table(x, [1, 3])], {hot: symz.OneHot(3), x: symz.States(["no", "yes"]), z: range(5)}
    )
    marginals = model.marginals()
    assert [marginals[h][1] for h in hot] == pytest.approx([0.54905, 0.30132, 0.14963], abs=1e-5)
    assert marginals["z"] == pytest.approx([0.2] * 5)
    assert {v: model.mode()[v] for v in (*hot, x)} == {hot[0]: 1, hot[1]: 0, hot[2]: 0, x: "yes"}
    draws = model.sample(20, seed=0)
    assert set(sum(draws[h] for h in hot)) == {1}
    weights, _ = exact_total(model.spec, (hot[1], x, hot[0]))
    assert (weights[1, 1, 0], weights[1, 0, 1]) == (30 * sp.exp(sp.Rational(1, 5)), 0)


def test_a_missing_parameter_is_named():
    with pytest.raises(symz.SymzError, match="value for y"):
        symz.Model(sp.exp(x * y), over={x: {0, 1}}).marginals()
