"""The terms in which a record says how its function behaves near a point.

A form is an identity, or an expansion with a `Remainder`, in terms of functions that are simpler at that point.
The numbers in the comments on forms are sections of the NIST Digital Library of Mathematical Functions.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from typing import NamedTuple, Protocol

import sympy as sp
from sympy import rf

NIL, HALF, ONE = sp.S.Zero, sp.S.Half, sp.S.One
Form = Callable[..., sp.Expr]


class NoForm(Exception):
    """No form is known for these arguments."""


class Remainder(sp.Function):
    """Some function that is at most a constant times its argument, in absolute value."""

    is_real = True


class Parameters(Protocol):
    """Answers about the fixed arguments, as if they were numbers."""

    def sign(self, value: sp.Expr) -> int: ...

    def is_zero(self, value: sp.Expr) -> bool: ...

    def is_positive(self, value: sp.Expr) -> bool: ...

    def is_integer(self, value: sp.Expr) -> bool: ...

    def require(self, *positives: sp.Expr) -> None: ...


class Near(NamedTuple):
    """A request for about `n` terms of a function, as its argument `u` tends to some point."""

    u: sp.Expr
    n: int
    case: Parameters

    def sum(self, term: Callable[[int], sp.Expr], small: sp.Expr) -> sp.Expr:
        """The series in powers of `small` whose coefficients are `term`."""
        return sp.Add(*(term(k) * small**k for k in range(self.n)), Remainder(small**self.n))

    @property
    def mirrored(self) -> Near:
        return self._replace(u=-self.u)


class Course(NamedTuple):
    """A function along one of its arguments. A form takes a `Near` and the other arguments.

    The function is analytic at each real point that `near` does not list, and bounded near each that `poles` does not.
    With a `recurrence` it also has a pole at each of 0, -1, -2, ...: that is its form at 0, given its value at u + 1.
    """

    near: Mapping[sp.Expr, Form]
    poles: tuple[sp.Expr, ...] = ()
    recurrence: Form | None = None


def odd(form: Form) -> Form:
    return lambda at: -form(at.mirrored)


def of_large_order(lead: Callable[[sp.Expr, sp.Expr], sp.Expr]) -> Course:
    """A function of its order or shape, whose fixed argument is positive."""

    def form(at: Near, z: sp.Expr) -> sp.Expr:
        at.case.require(z)
        return lead(at.u, z) * (1 + Remainder(1 / at.u))

    return Course({sp.oo: form})


def hyper_at_zero(at: Near, tops: Iterable[sp.Expr], bottoms: Iterable[sp.Expr]) -> sp.Expr:
    return at.sum(lambda k: sp.prod(rf(a, k) for a in tops) / sp.prod(rf(b, k) for b in (*bottoms, 1)), at.u)
