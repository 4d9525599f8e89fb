"""The exact place of a feature that the quadrature has located only roughly."""

from __future__ import annotations

import math
from collections.abc import Iterator
from contextlib import suppress

import sympy as sp

from symz.algebra import attempt
from symz.core.axes import Axis
from symz.existence.breakpoints import landmarks
from symz.numerics.anchors import singular_bases
from symz.numerics.fields import precise
from symz.numerics.intervals import Valuation
from symz.numerics.program import compiled

_BITS = 2400  # No ray comes nearer to its anchor than this many bits can tell.


def roots_near(guesses: list[float], weight: sp.Expr, axis: Axis, point: Valuation) -> list[sp.Expr]:
    """For each guess: a centre c of some x - c, a point that the prover knows, or a zero found by the secant method."""
    x = axis.variable
    if not guesses or weight.free_symbols != {x} or weight.has(sp.Integral, sp.Sum):
        return []
    slopes = {node: node.diff(x) for node in sp.preorder_traversal(weight) if node.is_Add and node.has(x)}
    exact = [-line.xreplace({x: 0}) / slope for line, slope in slopes.items() if slope.is_number and slope != 0]
    exact += [place for place in attempt(lambda: landmarks(weight, axis), share=0.3) or () if not place.has(sp.CRootOf)]
    found = []
    for guess in guesses:
        for candidates in (exact, _zeros(weight, x, guess, point)):
            if (root := next((c for c in candidates if math.isclose(c, guess, rel_tol=1e-6)), None)) is not None:
                found.append(sp.floor(root) - sp.S.Half if axis.discrete else root)
                break
    return list(dict.fromkeys(found))


def _zeros(weight: sp.Expr, x: sp.Symbol, guess: float, point: Valuation) -> Iterator[sp.Expr]:
    field = precise(_BITS)

    def zero_of(base: sp.Expr) -> sp.Expr:
        program = compiled((("value", base),), (x,))
        root = field.context.findroot(
            lambda at: point.plain(program, field, [field.cast([at])])[program.outputs[0]][0],
            (guess, guess * (1 + 1e-7)),
        )
        return sp.Rational(sp.Float(root, precision=_BITS))

    for base in singular_bases(weight, x):
        with suppress(ValueError, ZeroDivisionError):
            yield zero_of(base)
