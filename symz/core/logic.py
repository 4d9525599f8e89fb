"""`And` and `Or` without SymPy's sorting, which is slow, in the usual case that at most one part matters."""

import sympy as sp
from sympy.logic.boolalg import Boolean


def all_of(*conditions: Boolean) -> Boolean:
    return _joined(sp.And, conditions)


def any_of(*conditions: Boolean) -> Boolean:
    return _joined(sp.Or, conditions)


def _joined(kind: type[sp.And | sp.Or], conditions: tuple[Boolean, ...]) -> Boolean:
    parts = [condition for condition in conditions if condition is not kind.identity]
    if any(part is kind.zero for part in parts):
        return kind.zero
    return parts[0] if len(parts) == 1 and isinstance(parts[0], Boolean) else kind(*parts) if parts else kind.identity
