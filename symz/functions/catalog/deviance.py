"""The Poisson deviance, in which the prover writes a ratio of factorials."""

from __future__ import annotations

from collections.abc import Callable

import sympy as sp

from symz.functions.function_record import FunctionRecord
from symz.functions.local_forms import NoForm


class Deviance(sp.Function):
    """z log(z/m) - z + m, for positive z and m."""

    is_real = True


def _comparable(sign: Callable[[sp.Expr], int], z: sp.Expr, mean: sp.Expr) -> sp.Expr:
    if sign(z) <= 0 or sign(mean) <= 0:
        raise NoForm
    return (z - mean) * sp.log(z / mean) if sign(z - mean) > 0 else (mean - z) ** 2 / mean


RECORDS = [FunctionRecord(Deviance, 2, comparable=_comparable)]
