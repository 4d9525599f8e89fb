"""Powers of a small symbolic matrix, as sums over its eigenvalues.

With R(z) = u'(z - T)^-1 v = N(z)/D(z) in lowest terms, u' T^m v is the sum of N(x)/D'(x) x^m over the roots x
of D, if these are simple. Eigenvalues that u or v does not see cancel from R, which is why an open Ising
chain has one term and a ring has two. The trace of T^m is the same with R = D'/D for the characteristic D.
"""

from __future__ import annotations

from typing import Any

import sympy as sp
from sympy.polys.matrices import DomainMatrix

from symz.algebra import Context
from symz.closed_forms import tidy

Spectrum = list[tuple[sp.Expr, sp.Expr]]


def spectrum(matrix: sp.Matrix, ends: tuple[sp.Matrix, sp.Matrix] | None, context: Context) -> Spectrum | None:
    """Pairs (c, x) such that u' T^m v for `ends` = (u, v), or else the trace of T^m, is the sum of c x^m.

    None unless every eigenvalue is at worst a square root, and no coefficient has a pole within `context`.
    """
    size = matrix.rows
    lowered = matrix - ends[1] * ends[0].T if ends else matrix
    field, cells = sp.sfield([sp.expand(cell) for cell in (*matrix, *lowered)], domain=sp.QQ)
    domain = field.to_domain() if field.gens else sp.QQ
    cells = cells if field.gens else [sp.QQ.from_sympy(cell.as_expr()) for cell in cells]
    ring, z = sp.ring([sp.Dummy("z")], domain)

    def characteristic(start: int) -> Any:
        rows = [cells[start + k * size : start + (k + 1) * size] for k in range(size)]
        return ring.from_list(DomainMatrix(rows, (size, size), domain).charpoly())

    below = characteristic(0)
    # The matrix determinant lemma gives u' adj(z - T) v as a difference of two determinants.
    above, below = (characteristic(size * size) - below if ends else below.diff(z)).cancel(below)
    found: Spectrum = []
    for factor, times in below.factor_list()[1]:
        if times > 1 or factor.degree() > 2:
            return None
        factor = factor.monic()
        residue = (above * below.diff(z).half_gcdex(factor)[0]).rem(factor)
        constant, slope = residue.coeff(1), residue.coeff(z)
        if factor.degree() == 1:
            middle, square = -factor.coeff(1), domain.zero
        else:
            middle = -factor.coeff(z) / 2
            square = middle**2 - factor.coeff(1)
        parts = [middle, square, constant + slope * middle, slope * square]
        if field.gens and any(0 in context.signs(part.denom.as_expr()) for part in parts):
            return None
        middle, square, even, odd = (tidy(sp.expand(domain.to_sympy(part)), context) for part in parts)
        if size == factor.degree() == 2:
            square = tidy((matrix[0, 0] - matrix[1, 1]) / 2, context) ** 2 + tidy(matrix[0, 1] * matrix[1, 0], context)
        if odd != 0 and context.sign(square) != 1 and context.sign(domain.to_sympy(parts[1])) != 1:
            return None
        root = sp.sqrt(square)
        sides = (1, -1)[: factor.degree()]
        found += [(even + (side * odd / root if odd != 0 else 0), middle + side * root) for side in sides]
    return found
