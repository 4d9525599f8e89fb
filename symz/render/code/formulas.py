"""The three formulas to export, in plain real symbols of which some are arrays."""

from __future__ import annotations

from functools import cached_property

import sympy as sp
from sympy.logic.boolalg import Boolean

from symz.algebra import Context
from symz.core.domains import OneHot, Power, Simplex, state_count, states
from symz.core.errors import SymzError
from symz.core.quantified import Every, VectorTotal
from symz.core.spec import domain_parts, written_out
from symz.model.model import Model
from symz.model.names import members, properties
from symz.model.translate import Translation, formula_of
from symz.model.verdicts import proper
from symz.notation import text
from symz.render.code.stable import AllOver, LogSumOver, Spread, SumOver, log_size, lowered


class Formulas:
    """`symbols` maps each of the model's symbols, entries and whole vectors to the symbol that stands for it."""

    def __init__(self, model: Model, timeout: float | None) -> None:
        self.model, self.timeout, self.spec = model, timeout, model.spec.expanded
        self.whole = model.partition(timeout=timeout)
        proper(model.normalizability(timeout=timeout))
        self.sizes = {domain.size: key for key, domain in self.spec.domains.items() if isinstance(key, sp.IndexedBase)}
        self.symbols = {
            name: sp.Dummy(
                str(name), real=True, **{k: True for k in properties(name) if k != "integer" or name in self.sizes}
            )
            for name in (*model.variables, *model.parameters)
        }
        self.exists = self._arrays(self.whole.condition)
        self.context = Context().assuming(self.exists)

    @cached_property
    def _log_z(self) -> sp.Expr:
        return log_size(self._arrays(self.whole.expr), self.context)

    @property
    def log_partition(self) -> sp.Expr:
        diverges = self._arrays(self.whole.fails_if)
        is_complete = not Context().possible(~self.exists & ~diverges)
        return _cases((self._log_z, self.exists), (sp.oo, sp.true if is_complete else diverges))

    @property
    def log_density(self) -> sp.Expr:
        weight = self._arrays(sp.Mul(*(formula_of(each, self.spec) for each in self.spec.factors)))
        support = sp.And(*(self._inside(key) for key in self.spec.domains))
        value = log_size(weight, self.context) - self._log_z
        return _cases((value, self.exists & support), (-sp.oo, self.exists))

    def slope(self, parameter: sp.Basic) -> sp.Expr:
        """The derivative of log Z. A formula for a face, such as a = 0, cannot be differentiated across it."""
        symbol = self.symbols[parameter]
        if isinstance(parameter, sp.IndexedBase):
            return Spread(_cases((1, self.exists))) * lowered(_entrywise(self._log_z, symbol))
        folded = sp.piecewise_fold(self._log_z)
        pieces = []
        for value, when in folded.args if isinstance(folded, sp.Piecewise) else [(folded, sp.true)]:
            is_face = any(equation.has(symbol) for equation in when.atoms(sp.Eq))
            pieces.append((self._on_face(parameter, when) if is_face else value.diff(symbol), when & self.exists))
        return _cases(*pieces)

    def _on_face(self, parameter: sp.Basic, face: Boolean) -> sp.Expr:
        """On a fixed support, the derivative of log Z is the mean derivative of the log weight."""
        moves = any(part.has(parameter) for domain in self.spec.domains.values() for part in domain_parts(domain))
        score = Translation(self.model.spec).log_weight().diff(parameter)
        cuts = (c for each in self.spec.factors for c in formula_of(each, self.spec).atoms(sp.Rel, sp.Heaviside))
        if moves or score.has(sp.Derivative) or any(cut.has(parameter) for cut in cuts):
            return sp.nan
        try:
            mean = self.model.expectation(score, timeout=self.timeout)
            there = self.context.assuming(face)
            return sp.Piecewise(
                (there.apply(self._arrays(mean.expr)), there.reduce(self._arrays(mean.condition))), (sp.nan, True)
            )
        except SymzError:
            return sp.nan

    def _inside(self, key: sp.Basic | tuple[sp.Expr, ...]) -> Boolean:
        domain, names = self.spec.domains[key], [self.symbols[name] for name in members(key)]
        each = (
            domain.base
            if isinstance(domain, Power)
            else sp.FiniteSet(0, 1)
            if isinstance(domain, OneHot)
            else sp.Interval(0, 1)
            if isinstance(domain, Simplex)
            else domain
        )
        if state_count(each) is not None and len(states(each)) <= 8:
            tests = [sp.Or(*(sp.Eq(name, value) for value in states(each))) for name in names]
        else:
            each = each if isinstance(each, sp.Set) else sp.Range(len(each.names))
            tests = [self._arrays(_relational(each, name)) for name in names]
        if isinstance(key, sp.IndexedBase):
            tests = [AllOver(test) for test in tests if test is not sp.true]
        if isinstance(domain, OneHot | Simplex):
            total = SumOver(names[0]) if isinstance(key, sp.IndexedBase) else sp.Add(*names)
            tests.append(sp.Abs(total - getattr(domain, "total", 1)) < sp.Rational(1, 10**6))
        return sp.And(*tests)

    def _arrays(self, expr: sp.Basic, index: sp.Symbol | None = None) -> sp.Basic:
        """`expr` with sums over a vector's index as sums along the last axis."""
        expr = written_out(expr) if index is None else expr
        if expr in self.symbols:
            return self.symbols[expr] if index is None else Spread(self.symbols[expr])
        if isinstance(expr, sp.Indexed) and expr.base in self.symbols and expr.indices == (index,):
            return self.symbols[expr.base]
        if isinstance(expr, Every) and index is None and isinstance(expr.args[2], sp.Range):
            return AllOver(self._arrays(*expr.args[:2]))
        if isinstance(expr, sp.Sum | sp.Product) and len(expr.limits) == 1 and index is None and expr.has(sp.Indexed):
            ((own, low, high),) = expr.limits
            if low == 1 and high.is_Symbol:
                term = self._arrays(expr.function, own)
                return SumOver(term) if isinstance(expr, sp.Sum) else sp.exp(SumOver(sp.log(term)))
        if (
            isinstance(expr, sp.Sum | sp.Product | sp.Integral | sp.Indexed | VectorTotal | sp.MatrixExpr | Every)
            or expr == index
        ):
            advice = "Give sizes with at=, or use log_partition()."
            raise SymzError(f"Only closed forms can be exported, and {text(expr, brief=True)} is not one. {advice}")
        return expr.func(*(self._arrays(arg, index) for arg in expr.args)) if expr.args else expr


