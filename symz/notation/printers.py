"""The three ways to write a value."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass

import sympy as sp

from symz.notation.plain import PlainWriter, SourceWriter
from symz.notation.typeset import LatexWriter


@dataclass(frozen=True)
class Formula:
    """Maths that is not an expression, already written both ways."""

    text: str
    latex: str

    @staticmethod
    def of(plain: str, typeset: str, *values: object, brief: bool = True) -> Formula:
        """Fill each %s of the two templates."""
        return Formula(
            plain % tuple(text(value, brief) for value in values),
            typeset % tuple(latex(value, brief) for value in values),
        )


def text(value: object, brief: bool = False) -> str:
    """`value` as a person would type it. `brief` leaves out the middle of long sums, products and lists.

    Examples
    --------
    >>> from sympy import pi, sqrt, symbols
    >>> a, b = symbols("a b")
    >>> text(sqrt(pi) / sqrt(b)), text((a > 0) & (a < 1))
    ('sqrt(pi/b)', '0 < a < 1')
    """
    taken = {symbol.name for symbol in value.atoms(sp.Symbol)} if isinstance(value, sp.Basic) else set()
    return PlainWriter(brief, taken).doprint(value)


def source(value: object, declared: Iterable[str]) -> str:
    """`value` as text that reads back exactly, where the names in `declared` are variables."""
    return SourceWriter(False, {"gamma", "zeta", *declared}).doprint(value)


def latex(value: object, brief: bool = False) -> str:
    r"""`value` as LaTeX, for use in maths mode.

    Examples
    --------
    >>> from sympy import Symbol, exp
    >>> print(latex(exp(-Symbol("beta") / 2)))
    e^{-\beta/2}
    """
    return LatexWriter(brief).doprint(value)
