"""Signs and conditions, polynomials, linear algebra and the time budget."""

from symz.algebra.budget import attempt
from symz.algebra.context import Context
from symz.algebra.relations import negative, nonnegative, nonpositive, nonzero, positive, zero

__all__ = [
    "Context",
    "attempt",
    "negative",
    "nonnegative",
    "nonpositive",
    "nonzero",
    "positive",
    "zero",
]
