"""The answer to a question whose answer is a formula."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import sympy as sp
from sympy.logic.boolalg import Boolean

from symz.core.derivation import Derivation
from symz.core.domains import Domain, Scalar, States
from symz.core.errors import BadInput, Divergent, Undecided
from symz.core.estimate import Estimate
from symz.core.exact import exact, last_place, substituted
from symz.core.quantified import VectorTotal
from symz.core.spec import unknowns, written_out
from symz.model import fixing
from symz.model.display import ResultDisplay
from symz.model.names import named_in
from symz.notation import Formula, text

if TYPE_CHECKING:
    from symz.model.law import Law


@dataclass(frozen=True, repr=False)
class Result(ResultDisplay):
    """A formula `expr`, the `condition` under which it holds, and its `derivation`.

    For a density, `over` maps its variables to their domains; `expr` holds within them and the density is 0
    outside. Where `fails_if` holds, the quantity is proved not to exist. For a conditional, `given` says that
    the given variables lie in their domains.

    Examples
    --------
    >>> import sympy, symz
    >>> x, r = sympy.symbols("x r")
    >>> density = symz.Model(x * sympy.exp(-r * x), over={x: symz.PositiveReals}).density()
    >>> density.expr, density.condition
    (r**2*x*exp(-r*x), r > 0)
    >>> density([-1, 1], at={r: 1}).round(4)
    array([0.    , 0.3679])
    """

    label: str | Formula
    expr: sp.Expr
    condition: Boolean = sp.true
    derivation: Derivation = Derivation()
    over: Mapping[sp.Expr, Domain] = field(default_factory=dict)
    fails_if: Boolean = sp.false
    given: Boolean = sp.true

    @cached_property
    def law(self) -> Law | None:  # type: ignore[override]
        """The known distribution that a density of one variable is, if any."""
        from symz.model.laws import recognised

        return recognised(self.expr, self.over, self.condition & self.given) if self.over else None

    def evaluate(self, at: Mapping[Any, Any] | None = None, digits: int = 15) -> Estimate:
        """The value at one point, by numerical integration where there is no closed form."""
        from symz.numerics import evaluate

        expr, point = self._prepared(at or {})
        inside = (_set_of(d).contains(point[v]) for v, d in self.over.items() if v in point and isinstance(d, Scalar))
        if any(substituted(truth, point) is sp.false for truth in inside):
            return Estimate(0.0, 0.0, "outside the domain", "bound", digits)
        point = {symbol: value for symbol, value in point.items() if symbol in expr.free_symbols}
        found = evaluate(expr, point, digits)
        # A float in a result is known only to its last digit.
        for number in sorted(expr.atoms(sp.Float)):
            nudged = evaluate(expr.xreplace({number: exact(number) * (1 + last_place(number))}), point, digits)
            found = replace(found, error=found.error + abs(nudged.value - found.value), kind="estimate")
        return found

    def __call__(self, *values: Any, at: Mapping[Any, Any] | None = None) -> Any:
        """A density at numbers or arrays of them, one argument for each variable."""
        import numpy as np

        from symz.numerics import evaluate_grid

        if len(values) != len(self.over):
            raise BadInput(f"Give one value, or array of values, for each of {text(list(self.over))}.")
        names = {variable: sp.Dummy() if variable.is_Indexed else variable for variable in self.over}
        expr, point = replace(self, expr=self.expr.xreplace(names))._prepared(at or {}, tuple(names.values()))
        arrays = dict(zip(self.over, np.broadcast_arrays(*(np.asarray(v, dtype=float) for v in values)), strict=True))
        inside = np.all([contains(substituted(_set_of(self.over[v]), point), a) for v, a in arrays.items()], axis=0)
        grid = {names[variable]: array[inside] for variable, array in arrays.items()}
        density = np.zeros(inside.shape)
        if inside.any():
            density[inside] = evaluate_grid(expr, {s: float(v) for s, v in point.items() if expr.has(s)} | grid)
        return density[()]

    def __float__(self) -> float:
        return float(self.evaluate())

    def _prepared(self, at: Mapping[Any, Any], later: tuple[sp.Expr, ...] = ()) -> tuple[sp.Expr, dict[Any, Any]]:
        """The formula with sizes and entries put in, and the values of its other symbols."""
        domains = (_set_of(domain) for domain in self.over.values() if isinstance(domain, Scalar))
        everything = sp.Tuple(self.expr, self.condition, *self.over, *domains)
        names = {symbol.name: symbol for symbol in named_in([everything])}
        point = fixing.point_among(at, names)
        if fixing.with_values(self.given, point) is sp.false:
            raise BadInput(f"The given variables must lie in their domains: {text(self.given)}.")
        condition, expr = fixing.with_values(self.condition, point), self.expr
        if condition is sp.false:
            if fixing.with_values(self.fails_if, point) is sp.true:
                raise Divergent(f"{text(self.label)} does not exist at {text(point)}: it needs {text(self.condition)}.")
            raise Undecided(
                f"{text(self.label)} is known only for {text(self.condition)}. Ask again with at= for this point."
            )
        if expr.has(sp.Indexed, sp.MatrixExpr):
            # Matrices and totals over vectors can only be worked out once their sizes are in.
            sizes = {symbol: value for symbol, value in point.items() if not isinstance(symbol, sp.Indexed)}
            expr = substituted(expr, sizes).replace(
                lambda e: isinstance(e, VectorTotal | sp.Determinant | sp.Trace), lambda e: e.doit()
            )
            expr = fixing.with_values(
                written_out(expr), {fixing.with_values(k, sizes) if k not in sizes else k: v for k, v in point.items()}
            )
        if missing := sorted(map(str, unknowns(sp.Tuple(expr, condition)) - point.keys() - set(later))):
            raise BadInput(f"Give a value for {', '.join(missing)} with at=.")
        return expr, {
            symbol: value for symbol, value in point.items() if isinstance(value, sp.Expr) and value.is_number
        }


def _set_of(domain: Scalar) -> sp.Set:
    return sp.Range(len(domain.names)) if isinstance(domain, States) else domain


def contains(domain: sp.Set, values: Any) -> Any:
    import numpy as np

    if isinstance(domain, sp.Union | sp.FiniteSet):
        parts = (contains(part, values) if isinstance(part, sp.Set) else values == float(part) for part in domain.args)
        return np.any(list(parts), axis=0)
    within = (values >= float(domain.inf)) & (values <= float(domain.sup))
    if isinstance(domain, sp.Interval):
        return within
    step, start = (int(domain.step), float(domain.inf)) if isinstance(domain, sp.Range) and domain.step != 1 else (1, 0)
    return within & ((values - start) % step == 0)
