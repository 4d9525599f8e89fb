"""Two ways to eliminate polynomials: term by term, or packed into one integer.

Both pull a factor out of any table whose entries share it, so that a tree's Z stays a product.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from symz.discrete.arithmetic import Semiring
from symz.discrete.contraction import Tensor
from symz.discrete.entries import Array
from symz.discrete.exact.integers import Integers, elementwise
from symz.graphs.tree import Price


class Polynomial:
    """Integer coefficients by monomial. A monomial is an integer, and a product of monomials is their sum."""

    __slots__ = ("terms",)

    def __init__(self, terms: dict[int, int]) -> None:
        self.terms = terms

    def __add__(self, other: Polynomial | int) -> Polynomial:
        terms = self.terms.copy()
        for monomial, coefficient in _terms(other).items():
            if total := terms.get(monomial, 0) + coefficient:
                terms[monomial] = total
            else:
                del terms[monomial]
        return Polynomial(terms)

    def __mul__(self, other: Polynomial | int) -> Polynomial:
        few, many = sorted((self.terms, _terms(other)), key=len)
        if len(few) == 1:
            [(m, c)] = few.items()
            return Polynomial({m + n: c * d for n, d in many.items()})
        terms: dict[int, int] = {}
        for m, c in few.items():
            for n, d in many.items():
                terms[m + n] = terms.get(m + n, 0) + c * d
        return Polynomial({monomial: coefficient for monomial, coefficient in terms.items() if coefficient})

    __radd__, __rmul__ = __add__, __mul__


def _terms(value: Polynomial | int) -> dict[int, int]:
    return value.terms if isinstance(value, Polynomial) else {0: value} if value else {}


class TooManyTerms(ArithmeticError):
    """The work has passed its allowance."""


class _Factoring(Integers):
    matrix_products = Semiring.matrix_products

    def contract(self, operands: Sequence[Tensor], keep: str) -> Tensor:
        return super().contract([self.finished(label, array, ()) for label, array, _ in operands], keep)

    def finished(self, label: str, array: Array, operands: Sequence[Tensor]) -> Tensor:
        if found := self._common_factor(array):
            factor, array = found
            self.pulled.append(factor)
        return label, array, 0.0

    def _common_factor(self, array: Array) -> tuple[Any, Array] | None:
        raise NotImplementedError


class Sparse(_Factoring):
    """Polynomials in any number of unknowns, within an `allowance` of products of terms."""

    def __init__(self, allowance: float) -> None:
        super().__init__(bits=0)
        self.price = Price(step=20_000, entry=200, multiplication=3000)
        self._allowance = allowance
        self.times = np.frompyfunc(self._times, 2, 1)

    def _times(self, a: Polynomial, b: Polynomial) -> Polynomial:
        self._allowance -= 5 + len(a.terms) * len(b.terms)
        if self._allowance < 0:
            raise TooManyTerms
        return a * b

    def _common_factor(self, array: Array) -> tuple[Polynomial, Array] | None:
        """A polynomial of which each entry is a multiple by one term."""
        first: dict[int, int] = next((entry.terms for entry in array.flat if entry.terms), {})
        if len(first) < 2 or any(len(entry.terms) not in (0, len(first)) for entry in array.flat):
            return None
        lowest, content = min(first), math.gcd(*first.values())
        common = Polynomial({monomial: coefficient // content for monomial, coefficient in first.items()})

        def quotient(entry: Polynomial) -> Polynomial:
            if not entry.terms:
                return entry
            own = min(entry.terms)
            return Polynomial({own - lowest: entry.terms[own] // common.terms[lowest]})

        if any((quotient(entry) * common).terms != entry.terms for entry in array.flat):
            return None
        return common, elementwise(quotient, array)


class Packed(_Factoring):
    """Polynomials as their values at a power of two so large that the coefficients can be read off as digits."""

    def __init__(self, bits: float) -> None:
        super().__init__(bits)
        self.price = Price(step=20_000, entry=50, multiplication=300 + bits / 20)
        self.times = np.frompyfunc(_shifted_product, 2, 1)

    def _common_factor(self, array: Array) -> tuple[int, Array] | None:
        first = next(filter(None, array.flat), 1)
        if first == 1 or any(entry and entry != first for entry in array.flat):
            return None
        return first, elementwise(lambda entry: 1 if entry else 0, array)


def _shifted_product(a: int, b: int) -> int:
    """Most products are by a single term, which is nearly all trailing zeros."""
    if a.bit_length() > b.bit_length():
        a, b = b, a
    if not a:
        return 0
    zeros = (a & -a).bit_length() - 1
    a >>= zeros
    return (b if a == 1 else a * b) << zeros
