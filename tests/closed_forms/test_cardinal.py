"""Powers of sinc, against the classical values of the Dirichlet integrals."""

import pytest
import sympy as sp

import symz


@pytest.mark.parametrize(
    ("potential", "over", "z"),
    [("sinc(x)^2", "x > 0", sp.pi / 2), ("sinc(3x)^2", "x in R", sp.pi / 3), ("sinc(x)^4", "x > 0", sp.pi / 3)],
)
def test_powers_of_sinc(potential, over, z):
    assert symz.parse(potential, over).partition(timeout=None).expr == z
