"""One-hot vectors, as the layers above reach them."""

import pytest
import sympy as sp

import symz

w, x, y, z = sp.symbols("w x y z")


def test_a_conditional_depends_on_the_one_hot_coordinate_that_is_given():
    model = symz.Model((1 + x) * sp.exp(-z * (1 + y)), over={(x, y, w): symz.OneHot(3), z: symz.PositiveReals})
    # The states x, y and w have total weights 2, 1/2 and 1.
    assert [model.conditional(y, given=x)(1, at={x: bit}) for bit in (0, 1)] == pytest.approx([1 / 3, 0])
    rates = [model.conditional(z, given=y)(0, at={y: bit}) for bit in (0, 1)]
    assert rates == pytest.approx([1, 2])
