"""Closed forms of integrals and sums in one variable."""

from symz.closed_forms.front import match, solve
from symz.closed_forms.tidy import tidy

__all__ = ["match", "solve", "tidy"]
