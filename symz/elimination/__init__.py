"""One elimination over the factor graph, put to three uses: a verdict, a formula, a smaller problem for numerics."""

from symz.elimination.queries import prove, reduce, total

__all__ = ["prove", "reduce", "total"]
