"""How each language spells an expression. Only these templates, numbers and checked identifiers are written."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

import sympy as sp

from symz.core.errors import SymzError

_ELEMENTARY = "exp log log1p expm1 sqrt sin cos tan sinh cosh tanh asin acos atan asinh acosh atanh floor"


def _calls(prefix: str, names: str) -> dict[str, str]:
    return {name: f"{prefix}{name}({{0}})" for name in names.split()}


def _arrays(xp: str, special: str) -> dict[str, str]:
    return (
        _calls(f"{xp}.", _ELEMENTARY + " sign")
        | _calls(f"{special}.", "erf erfc log_ndtr")
        | {
            "Abs": f"{xp}.abs({{0}})",
            "Max": f"{xp}.maximum({{0}}, {{1}})",
            "Min": f"{xp}.minimum({{0}}, {{1}})",
            "where": f"{xp}.where({{0}}, {{1}}, {{2}})",
            "logaddexp": f"{xp}.logaddexp({{0}}, {{1}})",
            "logsumexp": f"{special}.logsumexp({xp}.stack({xp}.broadcast_arrays({{all}})), 0)",
            "loggamma": f"{special}.gammaln({{0}})",
            "polygamma0": f"{special}.digamma({{1}})",
            "zeta": f"{special}.zeta({{0}}, {{1}})",
            "ive0": f"{special}.i0e({{1}})",
            "ive1": f"{special}.i1e({{1}})",
            "SumOver": f"{xp}.sum({{0}}, -1)",
            "LogSumOver": f"{special}.logsumexp({{0}}, -1)",
            "Spread": "({0})[..., None]",
            "AllOver": f"{xp}.all({{0}}, -1)",
            "stack": f"{xp}.stack({xp}.broadcast_arrays({{all}}), -1)",
            "power": "{0} ** {1}",
            "And": "({0} & {1})",
            "Or": "({0} | {1})",
            "Not": "(~{0})",
            "number": "{0}",
            "inf": f"{xp}.inf",
            "nan": f"{xp}.nan",
        }
    )


@dataclass(frozen=True)
class Target:
    """A language: its opening lines, how it reads an argument, and a template for each function that it has."""

    name: str
    preamble: str
    argument: str
    spellings: Mapping[str, str]

    def write(self, expr: sp.Basic, names: Mapping[sp.Basic, str]) -> str:
        def call(function: str, *args: sp.Basic) -> str:
            if function not in self.spellings:
                known = {
                    "ive": "the Bessel function I",
                    "kve": "the Bessel function K",
                    "Derivative": "this derivative",
                }
                raise SymzError(f"{self.name} has no stable function for {known.get(function, function)}.")
            parts = [
                self.spellings["number"].format(write(arg))
                if isinstance(arg, sp.Expr) and arg.is_number
                else write(arg)
                for arg in args
            ]
            return self.spellings[function].format(*parts, all=", ".join(parts))

        def write(node: sp.Basic) -> str:
            if node in names:
                return names[node]
            if node is sp.nan or node in (sp.oo, -sp.oo):
                return "-" * (node is -sp.oo) + self.spellings["nan" if node is sp.nan else "inf"]
            if isinstance(node, sp.Expr) and node.is_number and (value := node.evalf(20)).is_Number:
                if value and not 1e-307 < abs(value) < 1e308:
                    raise SymzError(f"The constant {value:.3g} is outside the range of doubles.")
                return repr(float(value)) if value >= 0 else f"({float(value)!r})"
            if node.is_Add:
                first, *rest = node.as_ordered_terms()
                signed = (f" - {write(-term)}" if term.as_coeff_Mul()[0] < 0 else f" + {write(term)}" for term in rest)
                return f"({write(first)}{''.join(signed)})"
            if node.is_Mul or (node.is_Pow and node.exp.is_Rational and node.exp < 0):
                scale, rest = node.as_coeff_Mul()
                factors = [*([abs(scale)] if abs(scale) != 1 else []), *sp.Mul.make_args(rest)]
                below = [f for f in factors if f.is_Pow and f.exp.is_Rational and f.exp < 0]
                above = " * ".join(write(f) for f in factors if f not in below) or "1.0"
                return f"({'-' if scale < 0 else ''}{above}{''.join(f' / {write(f.base**-f.exp)}' for f in below)})"
            if node.is_Pow:
                return call("sqrt", node.base) if node.exp == sp.S.Half else f"({call('power', *node.args)})"
            if isinstance(node, sp.Piecewise):
                (value, when), *rest = node.args
                otherwise = sp.Piecewise(*rest, evaluate=False) if rest else sp.nan
                return write(value) if when is sp.true else call("where", when, value, otherwise)
            if isinstance(node, sp.Not | sp.ITE):
                return call("Not", node.args[0]) if isinstance(node, sp.Not) else write(node.to_nnf())
            if isinstance(node, sp.Rel):
                return f"({write(node.lhs)} {node.rel_op} {write(node.rhs)})"
            if isinstance(node, sp.And | sp.Or | sp.Max | sp.Min) and len(node.args) > 2:
                return call(type(node).__name__, node.args[0], node.func(*node.args[1:], evaluate=False))
            if isinstance(node, sp.hyper):
                return call(f"hyper{len(node.ap)}{len(node.bq)}", *node.ap, *node.bq, node.argument)
            function = type(node).__name__
            if node.args and node.args[0].is_Integer and f"{function}{node.args[0]}" in self.spellings:
                function += str(node.args[0])
            return call(function, *node.args, *([sp.S.One] if isinstance(node, sp.zeta) else []))

        written = write(expr)
        return written[1:-1] if expr.is_Add or (expr.is_Mul and not expr.is_number) else written


TARGETS = {
    "numpy": Target(
        "NumPy",
        "import numpy as np\nfrom scipy import special",
        "np.asarray({0}, dtype=float)",
        _arrays("np", "special")
        | _calls("special.", "gamma erfi")
        | {
            "ive": "special.ive({0}, {1})",
            "kve": "special.kve({0}, {1})",
            "polygamma": "special.polygamma(int({0}), {1})",
            "hyper01": "special.hyp0f1({all})",
            "hyper11": "special.hyp1f1({all})",
            "hyper21": "special.hyp2f1({all})",
            "uppergamma": "(special.gammaincc({0}, {1}) * special.gamma({0}))",
            "lowergamma": "(special.gammainc({0}, {1}) * special.gamma({0}))",
            "expint1": "special.exp1({1})",
        },
    ),
    "jax": Target(
        "JAX",
        "import jax.numpy as jnp\nfrom jax.scipy import special",
        "jnp.asarray({0}, dtype=float)",
        _arrays("jnp", "special"),
    ),
    "torch": Target(
        "PyTorch",
        "import torch\nfrom torch import special",
        "torch.as_tensor({0}, dtype=torch.float64)",
        {
            key: value.replace("broadcast_arrays", "broadcast_tensors")
            for key, value in _arrays("torch", "special").items()
        }
        | {
            "number": "torch.tensor({0}, dtype=torch.float64)",
            "kve0": "special.scaled_modified_bessel_k0({1})",
            "kve1": "special.scaled_modified_bessel_k1({1})",
        },
    ),
    "stan": Target(
        "Stan",
        "",
        "{0}",
        _calls("", _ELEMENTARY + " erf erfc")
        | {
            "Abs": "abs({0})",
            "sign": "(({0} > 0) - ({0} < 0))",
            "Max": "fmax({0}, {1})",
            "Min": "fmin({0}, {1})",
            "where": "({0} ? {1} : {2})",
            "logaddexp": "log_sum_exp({0}, {1})",
            "logsumexp": "log_sum_exp({{{all}}})",
            "loggamma": "lgamma({0})",
            "log_ndtr": "std_normal_lcdf({0} | )",
            "polygamma0": "digamma({1})",
            "ive0": "exp(log_modified_bessel_first_kind(0.0, abs({1})) - abs({1}))",
            "ive": "((({1}) < 0 ? cos(pi() * {0}) : 1.0)"
            " * exp(log_modified_bessel_first_kind({0}, abs({1})) - abs({1})))",
            "power": "pow({0}, {1})",
            "And": "({0} && {1})",
            "Or": "({0} || {1})",
            "Not": "(!{0})",
            "number": "{0}",
            "inf": "positive_infinity()",
            "nan": "not_a_number()",
        },
    ),
}
