"""What a state's label says, and which state a text, a truth value or a number picks."""

from __future__ import annotations

import re
from typing import Any

import sympy as sp

from symz.core.domains import States
from symz.core.errors import BadInput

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


def label_of(variable: Any, domain: States, value: Any) -> str | None:
    """The label that `value` stands for. A number that is no label gives None, and may still be a position.

    Examples
    --------
    >>> label_of("a", States(["yes", "no"]), True), label_of("a", States(["10", "20", "many"]), 20)
    ('yes', '20')
    """
    names = domain.names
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
