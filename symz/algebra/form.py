"""The normal form of a weight, in which a family is recognised however it was typed."""

from __future__ import annotations

from typing import NamedTuple

import sympy as sp

from symz.algebra.context import Context


class LogForm(NamedTuple):
    """weight = exp(exponent) * product of base**power."""

    exponent: sp.Expr
    powers: dict[sp.Expr, sp.Expr]


def log_form(weight: sp.Expr, context: Context) -> LogForm:
    """Gather the exponentials of `weight`, and its powers base by base, using only laws that hold in `context`.

    Examples
    --------
    >>> x, a = sp.symbols("x a", positive=True)
    >>> log_form(sp.exp(a * sp.log(x) - x) / x, Context())
    LogForm(exponent=-x, powers={x: a - 1})
    """
    terms: list[sp.Expr] = []
    powers: dict[sp.Expr, list[sp.Expr]] = {}

    def add_power(base: sp.Expr, power: sp.Expr) -> None:
        if isinstance(base, sp.exp) or base is sp.E:
            add_exponent(base.as_base_exp()[1], power)
        elif base.is_Pow and (power.is_integer or -1 not in context.signs(base.base)):
            add_power(base.base, base.exp * power)
        elif base.is_Pow and base.exp.is_even:
            add_power(context.apply(sp.Abs(base.base)), base.exp * power)
        elif base.is_Mul and power.is_integer:
            for factor in base.args:
                add_power(factor, power)
        elif base.is_Mul:
            add_product(base.args, power)
        elif base != 1:
            powers.setdefault(base, []).append(power)

    def add_product(factors: tuple[sp.Expr, ...], power: sp.Expr) -> None:
        # (ab)^p = a^p b^p needs a >= 0, so the factors of unknown sign stay together.
        rest = sp.S.One
        for factor in factors:
            signs = context.signs(factor)
            if -1 not in signs:
                add_power(factor, power)
            elif 1 not in signs and not (-factor).is_Mul:
                add_power(-factor, power)
                rest = -rest
            else:
                rest *= factor
        if rest != 1:
            powers.setdefault(rest, []).append(power)

    def add_exponent(exponent: sp.Expr, scale: sp.Expr) -> None:
        for term in sp.Add.make_args(exponent):
            logs = [factor for factor in sp.Mul.make_args(term) if factor.has(sp.log) and not factor.is_number]
            if len(logs) == 1 and isinstance(logs[0], sp.log):
                add_power(logs[0].args[0], scale * term / logs[0])
            elif len(logs) == 1 and logs[0].is_Add:
                add_exponent(logs[0], scale * term / logs[0])
            else:
                terms.append(scale * term)

    add_power(weight, sp.S.One)
    totals = {base: sp.Add(*parts) for base, parts in powers.items()}
    return LogForm(sp.Add(*terms), {base: power for base, power in totals.items() if power != 0})
