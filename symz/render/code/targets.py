"""How each language spells each function."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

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
