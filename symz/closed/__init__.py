"""Closed forms of integrals and sums in one variable."""

from symz.closed.front import match, solve
from symz.closed.tidy import tidy

__all__ = ["match", "solve", "tidy"]
