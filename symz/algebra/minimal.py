"""The shortest cover of a region by cells: no redundant case and no redundant clause."""

from __future__ import annotations

import itertools
from functools import lru_cache

import sympy as sp

from symz.algebra.cells import Cell, as_formula, outside, refine
from symz.algebra.formula import Atom, Formula, compare, is_linear, join
from symz.core.sign_sets import ANY, EACH, NONNEG, NONPOS, ZERO


def minimal(cells: list[Cell], within: list[Cell]) -> list[Cell]:
    """Fewer and plainer cells that cover the same part of `within`."""
    return _Cover(cells, within).minimal()


def solved_equalities(cell: Cell) -> dict[sp.Expr, sp.Expr]:
    """A substitution that uses up each equality in which some symbol stands alone and linearly."""
    solved: dict[sp.Expr, sp.Expr] = {}
    for expr in sorted((expr for expr, mask in cell.items() if mask == ZERO), key=_complexity):
        expr = expr.xreplace(solved)
        terms = [term.as_coeff_Mul() for term in sp.Add.make_args(expr)]
        options = [(s, scale) for scale, s in terms if s.is_Symbol and not (expr - scale * s).has(s)]
        if options:
            # A symbol's assumptions are lost with it, so give up the one that has fewest.
            symbol, scale = min(options, key=lambda o: (len(o[0].assumptions0), abs(o[1]) != 1, o[0].name))
            value = symbol - expr / scale
            solved = {old: new.xreplace({symbol: value}) for old, new in solved.items()} | {symbol: value}
    return solved


@lru_cache(maxsize=4096)
def _complexity(expr: sp.Expr) -> tuple[object, ...]:
    return not is_linear(expr), len(expr.free_symbols), sp.default_sort_key(expr)


class _Cover:
    def __init__(self, cells: list[Cell], within: list[Cell]) -> None:
        self.cells, self.within = cells, within

    def meets(self, *claims: Formula) -> bool:
        return any(True for base in self.within for _ in refine(base, *claims))

    def covered(self, cell: Cell, by: list[Cell]) -> bool:
        return not self.meets(as_formula(cell), *map(outside, by))

    def signs(self, expr: sp.Expr, cell: Cell) -> int:
        return sum(s for s in EACH if s & cell.get(expr, ANY) and self.meets(as_formula(cell), Atom(expr, s)))

    def minimal(self) -> list[Cell]:
        cells: list[Cell] = []
        for cell in sorted(self.cells, key=len):
            if not self.covered(cell, cells):
                cells.append(self.widened(cell))
        self.cells = cells = self.irredundant(cells)
        while merged := self.merged(cells):
            self.cells = cells = self.irredundant([*cells, merged])
        for k in reversed(range(len(cells))):
            cells[k] = self.narrowed(cells[k], cells[:k] + cells[k + 1 :])
        return cells

    def widened(self, cell: Cell) -> Cell:
        """`cell` without each clause that the region does not need, the most complicated first."""
        for expr in sorted(cell, key=_complexity, reverse=True):
            wider = {other: mask for other, mask in cell.items() if other != expr}
            if self.covered(wider | {expr: ANY ^ cell[expr]}, self.cells):
                cell = wider
        return cell

    def irredundant(self, cells: list[Cell]) -> list[Cell]:
        for cell in sorted(cells, key=len, reverse=True):
            others = [other for other in cells if other is not cell]
            if others and self.covered(cell, others):
                cells = others
        return cells

    def merged(self, cells: list[Cell]) -> Cell | None:
        """One cell of the region that holds two of `cells`."""
        for a, b in itertools.combinations(cells, 2):
            hull = {expr: self.signs(expr, a) | self.signs(expr, b) for expr in a | b}
            hull = {expr: mask for expr, mask in hull.items() if mask != ANY}
            if self.covered(hull, cells):
                return self.widened(hull)
        return None

    def narrowed(self, cell: Cell, others: list[Cell]) -> Cell:
        """`cell` with `a >= 0` as `a = 0` where that is all it adds, and with its equalities used."""
        for expr, mask in cell.items():
            if mask in (NONNEG, NONPOS) and self.covered(cell | {expr: mask ^ ZERO}, others):
                cell = cell | {expr: ZERO}
        solved = solved_equalities(cell)
        if not solved:
            return cell
        parts = [
            Atom(expr, mask) if mask == ZERO else compare(expr.xreplace(solved), mask) for expr, mask in cell.items()
        ]
        plainer = list(itertools.islice(refine({}, join(True, parts)), 2))
        return _Cover(plainer, self.within).widened(plainer[0]) if len(plainer) == 1 else cell
