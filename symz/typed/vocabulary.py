"""The functions and constants that typed maths knows. Nothing outside this table can be called."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from difflib import get_close_matches
from typing import Any

import sympy as sp

from symz.core.functions import sigmoid, softplus
from symz.domains import records
from symz.notation.names import GREEK
from symz.typed.limits import ARGUMENT, FACTORIAL, ORDER, exp, power

CONSTANTS = {"e": sp.E, "pi": sp.pi, "EulerGamma": sp.EulerGamma, "Catalan": sp.Catalan}
CONSTANTS |= dict.fromkeys(["oo", "inf", "Inf", "infinity", "Infinity"], sp.oo)
TRUTHS = {"true": sp.true, "otherwise": sp.true, "else": sp.true, "false": sp.false}


@dataclass(frozen=True)
class Function:
    """`bounds` caps each numeric argument, since SymPy would write out factorial(10^9) or zeta(10^9)."""

    build: Callable[..., Any]
    bounds: tuple[float, ...]
    optional: int = 0


_ANY = float("inf")
_PLAIN = "atan asin acos acot asec acsc asinh acosh atanh acoth asech acsch Abs sign erf erfc erfinv LambertW"
_GROWING = (
    "sinc sin cos tan cot sec csc sinh cosh tanh coth sech csch floor ceiling frac Si Ci Ei li elliptic_k elliptic_e"
)
_ORDERED = "besseli besselj besselk bessely uppergamma lowergamma polygamma expint polylog legendre hermite laguerre"

FUNCTIONS = {
    **{name.lower(): Function(getattr(sp, name), (_ANY,)) for name in _PLAIN.split()},
    **{name.lower(): Function(getattr(sp, name), (ARGUMENT,)) for name in _GROWING.split()},
    **{name: Function(getattr(sp, name), (ORDER, FACTORIAL)) for name in _ORDERED.split()},
    **{name: Function(getattr(sp, name), (FACTORIAL,)) for name in ("gamma", "loggamma", "factorial", "factorial2")},
    **{name: Function(getattr(sp, name), (FACTORIAL,)) for name in ("catalan", "fibonacci")},
    **{
        name: Function(getattr(sp, name), (10 * ORDER,)) for name in ("digamma", "harmonic", "erfi", "airyai", "airybi")
    },
    **{name: Function(getattr(sp, name), (FACTORIAL, FACTORIAL)) for name in ("beta", "binomial")},
    **{name: Function(getattr(sp, name), (FACTORIAL, ORDER)) for name in ("rf", "ff")},
    "exp": Function(exp, (_ANY,)),
    "log": Function(sp.log, (_ANY, _ANY), optional=1),
    "log2": Function(lambda x: sp.log(x, 2), (_ANY,)),
    "log10": Function(lambda x: sp.log(x, 10), (_ANY,)),
    "log1p": Function(lambda x: sp.log(1 + x), (_ANY,)),
    "expm1": Function(lambda x: exp(x) - 1, (_ANY,)),
    "logit": Function(lambda p: sp.log(p / (1 - p)), (_ANY,)),
    "pow": Function(power, (_ANY, _ANY)),
    "sqrt": Function(lambda x: power(x, sp.S.Half), (_ANY,)),
    "cbrt": Function(lambda x: power(x, sp.Rational(1, 3)), (_ANY,)),
    "rational": Function(lambda p, q: p / q, (_ANY, _ANY)),
    "sigmoid": Function(sigmoid, (ARGUMENT,)),
    "softplus": Function(softplus, (ARGUMENT,)),
    "normcdf": Function(lambda x: sp.erfc(-x / sp.sqrt(2)) / 2, (ARGUMENT,)),
    "heaviside": Function(sp.Heaviside, (_ANY, _ANY), optional=1),
    "kroneckerdelta": Function(sp.KroneckerDelta, (_ANY, _ANY)),
    "mod": Function(sp.Mod, (ARGUMENT, ARGUMENT)),
    "atan2": Function(sp.atan2, (_ANY, _ANY)),
    "zeta": Function(sp.zeta, (ORDER, ORDER), optional=1),
    "dirichlet_eta": Function(sp.dirichlet_eta, (ORDER,)),
    "lerchphi": Function(sp.lerchphi, (ORDER, ORDER, ORDER)),
    "betainc": Function(sp.betainc, (ORDER,) * 4),
    "assoc_laguerre": Function(sp.assoc_laguerre, (ORDER, ORDER, FACTORIAL)),
    "hyp2f1": Function(lambda a, b, c, z: sp.hyper((a, b), (c,), z), (ORDER,) * 4),
    "hyp1f1": Function(lambda a, b, z: sp.hyper((a,), (b,), z), (ORDER,) * 3),
    "hyp0f1": Function(lambda b, z: sp.hyper((), (b,), z), (ORDER,) * 2),
    "eq": Function(sp.Eq, (_ANY, _ANY)),
    "ne": Function(sp.Ne, (_ANY, _ANY)),
}

# These take ranges, conditions, lists or sets, so their readers treat them one by one.
FORMS = frozenset({"sum", "prod", "integral", "piecewise", "indicator", "max", "min", "hyper"})
_SETS = frozenset({"binary", "spins", "union", "finiteset", "range", "interval"})

_TRIGONOMETRIC = [name + kind for name in ("sin", "cos", "tan", "cot", "sec", "csc") for kind in ("", "h")]
# No array is named like one of these.
ELEMENTARY = frozenset({"exp", "log", "sqrt", *_TRIGONOMETRIC})

_ALIASES = {
    "ln": "log",
    "lgamma": "loggamma",
    "ceil": "ceiling",
    "sgn": "sign",
    "choose": "binomial",
    "expit": "sigmoid",
    "logistic": "sigmoid",
    "inv_logit": "sigmoid",
    "product": "prod",
    "one_hot": "onehot",
    **{f"arc{name}": f"a{name}" for name in _TRIGONOMETRIC},
}
# Names that are parameters too, and are functions only of two arguments.
_OF_TWO = {"beta": "beta", "B": "beta", "C": "binomial", "delta": "kroneckerdelta", "Sigma": "sum", "Pi": "prod"}


def is_a_set(name: str) -> bool:
    return name in _SETS or name in records()


def function_called(name: str, has_comma: bool = False, has_relation: bool = False) -> str | None:
    """The function that `name` means in front of a bracket with such contents. Letter case is free."""
    if name in _OF_TWO:
        return _OF_TWO[name] if has_comma else None
    if name in ("I", "Phi"):
        return "normcdf" if name == "Phi" else "indicator" if has_relation else None
    if name in ("Li", "Catalan"):
        # Li(x) is li(x) - li(2) to SymPy and li(x) to others, and Catalan is the constant.
        return None
    key = _ALIASES.get(name.lower(), name.lower())
    return key if key in FUNCTIONS or key in FORMS or is_a_set(key) else None


def is_only_a_function(name: str) -> bool:
    """Whether `name` alone is surely a slip, as in "sin x". Short names such as Si may be parameters."""
    return (
        (len(name) > 2 or name == "ln") and name.lower() not in (*GREEK, "frac") and function_called(name) is not None
    )


def nearest_function(name: str) -> str | None:
    known = sorted(each for each in [*FUNCTIONS, *FORMS, *_SETS, *records()] if len(each) > 2)
    return next(iter(get_close_matches(name.lower(), known, 1, 0.65)), None)
