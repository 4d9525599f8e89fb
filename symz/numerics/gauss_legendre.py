"""The Gauss–Legendre rule of a panel, for integrals and for sums.

The values at the n nodes determine a polynomial. The rule integrates it, and its last Legendre coefficients show how
well it fits the function. For a series, the Euler–Maclaurin formula, which is finite and exact for a polynomial, sums
the same polynomial over the N midpoints of [-1, 1]:

    (2/N) Σ p = ∫ p + Σ_k B_2k(1/2)/(2k)! (2/N)^2k [p^(2k-1)(1) - p^(2k-1)(-1)].
"""

from __future__ import annotations

import math
from fractions import Fraction
from functools import cached_property, lru_cache

import numpy as np
import sympy as sp

from symz.numerics.fields import Array, Field

_CAUTION = 30
_MOST_GAIN = 1e-3


class Rule:
    """`order` nodes on [0, 1] with weights that add up to 1.

    `places` holds them with both ends and a point just beyond each end. Those four have no weight: they show what
    happens between the outer nodes and the next panel.
    """

    def __init__(self, order: int, field: Field) -> None:
        self.order, self.field = order, field
        x = field.cast(-np.cos(np.pi * (np.arange(order) + 0.75) / (order + 0.5)))
        for _ in range(max(4, field.bits.bit_length() - 2)):
            *_, before, last = _legendre(x, order)
            slope = order * (before - x * last) / (1 - x * x)
            x = x - last / slope
        rows = _legendre(x, order)
        self.weights = (1 - x * x) / (order * (rows[-2] - x * rows[-1])) ** 2
        nodes = (x + 1) / 2
        self.places = np.concatenate([-nodes[:1], field.cast([0]), nodes, field.cast([1]), 1 + nodes[:1]])
        self.rough_places, self.rough_weights = field.rough(self.places), field.rough(self.weights)
        self._coefficients = np.array([(2 * k + 1) * rows[k] * self.weights for k in range(order)])
        self._gauges = self._coefficients[[order // 2 - 1, order // 2, order - 2, order - 1]].T

    def misfit(self, values: Array, is_sum: bool = False) -> Array:
        """An estimate of the rule's error for each row of values, from the last Legendre coefficients."""
        gauges = abs(self.field.rough(values @ self._gauges))
        middle, last = gauges[:, 0] + gauges[:, 1], gauges[:, 2] + gauges[:, 3]
        if is_sum:
            return last
        # Gauss's rule is exact to twice the degree that the nodes show, so a steady decay may be followed a little way.
        return last * np.fmax(np.fmin(_CAUTION * last / middle, 1), _MOST_GAIN)

    @cached_property
    def _corrections(self) -> Array:
        """Row k - 1, times N^-2k, is the k-th Euler–Maclaurin term as weights."""

        def term(k: int, degree: int) -> Fraction:
            m = 2 * k - 1
            if degree % 2 or degree < m:
                return Fraction(0)
            derivative = Fraction(math.perm(degree + m, 2 * m), 2**m * math.factorial(m))
            bernoulli = sp.bernoulli(2 * k)
            return derivative * Fraction(bernoulli.p, bernoulli.q) * (2 - 4**k) / math.factorial(2 * k)

        terms = [[term(k, degree) for degree in range(self.order)] for k in range(1, self.order // 2)]
        exact = [[self.field.number(sp.Rational(t.numerator, t.denominator))[0] for t in row] for row in terms]
        return np.array(exact, self.field.dtype) @ self._coefficients

    def summing_weights(self, counts: Array) -> Array:
        """Weights for the mean over so many consecutive integers, one row for each count."""
        distinct, index = np.unique(counts, return_inverse=True)
        powers = np.cumprod(np.repeat(1 / (distinct * distinct)[:, None], len(self._corrections), axis=1), axis=1)
        return (self.weights + powers @ self._corrections)[index]


@lru_cache(maxsize=64)
def rule(order: int, field: Field) -> Rule:
    return Rule(order, field)


def _legendre(x: Array, degree: int) -> list[Array]:
    rows = [x * 0 + 1, x]
    for k in range(1, degree):
        rows.append(((2 * k + 1) * x * rows[k] - k * rows[k - 1]) / (k + 1))
    return rows
