"""A domain is one class: those here are known to no other code."""

import itertools
import math
from dataclasses import dataclass

import numpy as np
import pytest
import sympy as sp
from scipy.integrate import dblquad, quad

import symz
from symz.core.axes import Axis
from symz.domains import Chart, Section, Vector, records
from symz.notation import latex, text

x, y, z = sp.symbols("x y z")


@dataclass(frozen=True)
class Disc(Vector):
    """It has a chart of its own."""

    radius: object = 1

    word = "disc"
    size = sp.Integer(2)
    is_symmetric = True

    @property
    def coordinate(self):
        return sp.Interval(-self.radius, self.radius)

    def constraint(self, x):
        return x[0] ** 2 + x[1] ** 2 < self.radius**2

    def chart(self, names, fresh):
        r, angle = fresh(positive=True), fresh(positive=True)
        axes = (Axis(r, sp.S.Zero, self.radius), Axis(angle, sp.S.Zero, 2 * sp.pi))
        return Chart(axes, jacobian=(r,), coordinates={names[0]: r * sp.cos(angle), names[1]: r * sp.sin(angle)})


@dataclass(frozen=True)
class Increasing(Vector):
    """It gives only what it must."""

    base: object

    word = "increasing"

    @property
    def size(self):
        return self.base.size

    @property
    def coordinate(self):
        return self.base.coordinate

    def constraint(self, x):
        return sp.And(*(low < high for low, high in itertools.pairwise(x)))


@dataclass(frozen=True)
class Circle(Vector):
    """A curve, with its length as the measure."""

    size = sp.Integer(2)
    dimension = 1
    coordinate = sp.Interval(-1, 1)

    def constraint(self, x):
        return sp.Eq(x[0] ** 2 + x[1] ** 2, 1)

    def chart(self, names, fresh):
        angle = fresh(real=True)
        return Chart((Axis(angle, -sp.pi, sp.pi),), coordinates={names[0]: sp.cos(angle), names[1]: sp.sin(angle)})

    def section(self, names, values):
        [other], [value] = set(names) - set(values), values.values()
        height = sp.sqrt(1 - value**2)
        return Section({other: sp.FiniteSet(-height, height)}, jacobian=(1 / height,))


def test_a_curve_has_a_total_and_a_marginal():
    model = symz.Model(sp.exp(y), over={(x, y): Circle()})
    total = quad(lambda angle: math.exp(math.sin(angle)), 0, 2 * math.pi)[0]
    assert float(model.partition()) == pytest.approx(total)
    assert model.marginal(x)(0.6) == pytest.approx(2 * math.cosh(0.8) / 0.8 / total)
    assert float(model.given({x: 0.6}).partition()) == pytest.approx(2 * math.cosh(0.8) / 0.8)


def test_a_disc_has_a_total_and_a_marginal():
    model = symz.Model(x**2, over={(x, y): Disc()})
    assert model.partition().expr == sp.pi / 4
    marginal = model.marginal(x)
    for value in (-0.8, 0.3):
        height = math.sqrt(1 - value**2)
        assert marginal(value) == pytest.approx(quad(lambda _, v=value: v**2, -height, height)[0] / (math.pi / 4))


def test_a_density_is_zero_outside_its_domain():
    density = symz.Model(1, over={(x, y): Disc()}).density()
    assert density([0.5, 0.9], [0.5, 0.9]) == pytest.approx([1 / math.pi, 0])
    assert float(density.evaluate({x: 0.9, y: 0.9})) == 0
    assert density.law is None


def test_a_domain_takes_parameters_and_evidence():
    r = sp.Symbol("r", positive=True)
    model = symz.Model(1, over={(x, y): Disc(r)})
    assert model.partition().expr == sp.pi * r**2
    assert model.at({r: 5}).given({x: 3}).partition().expr == 8


def test_a_domain_is_printed_typed_and_stored(tmp_path):
    assert (text(Disc()), text(Disc(2))) == ("disc()", "disc(2)")
    assert "disc" in latex(Disc(2))
    model = symz.parse("exp(-x - 2 y)", over="(x, y) in increasing((0, oo)^2)")
    assert "(x, y) in increasing((0, oo)^2)" in str(model)
    symz.write(model, tmp_path / "model.toml")
    assert symz.read(tmp_path / "model.toml").spec.domains == model.spec.domains


def test_a_constraint_is_enough():
    model = symz.Model(sp.exp(-x - 2 * y), over={(x, y): Increasing(symz.PositiveReals**2)})
    total = dblquad(lambda v, u: math.exp(-u - 2 * v), 0, 40, lambda u: u, 40)[0]
    assert float(model.partition()) == pytest.approx(total)
    assert model.marginal(y)(0.7) == pytest.approx(quad(lambda u: math.exp(-u - 1.4), 0, 0.7)[0] / total)
    assert float(model.probability(x > y)) == 0


def test_an_ordered_normal_is_not_called_normal():
    assert symz.Model(sp.exp(-(x**2) - y**2), over={(x, y): Increasing(symz.Reals**2)}).density().law is None


def test_a_finite_domain_agrees_with_enumeration():
    model = symz.Model(1 + x + y * z, over={(x, y, z): Increasing(symz.Power(sp.Range(5), 3))})
    weights = {point: 1 + point[0] + point[1] * point[2] for point in itertools.combinations(range(5), 3)}
    assert model.partition().expr == sum(weights.values())
    chances = np.bincount([point[1] for point in weights], list(weights.values()), 5) / sum(weights.values())
    assert model.marginals()[y] == pytest.approx(chances)
    assert tuple(model.mode()[name] for name in (x, y, z)) == max(weights, key=weights.get)


@pytest.mark.parametrize("word", ["onehot", "simplex"])
def test_a_chart_meets_its_constraint(word):
    domain, names = records()[word](3), (x, y, z)
    chart = domain.chart(names, sp.Dummy)
    points = [state for choice in chart.choices for state in choice.states] or [
        tuple(map(chart.coordinates.get, names))
    ]
    assert all(sp.expand(domain.constraint(point)) for point in points)
