"""The Newton polytope criterion, on cells that are cut until nothing cancels.

orthants       the domain as cells, each the image of an orthant
ring           functions on a cell, as polynomials in generators of known size
definiteness   whether terms cancel, and where to cut if they do
magnitudes     a sum as one term
pullback       from a formula to a polynomial on a cell;  error_sums: sums of erf that cancel
balance        the criterion on one cell
subdivision    the recursion over cells and cases, and the argument in words
"""

from symz.existence.several.newton.subdivision import by_newton_polytope

__all__ = ["by_newton_polytope"]
