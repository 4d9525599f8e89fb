"""Maths as people type it. It is read by a grammar and never executed.

`syntax` turns text into a tree, with `tokens` settling what depends on context. `formulas`, `sets`, `calls` and
`declarations` turn trees into SymPy objects, within `limits`, and `scope` knows what each name stands for.
"""

from symz.formats.typed.mistakes import Mistake, Typed
from symz.formats.typed.parsing import parse, read_targets, read_values
from symz.formats.typed.scope import Scope

__all__ = ["Mistake", "Scope", "Typed", "parse", "read_targets", "read_values"]
