import pytest
import sympy as sp
from sympy import exp, sin

from symz.asymptotics import is_bounded

x, y, a = sp.symbols("x y a", real=True)
HALF = sp.S.Half


@pytest.mark.parametrize(
    ("expr", "everywhere", "locally"),
    [
        (exp(-1 / x**2) * sin(x / y), True, True),
        ((1 + x**2) ** (-1 - y**2), True, True),
        ((HALF + x**2) ** (-1 - y**2), False, True),  # It is 2**(1 + y**2) at x = 0.
        (2 ** sin(x), True, True),
        (sp.Piecewise((x, x > 0), (1, True)), False, True),
        (1 / (a**2 + x**2), False, False),
        (sin(x) ** a, False, False),
    ],
    ids=str,
)
def test_boundedness(expr, everywhere, locally):
    assert (is_bounded(expr, [x, y]), is_bounded(expr, [x, y], locally=True)) == (everywhere, locally)
