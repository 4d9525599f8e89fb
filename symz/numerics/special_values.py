"""The special functions, as SciPy gives them fast and mpmath gives them to any precision."""

from __future__ import annotations

from functools import cache, lru_cache
from typing import Any

import numpy as np
import sympy as sp

from symz.functions import RECORDS, record_of
from symz.functions.evaluators import Evaluator
from symz.numerics.fields import DOUBLE, Array, Field, Precise, precise


class Special(Evaluator):
    """An evaluator, applied to arrays in a field."""

    def __call__(self, field: Field, *arguments: Array) -> Array:
        if isinstance(field, Precise):
            scalar = field.guarded(lambda *numbers: self.exact(field.context, *numbers))
            return np.frompyfunc(scalar, len(arguments), 1)(*arguments)
        if self.fast is None:
            slow = precise(field.bits + 16)
            return field.cast(self(slow, *map(slow.cast, arguments)))
        import scipy.special

        return field.cast(self.fast(np, scipy.special, *map(DOUBLE.cast, arguments)))


# As "erf" for a value, and "log erfc" for the other kinds.
SPECIAL = {
    f"{kind} {record.head.__name__}".removeprefix("value "): Special(*evaluator)
    for record in RECORDS
    for kind, evaluator in record.evaluators.items()
}


@cache
def meijer(sizes: tuple[int, ...]) -> Special:
    """Meijer's G, as a function of its four lists of parameters, of these sizes, and its argument in a row."""

    def exact(mp: Any, *row: Any) -> Any:
        numbers = iter(row)
        lists = [[next(numbers) for _ in range(size)] for size in sizes]
        return mp.meijerg(lists[:2], lists[2:], row[-1])

    return Special(exact)


@cache
def hypergeometric(upper: int) -> Special:
    """pFq with p = `upper`, as a function of its parameters and its argument in a row."""
    return Special(lambda mp, *row: mp.hyper(row[:upper], row[upper:-1], row[-1]))


@lru_cache(maxsize=256)
def is_slow(expr: sp.Expr) -> bool:
    """Whether a formula holds a function that mpmath may take seconds over, such as a hypergeometric series at 1.

    Examples
    --------
    >>> from sympy import besselk, hyper
    >>> is_slow(hyper([1, 1, 1], [2, 3], 1)), is_slow(besselk(0, 1))
    (True, False)
    """
    return any(record_of(call).is_slow for call in expr.atoms(sp.Function))
