"""Calls of known functions in which one argument moves."""

from __future__ import annotations

from functools import lru_cache
from typing import NamedTuple

import sympy as sp

from symz.algebra.cases import Open
from symz.functions import record_of
from symz.functions.local_forms import Course


class FunctionCall(NamedTuple):
    """`head` of an `argument` that moves, which stands at `place` among others that are fixed."""

    head: type
    course: Course
    place: int
    argument: sp.Expr
    fixed: tuple[sp.Expr, ...]

    def arguments(self, argument: sp.Expr) -> tuple[sp.Expr, ...]:
        return (*self.fixed[: self.place], argument, *self.fixed[self.place :])

    def at(self, argument: sp.Expr) -> sp.Expr:
        return self.head(*self.arguments(argument))


def as_call(expr: sp.Expr, *variables: sp.Symbol) -> FunctionCall:
    args = expr.args
    places = [k for k, argument in enumerate(args) if argument.has(*variables)]
    if len(places) != 1 or (course := record_of(expr).course(args, place := places[0])) is None:
        raise Open
    return FunctionCall(expr.func, course, place, args[place], args[:place] + args[place + 1 :])


@lru_cache(maxsize=4096)
def standard(expr: sp.Basic, variable: sp.Symbol) -> sp.Basic:
    """`expr` with each function of `variable` that has no expansions of its own written with those that have."""
    if not expr.args:
        return expr
    args, record = tuple(standard(argument, variable) for argument in expr.args), record_of(expr)
    if (record.rewrite or record.gammas) and not record.courses and expr.has(variable):
        return standard(record.rewritten(args), variable)
    return expr if args == expr.args else expr.func(*args)
