"""Comparisons and tables rest on a model's assumptions too."""

import sympy as sp

import symz

a, x = sp.symbols("a x")


def test_models_are_compared_within_the_assumptions():
    first = symz.parse("exp(-|a - 1| x)", over="x > 0", assume="a > 1")
    assert first.same_distribution(symz.parse("exp(-max(a - 1, 1/2 - a/2) x)", over="x > 0"))


def test_a_table_is_a_weight_within_the_assumptions():
    model = symz.Model(symz.Table(x, [a, 1 - a]), over={x: range(2)}, assume="0 < a < 1")
    assert model.normalizability().requires is sp.true
