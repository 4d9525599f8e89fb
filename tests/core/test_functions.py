import math

import numpy as np
import pytest
import sympy as sp

from symz import sigmoid, softplus

x = sp.Symbol("x", real=True)


@pytest.mark.parametrize("module", ["numpy", "scipy", "mpmath"])
def test_lambdify_does_not_overflow(module):
    both = sp.lambdify(x, (sigmoid(x), softplus(x)), module)
    assert np.array(both(800.0), dtype=float).tolist() == [1, 800]
    assert np.array(both(-800.0), dtype=float).tolist() == [0, 0]
    assert np.array(both(0.5), dtype=float) == pytest.approx([1 / (1 + math.exp(-0.5)), math.log1p(math.exp(0.5))])


def test_calculus_and_printing():
    assert softplus(2 * x).diff(x) == 2 * sigmoid(2 * x)
    assert sigmoid(x).series(x, 0, 2).removeO() == sp.S.Half + x / 4
    assert sp.latex(sigmoid(x) ** 2) == r"\operatorname{sigmoid}^{2}\left(x\right)"
    assert float(sp.log(softplus(-800))) == pytest.approx(-800)