def _relational(domain: sp.Set, x: sp.Symbol) -> Boolean:
    if isinstance(domain, sp.Interval | sp.Union | sp.FiniteSet):
        return domain.as_relational(x)
    low, high = (domain.start, domain.stop - 1) if isinstance(domain, sp.Range) else (domain.inf, domain.sup)
    place = (x - low) / domain.step if isinstance(domain, sp.Range) and domain.step != 1 else x
    return sp.And(x >= low, x <= high, sp.Eq(sp.floor(place), place))


def _cases(*pieces: tuple[sp.Expr, Boolean]) -> sp.Expr:
    return lowered(sp.Piecewise(*pieces, (sp.nan, True)))


def _entrywise(expr: sp.Expr, vector: sp.Symbol) -> sp.Expr:
    """The derivative in each entry of a vector, which stands only inside sums along the last axis."""
    sums = {total: sp.Dummy(real=True) for total in sp.ordered(expr.atoms(SumOver, LogSumOver)) if total.has(vector)}
    outer, back, slope = expr.xreplace(sums), {name: total for total, name in sums.items()}, sp.S.Zero
    for total, name in sums.items():
        inner = total.args[0].diff(vector) * (
            sp.exp(total.args[0] - Spread(total)) if isinstance(total, LogSumOver) else 1
        )
        slope += Spread(outer.diff(name).xreplace(back)) * inner
    return slope
