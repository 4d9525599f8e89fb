"""How an expression, a condition or a sentence is written: as plain text or as LaTeX."""

from symz.notation.layout import Chain
from symz.notation.printers import Formula, latex, source, text
from symz.notation.prose import Prose

__all__ = ["Chain", "Formula", "Prose", "latex", "source", "text"]
