"""What a state's label says, and which state a text, a truth value or a number picks."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import Any

import sympy as sp
from sympy.logic.boolalg import BooleanAtom, BooleanFunction

from symz.core.errors import BadInput
from symz.core.subexpressions import with_arguments
from symz.domains.scalar import States, state_names
from symz.domains.vector import Domain, coordinate_domain

_NUMBER = re.compile(r"[-+]?((\d+\.?\d*|\.\d+)([eE][-+]?\d{1,3})?|\d+/[1-9]\d*)", re.ASCII)
_TRUTHS = {True: ("true", "yes", "t", "y", "on", "1"), False: ("false", "no", "f", "n", "off", "0")}


def number_in(label: str) -> sp.Rational | None:
    """The number that a label spells, if it spells one.

    Examples
    --------
    >>> number_in("-0.25"), number_in("12+")
    (-1/4, None)
    """
    label = label.strip()
    return sp.Rational(label) if len(label) < 100 and _NUMBER.fullmatch(label) else None


def label_of(variable: Any, domain: Domain | None, value: Any) -> str | None:
    """The label that `value` stands for. A number that is no label gives None, and may still be a position.

    Examples
    --------
    >>> label_of("a", States(["yes", "no"]), True), label_of("a", States(["10", "20", "many"]), 20)
    ('yes', '20')
    """
    names = state_names(domain)
    if isinstance(value, str | bool):
        if str(value) in names:
            return str(value)
        for spelling in _TRUTHS[value] if isinstance(value, bool) else (value.strip().casefold(),):
            if len(alike := [name for name in names if name.casefold() == spelling]) == 1:
                return alike[0]
        raise BadInput(f"{variable} has no state {value!r}: its states are {', '.join(names)}.")
    alike = [name for name in names if number_in(name) == value]
    if len(alike) > 1 or (alike and value in range(len(names)) and names.index(alike[0]) != value):
        raise BadInput(f"{value} could be a state's name or its position in {variable}: give the name as text.")
    return alike[0] if alike else None


def own_domain(variable: sp.Basic, over: Mapping[Any, Domain]) -> Domain | None:
    """The scalar domain of a variable or of a vector's coordinate; None for anything else."""
    domain = over.get(variable, over.get(getattr(variable, "base", None)))
    return None if domain is None else coordinate_domain(domain)


def by_position(expr: sp.Basic, over: Mapping[Any, Domain], is_event: bool = False) -> Any:
    """A formula or event in which each test for a label, such as Eq(a, True), is one for that state's number.

    Examples
    --------
    >>> a = sp.Symbol("a")
    >>> by_position(sp.Eq(a, True), {a: States(["True", "False"])})
    Eq(a, 0)
    """
    if is_event and isinstance(own_domain(expr, over), States):
        return by_position(sp.Eq(expr, sp.true, evaluate=False), over)
    if isinstance(expr, sp.Eq | sp.Ne):
        for variable, value in (expr.args, expr.args[::-1]):
            domain, is_truth = own_domain(variable, over), isinstance(value, BooleanAtom)
            # A number within range is a position already.
            if isinstance(domain, States) and (
                is_truth or (value.is_Rational and value not in range(len(domain.names)))
            ):
                label = label_of(variable, domain, bool(value) if is_truth else value)
                return expr if label is None else expr.func(variable, domain.names.index(label))
            if domain is not None and is_truth:
                return expr.func(variable, int(bool(value)))
    args = tuple(by_position(arg, over, isinstance(expr, BooleanFunction)) for arg in expr.args)
    return with_arguments(expr, args)
