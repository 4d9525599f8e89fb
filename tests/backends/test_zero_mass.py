import pytest
import sympy as sp

import symz

a, x = sp.symbols("a x")


def test_a_wave_that_a_parameter_switches_off_has_no_moments_there():
    model = symz.Model(sp.sin(a * x) ** 2 * sp.exp(-x), {x: symz.PositiveReals})
    assert model.normalizability().zero_if == sp.Eq(a, 0)
    with pytest.raises(symz.SymzError):
        model.expectation(x).evaluate({a: 0})


def test_a_root_need_not_be_real_where_a_step_function_is_zero():
    model = symz.Model((1 - x**2) ** a * sp.Heaviside(1 - x**2), {x: symz.Reals})
    assert model.normalizability().finite_if == (a > -1)
