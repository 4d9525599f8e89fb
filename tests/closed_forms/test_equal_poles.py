"""Partial fractions must not divide by the distance between two poles that are one number written in two ways."""

import pytest
import sympy as sp

import symz


@pytest.mark.parametrize(
    ("first", "second"), [(sp.log(6), sp.log(2) + sp.log(3)), (sp.sqrt(3 + 2 * sp.sqrt(2)), 1 + sp.sqrt(2))]
)
def test_a_double_pole_in_disguise(first, second):
    x = sp.Symbol("x", positive=True)
    total = symz.Model(1 / ((x + first) * (x + second)), over={x: sp.Interval(0, sp.oo)}).partition()
    assert float(total.expr) == pytest.approx(1 / float(first))
