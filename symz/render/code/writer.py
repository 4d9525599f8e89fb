"""An expression as code. Only the target's templates, numbers and checked identifiers are written."""

from __future__ import annotations

from collections.abc import Mapping

import sympy as sp

from symz.core.errors import SymzError
from symz.render.code.targets import Target

_IN_WORDS = {"ive": "the Bessel function I", "kve": "the Bessel function K", "Derivative": "this derivative"}


class Writer:
    """Expressions in one language, where `names` gives the code for symbols and shared parts."""

    def __init__(self, target: Target, names: Mapping[sp.Basic, str]) -> None:
        self.target, self.names = target, dict(names)

    def statement(self, expr: sp.Basic) -> str:
        """`expr` without the brackets round it."""
        code = self.write(expr)
        return code[1:-1] if (expr.is_Add or expr.is_Mul) and not expr.is_number else code

    def write(self, node: sp.Basic) -> str:
        if node in self.names:
            return self.names[node]
        if isinstance(node, sp.Expr) and node.is_number and (value := node.evalf(20)).is_Number:
            return self._number(value)
        if node.is_Add:
            first, *rest = node.as_ordered_terms()
            signed = (f" - {self.write(-t)}" if t.as_coeff_Mul()[0] < 0 else f" + {self.write(t)}" for t in rest)
            return f"({self.write(first)}{''.join(signed)})"
        if node.is_Mul or _is_divisor(node):
            return self._product(node)
        if node.is_Pow:
            return self._call("sqrt", node.base) if node.exp == sp.S.Half else f"({self._call('power', *node.args)})"
        if isinstance(node, sp.Piecewise):
            (value, when), *rest = node.args
            otherwise = sp.Piecewise(*rest, evaluate=False) if rest else sp.nan
            return self.write(value) if when is sp.true else self._call("where", when, value, otherwise)
        if isinstance(node, sp.ITE):
            return self.write(node.to_nnf())
        if isinstance(node, sp.Rel):
            return f"({self.write(node.lhs)} {node.rel_op} {self.write(node.rhs)})"
        return self._function(node)

    def _number(self, value: sp.Number) -> str:
        if value is sp.nan:
            return self.target.spellings["nan"]
        if value.is_infinite:
            return ("-" if value < 0 else "") + self.target.spellings["inf"]
        if value and not 1e-307 < abs(value) < 1e308:
            raise SymzError(f"The constant {value:.3g} is outside the range of doubles.")
        return repr(float(value)) if value >= 0 else f"({float(value)!r})"

    def _product(self, node: sp.Expr) -> str:
        scale, rest = node.as_coeff_Mul()
        factors = [factor for factor in (abs(scale), *sp.Mul.make_args(rest)) if factor != 1]
        above = " * ".join(self.write(factor) for factor in factors if not _is_divisor(factor)) or "1.0"
        below = "".join(f" / {self.write(factor.base**-factor.exp)}" for factor in factors if _is_divisor(factor))
        return f"({'-' if scale < 0 else ''}{above}{below})"

    def _function(self, node: sp.Basic) -> str:
        function, args = type(node).__name__, node.args
        if isinstance(node, sp.And | sp.Or | sp.Max | sp.Min) and len(args) > 2:
            return self._call(function, args[0], node.func(*args[1:], evaluate=False))
        if isinstance(node, sp.hyper):
            return self._call(f"hyper{len(node.ap)}{len(node.bq)}", *node.ap, *node.bq, node.argument)
        if isinstance(node, sp.zeta) and len(args) == 1:
            return self._call(function, *args, sp.S.One)
        has_own_name = args and args[0].is_Integer and f"{function}{args[0]}" in self.target.spellings
        return self._call(f"{function}{args[0]}" if has_own_name else function, *args)

    def _call(self, function: str, *args: sp.Basic) -> str:
        spellings = self.target.spellings
        if function not in spellings:
            raise SymzError(f"{self.target.name} has no stable function for {_IN_WORDS.get(function, function)}.")
        parts = [spellings["number"].format(self.write(arg)) if arg.is_number else self.write(arg) for arg in args]
        return spellings[function].format(*parts, all=", ".join(parts))


def _is_divisor(factor: sp.Basic) -> bool:
    return bool(factor.is_Pow and factor.exp.is_Rational and factor.exp < 0)
