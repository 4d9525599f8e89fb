import pytest
import sympy as sp

import symz

x = sp.Symbol("x")


@pytest.mark.parametrize(("weight", "least"), [("exp(s[2] s[4])", 4), ("exp(s[n-2])", 3), ("exp(s[n])", 1)])
def test_a_fixed_position_needs_a_long_enough_vector(weight, least):
    verdict = symz.parse(weight, over="s in {0,1}^n").normalizability()
    for size in range(1, 6):
        at = dict.fromkeys(verdict.finite_if.free_symbols, size)
        assert verdict.finite_if.subs(at) == verdict.premises.subs(at) == (size >= least)


@pytest.mark.parametrize(
    ("weight", "f"),
    [(x ** (-3 * (0.1 * 3 / 0.3)), x**2), (x**-2, x ** (0.3 / (0.1 * 3)))],
    ids=["in the weight", "in the function"],
)
def test_a_mean_that_exists_by_rounding_alone_is_not_given(weight, f):
    with pytest.raises(symz.Undecided, match="rounding"):
        symz.Model(weight, {x: sp.Interval(1, sp.oo)}).expectation(f)


def test_a_mean_far_from_its_border_is_given_with_long_floats():
    mean = symz.Model(x ** (-10 / 3), {x: sp.Interval(1, sp.oo)}).expectation(x)
    assert float(mean) == pytest.approx(7 / 4)
