from symz.formats.maths import parse
from symz.typed import Mistake, Scope, Typed, read_targets, read_values

__all__ = ["Mistake", "Scope", "Typed", "parse", "read_targets", "read_values"]
