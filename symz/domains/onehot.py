"""The corners of a simplex."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import sympy as sp

from symz.core.errors import BadInput
from symz.domains.vector import Names, Section, Vector

if TYPE_CHECKING:
    from numpy.typing import NDArray


@dataclass(frozen=True)
class OneHot(Vector):
    """Vectors of `size` bits of which exactly one is on.

    Examples
    --------
    >>> OneHot(3).size
    3
    """

    size: Any

    word = "onehot"
    coordinate = sp.FiniteSet(0, 1)
    total = fixed_sum = sp.S.One
    is_symmetric = True

    @property
    def dimension(self) -> Any:
        return self.size - 1

    @cached_property
    def states(self) -> tuple[Names, ...]:
        return tuple(tuple(sp.Integer(j == hot) for j in range(self.size)) for hot in range(self.size))

    @property
    def count(self) -> int:
        return int(self.size)

    def positions(self, j: int) -> NDArray[Any]:
        import numpy as np

        return (np.arange(self.count) == j).astype(np.intp)

    def section(self, names: Names, values: Mapping[sp.Expr, sp.Expr]) -> Section:
        rest, on = tuple(name for name in names if name not in values), sp.Add(*values.values())
        if rest and on == 0:
            return Section({rest: OneHot(len(rest))})
        if rest and not on.is_number:
            raise BadInput("Evidence on a one-hot vector must be 0 or 1.")
        return Section({}, sp.Eq(1 - on, 0), dict.fromkeys(rest, sp.S.Zero))
