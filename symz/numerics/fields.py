"""Arrays of real numbers at one precision: the machine's floats, or mpmath's.

Each field offers the same elementary functions under NumPy's names, and follows IEEE rules: what has no real
value is nan. mpmath runs in private contexts, one for each thread and precision, so its global one is untouched.
"""

from __future__ import annotations

import threading
from collections.abc import Callable
from functools import lru_cache
from typing import Any

import mpmath
import numpy as np
import sympy as sp
from mpmath import libmp

Array = Any

MOST_BITS = 1 << 14


class Machine:
    """NumPy's floats of one width."""

    def __init__(self, dtype: Any) -> None:
        limits = np.finfo(dtype)
        self.dtype, self.bits = dtype, limits.nmant + 1
        self.eps, self.tiny, self.huge = limits.eps, limits.tiny, limits.max
        self.log_eps = float(np.log(limits.eps))

    def function(self, name: str) -> Callable[..., Array]:
        return getattr(np, name)

    def cast(self, numbers: Array) -> Array:
        """Numbers of any field, rounded to this one."""
        numbers = np.asarray(numbers)
        if numbers.dtype == object:
            return np.array([self._round(number._mpf_) for number in numbers.flat], self.dtype).reshape(numbers.shape)
        return numbers.astype(self.dtype, copy=False)

    def rough(self, numbers: Array) -> Array:
        """The numbers as machine floats, which is enough to steer by."""
        return numbers

    @lru_cache(maxsize=4096)  # noqa: B019 (there are two machine fields, and they live for ever)
    def number(self, exact: sp.Expr) -> tuple[Any, bool]:
        """The nearest number of the field, and whether it is equal."""
        raw, is_equal = _binary(exact, self.bits)
        value = self._round(raw)
        return value, is_equal and (not exact or exact.is_infinite or self.tiny < abs(value) < self.huge)

    def _round(self, raw: Any) -> Any:
        sign, mantissa, exponent, _ = libmp.mpf_pos(raw, self.bits, "n")
        if not mantissa:
            return self.dtype(libmp.to_float(raw))
        return np.ldexp(self.dtype(int(-mantissa if sign else mantissa)), max(-99999, min(int(exponent), 99999)))


class Precise:
    """mpmath's numbers, in arrays of objects."""

    dtype = object

    def __init__(self, bits: int) -> None:
        self.bits = bits
        self.context = mp = mpmath.MPContext()
        mp.prec = bits
        self.eps, self.tiny, self.huge = +mp.eps, mp.zero, mp.ldexp(1, 1 << (2 * MOST_BITS))
        self.log_eps = float(mp.log(self.eps))
        self._functions: dict[str, Callable[..., Array]] = {}

    def function(self, name: str) -> Callable[..., Array]:
        if name not in self._functions:
            scalar = getattr(self, f"_{name}", None) or self.guarded(getattr(self.context, name.replace("arc", "a")))
            self._functions[name] = np.frompyfunc(scalar, 2 if name in ("maximum", "minimum", "logaddexp") else 1, 1)
        return self._functions[name]

    def guarded(self, function: Callable[..., Any]) -> Callable[..., Any]:
        """`function`, with nan where it has no real value, or where finding one would take for ever."""
        mp = self.context

        def guarded(*arguments: Any) -> Any:
            if any(argument != argument or self._is_vast(argument) for argument in arguments):
                return mp.nan
            try:
                value = mp.convert(function(*arguments))
            except (ArithmeticError, ValueError, TypeError, NotImplementedError, libmp.NoConvergence):
                return mp.nan
            return value.real if not value.imag else mp.nan

        return guarded

    def cast(self, numbers: Array) -> Array:
        numbers = np.asarray(numbers)
        return np.array([self._lift(number) for number in numbers.flat], object).reshape(numbers.shape)

    def rough(self, numbers: Array) -> Array:
        return EXTENDED.cast(numbers)

    def number(self, exact: sp.Expr) -> tuple[Any, bool]:
        raw, is_equal = _binary(exact, self.bits)
        return self.context.make_mpf(raw), is_equal

    def _lift(self, number: Any) -> Any:
        if hasattr(number, "_mpf_"):
            return self.context.make_mpf(number._mpf_)
        if not isinstance(number, np.longdouble) or not np.isfinite(number):
            return self.context.mpf(float(number))
        numerator, denominator = number.as_integer_ratio()
        return self.context.make_mpf(libmp.from_man_exp(numerator, 1 - denominator.bit_length()))

    @staticmethod
    def _is_vast(x: Any) -> bool:
        _, mantissa, exponent, length = x._mpf_
        return bool(mantissa) and exponent + length > MOST_BITS

    def _exp(self, x: Any) -> Any:
        return self.context.exp(x * self.context.inf if self._is_vast(x) else x)

    def _expm1(self, x: Any) -> Any:
        return self.context.expm1(x) if abs(x) < 1 else self._exp(x) - 1

    def _log(self, x: Any) -> Any:
        return self.context.ln(x) if x >= 0 else self.context.nan

    def _log1p(self, x: Any) -> Any:
        if abs(x) < self.eps:
            return x
        return self._log(self.context.fadd(1, x, prec=2 * self.bits))

    def _reciprocal(self, x: Any) -> Any:
        return 1 / x if x else self.context.inf

    def _sign(self, x: Any) -> Any:
        return self.context.sign(x)

    def _maximum(self, a: Any, b: Any) -> Any:
        return a if a >= b or a != a else b

    def _minimum(self, a: Any, b: Any) -> Any:
        return a if a <= b or a != a else b

    def _logaddexp(self, a: Any, b: Any) -> Any:
        top = self._maximum(a, b)
        return top + self._log1p(self._exp(-abs(a - b))) if self.context.isfinite(top) else top


Field = Machine | Precise


DOUBLE = Machine(np.float64)
EXTENDED = Machine(np.longdouble)

_threads = threading.local()


def precise(bits: float) -> Precise:
    """This thread's field of at least so many bits."""
    step = max(32, 1 << (int(bits).bit_length() - 3))
    size = -(-int(bits) // step) * step
    fields = vars(_threads).setdefault("fields", {})
    if size not in fields:
        fields[size] = Precise(size)
    # Work that was interrupted inside mpmath may have left its working precision behind.
    fields[size].context.prec = size
    return fields[size]


_CONSTANTS = {
    sp.pi: libmp.mpf_pi,
    sp.E: libmp.mpf_e,
    sp.EulerGamma: libmp.mpf_euler,
    sp.Catalan: libmp.mpf_catalan,
    sp.GoldenRatio: libmp.mpf_phi,
}
_SPECIAL = {sp.oo: libmp.finf, -sp.oo: libmp.fninf}


def _binary(exact: sp.Expr, bits: int) -> tuple[Any, bool]:
    if exact in _CONSTANTS:
        return _CONSTANTS[exact](bits, "n"), False
    if exact.is_Rational:
        raw = libmp.from_rational(exact.p, exact.q, bits, "n")
        return raw, libmp.mpf_mul(raw, libmp.from_int(exact.q)) == libmp.from_int(exact.p)
    return _SPECIAL.get(exact, libmp.fnan), True
