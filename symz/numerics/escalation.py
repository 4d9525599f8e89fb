"""Going from doubles to longer arithmetic only when the digits that were asked for need it."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import mpmath

from symz.algebra import attempt
from symz.core.errors import TooLarge
from symz.core.estimate import rounded

DEFAULT_DIGITS = 9
_GUARD_DIGITS = 40


@contextmanager
def _working_digits(digits: int) -> Iterator[None]:
    """mpmath's precision is global. It is put back, unless another thread has set its own meanwhile."""
    before, own = mpmath.mp.prec, mpmath.libmp.dps_to_prec(digits)
    try:
        mpmath.mp.prec = own
        yield
    finally:
        if mpmath.mp.prec == own:
            mpmath.mp.prec = before


def to_digits(
    rough: tuple[float, float], precisely: Callable[[int], tuple[Any, Any]], digits: int | None
) -> tuple[Any, Any]:
    """A logarithm and its error, to `digits` digits. `precisely(places)` aims at so many places after the point.

    Where longer arithmetic is out of reach the rough value is kept, and its error tells how many digits it has.
    """
    wanted = digits or DEFAULT_DIGITS
    places = wanted + 2

    def is_enough(value: Any, error: Any) -> bool:
        return bool(error * 10**wanted <= max(1, abs(value)))

    def refined() -> tuple[Any, Any]:
        nonlocal places
        while True:
            with _working_digits(places + _GUARD_DIGITS):
                value, error = precisely(places)
                if is_enough(value, error):
                    return rounded(value, error, wanted)
            places *= 2

    if wanted <= 15 and is_enough(*rough):
        return rough
    try:
        # The turn that `attempt` takes keeps other threads away from mpmath's global precision.
        return attempt(refined) or rough
    except TooLarge:
        if rough[1] == math.inf:
            raise
        return rough
