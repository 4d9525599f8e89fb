"""The Newton polytope criterion, on cells that are cut until nothing cancels.

cells      the domain as images of orthants
ring       functions on a cell, as polynomials in generators of known size
definite   whether terms cancel, and where to cut if they do
sizes      a sum as one term;  special: bounds for special functions;  reader: from a formula to a polynomial
balance    the criterion on one cell
search     the recursion over cells and cases, and the argument in words
"""

from symz.existence.several.newton.search import by_newton_polytope

__all__ = ["by_newton_polytope"]
