"""The terms in which a record says how its function is computed, here and in exported code."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

from flint import acb, arb


class Evaluator(NamedTuple):
    """`exact` takes an mpmath context and numbers. `fast` takes `numpy`, `scipy.special` and arrays.

    The libraries are passed in, so that no record loads them. SciPy's value is trusted to `ulps` units in the last
    place of |value| + `floor`. If it `is_monotone` in the last argument, its ends enclose it.
    """

    exact: Callable[..., Any]
    fast: Callable[..., Any] | None = None
    ulps: int = 8
    floor: float = 0
    is_monotone: bool = False


def by_name(in_mpmath: str, in_scipy: str | None = None, ulps: int = 8, floor: float = 0) -> dict[str, Evaluator]:
    """The evaluators of a function that the libraries have, with the same arguments."""
    fast = (lambda np, scipy, *arguments: getattr(scipy, in_scipy)(*arguments)) if in_scipy else None
    return {"value": Evaluator(lambda mp, *arguments: getattr(mp, in_mpmath)(*arguments), fast, ulps, floor)}


def log_in_range(np: Any, values: Any) -> Any:
    """The logarithm of values that are unknown, rather than 0 or infinite, once they leave the range of doubles."""
    return np.log(np.where((abs(values) > 1e-300) & (abs(values) < np.inf), abs(values), np.nan))


def real_part(value: acb) -> arb:
    """A ball that says nothing, unless `value` is surely real."""
    return value.real if value.imag.is_zero() else arb.nan()


class Code(NamedTuple):
    """Templates for the operation `name` of exported code, in each language that has it.

    `arrays` serves NumPy, JAX and PyTorch where they have none of their own; in it, `xp` is the library.
    Their `error` is in units in the last place: a part relative to the value, and a part that stays at its zeros.
    It holds while the size of each argument is at most its entry in `trusted`.
    """

    name: str
    arrays: str = ""
    numpy: str = ""
    jax: str = ""
    torch: str = ""
    stan: str = ""
    ball: str = ""
    error: tuple[int, int] | None = None
    trusted: tuple[float, ...] = ()
    is_ball_slow: bool = False  # It may take seconds at thousands of bits.

    @classmethod
    def everywhere(cls, name: str) -> Code:
        return cls(name, arrays=f"xp.{name}({{0}})", stan=f"{name}({{0}})", ball=f"{{0}}.{name}()")
