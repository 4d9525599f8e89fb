"""Arrays of exact numbers, and their arithmetic."""

from __future__ import annotations

import math
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

_LONGEST_UNIT_BITS, _LONGEST_SUM_BITS, _LARGEST_EXACT_POWER = 4000, 1000, 64


class NoNumber(Exception):
    """A value is missing, a function is not known here, or a ball is too wide to decide a comparison."""


@dataclass(frozen=True, eq=False)
class Column:
    """The numbers `values / unit`, where `values` is an array of objects. A single value stands for a constant.

    Decimals share a denominator, so the values are mostly integers, whose arithmetic is quickest. Otherwise they are
    flint's fractions, or its balls if the column is not `exact`.

    Examples
    --------
    >>> x = Column.of([Fraction(1, 2), Fraction(-3, 10)])
    >>> (x * x + x).total(), x.signs().tolist()
    (Fraction(27, 50), [1, -1])
    """

    values: Any
    unit: int = 1
    exact: bool = True

    @staticmethod
    def of(numbers: list[Any]) -> Column:
        """From anything with a numerator and a denominator."""
        unit = 1
        for denominator in {number.denominator for number in numbers}:
            if (unit := math.lcm(unit, denominator)).bit_length() > _LONGEST_UNIT_BITS:
                from flint import fmpq

                return Column(objects([fmpq(number.numerator, number.denominator) for number in numbers]))
        return Column(objects([number.numerator * (unit // number.denominator) for number in numbers]), unit)

    def __add__(self, other: Column) -> Column:
        unit = math.lcm(self.unit, other.unit)
        return Column(self.in_unit(unit) + other.in_unit(unit), unit, self.exact and other.exact)

    def __mul__(self, other: Column) -> Column:
        return Column(self.values * other.values, self.unit * other.unit, self.exact and other.exact)

    def __abs__(self) -> Column:
        return Column(abs(self.values), self.unit, self.exact)

    def __pow__(self, other: Column) -> Column:
        from flint import fmpq

        power = other.at(0) if other.exact and other.values.size == 1 else None
        if power is None or power.denominator != 1 or abs(power) > _LARGEST_EXACT_POWER:
            return Column(self.balls() ** other.balls(), exact=False)
        base = self
        if power < 0:
            if not self.signs().all():
                raise NoNumber
            if self.exact and self.values.size == 1:
                return Column.of([self.at(0) ** power])
            base = Column(objects([fmpq(self.unit)]) / self.values, exact=self.exact)
        return Column(base.values ** abs(int(power)), base.unit ** abs(int(power)), self.exact)

    def in_unit(self, unit: int) -> Any:
        return self.values if unit == self.unit else self.values * (unit // self.unit)

    def at(self, place: Any) -> Fraction:
        """One number of an exact column."""
        return self._fraction(self.values.flat[0] if self.values.size == 1 else self.values[place])

    def total(self) -> Fraction:
        """The sum of an exact column, unless ever new denominators make it too long."""
        total = 0
        for start in range(0, self.values.size, 1024):
            total += self.values[start : start + 1024].sum()
            if total.denominator.bit_length() > _LONGEST_SUM_BITS:
                raise NoNumber
        return self._fraction(total)

    def signs(self) -> Any:
        above, below = self.values > 0, self.values < 0
        if not self.exact and not (above | below | (self.values == 0)).all():
            raise NoNumber
        return above.astype(int) - below

    def floats(self) -> Any:
        try:
            return (self.values / self.unit).astype(float)
        except OverflowError:
            raise NoNumber from None

    def balls(self) -> Any:
        """The numbers at flint's working precision."""
        from flint import arb

        balls = objects(list(map(arb, self.values))) if self.exact else self.values
        return balls if self.unit == 1 else balls / objects([arb(self.unit)])

    def _fraction(self, value: Any) -> Fraction:
        return Fraction(int(value.numerator), int(value.denominator) * self.unit)


def objects(values: list[Any]) -> Any:
    import numpy as np

    return np.fromiter(values, object, len(values))
