import random

import pytest
import sympy as sp
from sympy import Heaviside, Max, Min, Piecewise, Rational, exp, log, oo, pi

from symz.algebra import Context
from symz.core.axes import Axis
from symz.existence.breakpoints import landmarks, split, zeros

x, a, b = sp.symbols("x a b", real=True)
n = sp.Symbol("n", integer=True)
KINKS = (sp.Abs, Max, Min, Piecewise, Heaviside, sp.sign)
LINE = Axis(x, -oo, oo)


def on(low, high, variable=x):
    return Axis(variable, sp.sympify(low), sp.sympify(high), discrete=variable is n)


def holds(condition, point):
    """A root of a negative number may stand beside the condition that rules it out."""
    if isinstance(condition, sp.And | sp.Or):
        return (all if isinstance(condition, sp.And) else any)(holds(part, point) for part in condition.args)
    sides = [side.xreplace(point) for side in condition.args]
    return all(side.is_real for side in sides) and bool(condition.xreplace(point))


def random_kink(rng, v):
    switch = rng.choice(
        [v - a, a * v - 1, v**2 - b, 2 * v + b, abs(v) - a, (v - 1) * (v + a), exp(v) - 2, v**3 - 2 * v - 5, 2 * v - 3]
    )
    return rng.choice(
        [
            abs(switch),
            Heaviside(switch),
            Max(0, switch),
            2 + sp.sign(switch),
            Piecewise((v**2, switch >= 0), (3, True)),
            Piecewise((1, (switch < 0) | (v > 2)), (0, True)),
        ]
    )


@pytest.mark.parametrize("seed", range(8))
def test_pieces_reproduce_the_weight(seed):
    rng, v = random.Random(seed), (x, n)[seed % 2]
    weight, axis = random_kink(rng, v) * random_kink(rng, v), on(*rng.choice([(-oo, oo), (0, oo), (-2, 3)]), v)
    cases = split(weight, axis, Context())
    places = [sp.Integer(k) if axis.discrete else Rational(3 * k, 5) + Rational(1, 97) for k in range(-5, 6)]
    for _ in range(5):
        point = {a: Rational(rng.randint(-4, 4), 2), b: sp.Integer(rng.choice([-2, 0, 1, 2, 4]))}
        (pieces,) = [pieces for when, pieces in cases if holds(when, point)]
        assert not any(kink.has(v) for formula, _ in pieces for kink in formula.atoms(*KINKS))
        assert all(piece.low.xreplace(point) <= piece.high.xreplace(point) for _, piece in pieces)
        for at in (point | {v: place} for place in places if axis.inside.xreplace({v: place})):
            value = sum(formula.xreplace(at) for formula, piece in pieces if piece.inside.xreplace(at))
            assert abs(sp.N(value - weight.xreplace(at))) < 1e-12, (weight, at)


def test_an_indicator_of_other_variables_becomes_a_bound():
    y, z = sp.symbols("y z", positive=True)
    weight = Piecewise(((x * y - z**2) ** a, x * y > z**2), (0, True))
    assert split(weight, on(0, oo), Context()) == [(sp.true, [((x * y - z**2) ** a, on(z**2 / y, oo))])]


def test_a_jump_on_an_integer_keeps_its_own_value():
    assert split(Heaviside(n - 2), on(0, oo, n), Context()) == [(True, [(sp.S.Half, on(2, 2, n)), (1, on(3, oo, n))])]


def test_a_switch_that_is_constant_on_a_face_does_not_hide_another():
    cases = split(abs((sp.cos(a * x**2) + 2) * (x - 1)), on(0, 2), Context())
    assert [[piece.high for _, piece in pieces] for _, pieces in cases] == [[1, 2]]


def test_cuts_that_cannot_be_written_are_refused():
    assert split(abs(x - sp.cos(x)), LINE, Context()) is None
    assert split(abs(sp.sin(x)), LINE, Context()) is None


@pytest.mark.parametrize(
    ("expr", "axis", "expected"),
    [
        (x**4 - 5 * x**2 + 4, on(-oo, 2), [-2, -1, 1]),
        (exp(2 * x) - 3 * exp(x) + 2, LINE, [0, log(2)]),
        (sp.sqrt(x + 2) - x, on(-2, oo), [2]),
        (2 * sp.sin(x) - 1, on(0, 2 * pi), [pi / 6, 5 * pi / 6]),
        (sp.sin(x) + sp.cos(x), on(0, 2 * pi), [3 * pi / 4, 7 * pi / 4]),
        (x - 1 - log(x), on(0, oo), [1]),
        (sp.cosh(x) - sp.cos(x), on(0, oo), []),
    ],
)
def test_zeros(expr, axis, expected):
    assert zeros(expr, axis, Context()) == [(True, expected)]


def test_a_landmark_without_a_formula_has_a_value():
    (point,) = landmarks(Max(x, sp.cos(x)), LINE)
    assert abs(point.evalf(30) - sp.Float("0.739085133215160641655312087674", 30)) < 1e-28
