"""Every way in which symz refuses."""

from typing import Any


class SymzError(Exception):
    """Base of every refusal: bad input, Z infinite or zero, not decided, too large.

    Examples
    --------
    >>> import sympy, symz
    >>> x = sympy.Symbol("x")
    >>> try:
    ...     symz.Model(x**2, over={x: symz.Reals}).density()
    ... except symz.SymzError as refusal:
    ...     print(type(refusal).__name__)
    Divergent
    """


class BadInput(SymzError):
    """The question is malformed; the message names the cause."""


class NotAWeight(BadInput):
    """The potential is negative or complex at `point`."""

    def __init__(self, message: str, point: dict[Any, Any] | None = None) -> None:
        super().__init__(message)
        self.point = point or {}


class Divergent(SymzError):
    """The quantity that was asked for is proved not to be finite."""


class ZeroMass(SymzError):
    """Z is 0, so there is no distribution: the weight vanishes, or the evidence is impossible."""


class Undecided(SymzError):
    """Neither answer was proved, or the time ran out; `derivation` holds the steps that were finished."""

    def __init__(self, message: str, derivation: Any = None) -> None:
        super().__init__(message)
        self.derivation = derivation


class TooLarge(SymzError):
    """The work is past a stated limit."""
