"""How each language spells each function."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

from symz.display.code import runtime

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
            "Spread": "{0}[..., None]",
            "SpreadTest": "{0}[..., None]",
            "AllOver": f"{xp}.all({{0}}, -1)",
            "stack": f"{xp}.stack({xp}.broadcast_arrays({{all}}), -1)",
            "power": "{0} ** {1}",
            "And": "({0} & {1})",
            "Or": "({0} | {1})",
            "Not": "(~{0})",
            "number": "{0}",
            "inf": f"{xp}.inf",
            "nan": f"{xp}.nan",
            "undefined": f"{xp}.nan",
            "eps": "_EPS",
            "tiny": "_TINY",
        }
    )


@dataclass(frozen=True)
class Target:
    """A language: its opening lines, the code that every file needs, and a template for each function that it has."""

    name: str
    preamble: str
    runtime: str
    spellings: Mapping[str, str]


def _runtime(own: str, xp: str, eps: str = "_EPS", tiny: str = "_TINY") -> str:
    return f"{own}\n{runtime.SHARED.format(xp=xp, eps=eps, tiny=tiny)}".strip()


# JAX chooses its precision when a function is traced.
_JAX_LIMITS = {"eps": "_limits().eps", "tiny": "(_limits().tiny ** 0.8)"}

TARGETS = {
    "numpy": Target(
        "NumPy",
        "import numpy as np\nfrom scipy import special",
        _runtime(runtime.NUMPY, "np"),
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
        "import functools\n\nimport jax\nimport jax.numpy as jnp\nimport numpy as np\nfrom jax.scipy import special",
        _runtime(runtime.JAX, "jnp", **_JAX_LIMITS),
        # The default of 3 terms in the tail's series leaves an error of 4e-9.
        _arrays("jnp", "special") | _JAX_LIMITS | {"log_ndtr": "special.log_ndtr({0}, 10)"},
    ),
    "torch": Target(
        "PyTorch",
        "import numpy as np\nimport torch\nfrom torch import special",
        _runtime(runtime.TORCH, "torch"),
        {
            key: value.replace("broadcast_arrays", "broadcast_tensors")
            for key, value in _arrays("torch", "special").items()
        }
        | {
            "number": "_array({0})",
            "kve0": "special.scaled_modified_bessel_k0({1})",
            "kve1": "special.scaled_modified_bessel_k1({1})",
        },
    ),
    "stan": Target(
        "Stan",
        "",
        runtime.STAN,
        _calls("", _ELEMENTARY + " erf erfc")
        | {
            "Abs": "abs({0})",
            "sign": "(({0} > 0) - ({0} < 0))",
            "Max": "fmax({0}, {1})",
            "Min": "fmin({0}, {1})",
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
            "undefined": "not_a_number()",
            "eps": "machine_precision()",
            "tiny": "1e-250",
        },
    ),
}

# python-flint's balls, in which the Python targets redo the points that floats cannot settle.
BALLS = Target(
    "Ball arithmetic",
    "",
    "",
    {name: f"{{0}}.{name}()" for name in f"{_ELEMENTARY} erf erfi gamma coth sech csch cot".split()}
    | {
        "Abs": "abs({0})",
        "LogAbs": "_log({0})",
        "LogPower": "({0} if {0} == 0 else {0} * {1})",
        "Side": "arb(1 if {0}.mid() > 0 else -1)",
        "Grouped": "{0}",
        "erfc": "_erfc({0})",
        "sign": "arb(_sign({0}))",
        "Max": "{0}.max({1})",
        "Min": "{0}.min({1})",
        "where": "({1} if {0} else {2})",
        "loggamma": "_log({0}.gamma())",
        "polygamma0": "{1}.digamma()",
        "polygamma": "((-1) ** ({0} + 1) * ({0} + 1).gamma() * ({0} + 1).zeta({1}))",
        "zeta": "{0}.zeta({1})",
        "besseli": "{1}.bessel_i({0})",
        "besselk": "{1}.bessel_k({0})",
        "hyper01": "{1}.hypgeom_0f1({0})",
        "hyper11": "{2}.hypgeom_1f1({0}, {1})",
        "hyper21": "{3}.hypgeom_2f1({0}, {1}, {2})",
        "uppergamma": "{1}.gamma_upper({0})",
        "lowergamma": "{1}.gamma_lower({0})",
        "expint": "{1}.expint({0})",
        "Pi": "arb.pi()",
        "Exp1": "arb.const_e()",
        "EulerGamma": "arb.const_euler()",
        "Spread": "{0}",
        "power": "{0} ** {1}",
        "And": "({0} and {1})",
        "Or": "({0} or {1})",
        "Not": "(not {0})",
        "number": "{0}",
        "undefined": 'arb("nan")',
    },
)
