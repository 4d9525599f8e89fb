"""How an expression or a condition is written: as plain text or as LaTeX."""

from symz.notation.printers import latex, text

__all__ = ["latex", "text"]
