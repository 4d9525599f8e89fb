"""A number, with how far it can be trusted."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, Literal

from symz.core.derivation import Derivation

ErrorKind = Literal["bound", "estimate", "standard error", "lower bound", "upper bound", "approximation"]


@dataclass(frozen=True)
class Estimate:
    """A value, its absolute error, and the method that gave it.

    `kind` says what `error` is: a proved bound, an estimate or a standard error. For a lower bound, an
    upper bound or an approximation it describes `value` itself, and `error` is infinite.
    """

    value: Any
    error: Any
    method: str
    kind: ErrorKind = "estimate"
    digits_asked: int = 15
    derivation: Derivation = Derivation()

    def __float__(self) -> float:
        return float(self.value)
