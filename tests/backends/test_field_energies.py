"""A Gaussian field's free energy keeps the constant that its marginals may drop."""

import math

import pytest
import sympy as sp

import symz

x, y, z = sp.symbols("x y z")


@pytest.mark.parametrize("kept", [(), (x,), (x, y)])
def test_a_field_agrees_with_its_formula(kept):
    field = symz.Model(symz.Quadratic((x, y, z), [[2, 1, 0], [1, 2, 0], [0, 0, 4]]), over={(x, y, z): symz.Reals})
    by_hand = {
        (): -math.log((2 * math.pi) ** 1.5 / math.sqrt(12)),
        (x,): 3 / 4 - math.log(math.pi / math.sqrt(2)),
        (x, y): 3 - math.log(math.pi / 2) / 2,
    }
    assert field.free_energy(*kept).evaluate({x: 1, y: 1}).value == pytest.approx(by_hand[kept])
