"""Signs, conditions, normal forms and the time budget."""

from symz.algebra.budget import attempt
from symz.algebra.context import Context
from symz.algebra.form import LogForm, log_form
from symz.algebra.relations import negative, nonnegative, nonpositive, nonzero, positive, zero

__all__ = [
    "Context",
    "LogForm",
    "attempt",
    "log_form",
    "negative",
    "nonnegative",
    "nonpositive",
    "nonzero",
    "positive",
    "zero",
]
