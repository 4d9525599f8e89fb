"""A named distribution, and its counterparts in SymPy and SciPy."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

import sympy as sp

from symz.core import arguments
from symz.core.assumptions import Assumptions
from symz.core.errors import BadInput
from symz.inputs import assignment, assuming, expressions
from symz.notation import text
from symz.weight.spec import Spec, unknowns, written_out

Builder = Callable[..., Any]


def _truncated(s: Any, name: str, mean: Any, variance: Any, low: Any, high: Any) -> Any:
    x, width = sp.Dummy(name), sp.sqrt(2 * variance)
    mass = sp.sqrt(sp.pi) * width * (sp.erf((high - mean) / width) - sp.erf((low - mean) / width)) / 2
    return s.ContinuousRV(x, sp.exp(-(((x - mean) / width) ** 2)) / mass, sp.Interval(low, high))


# Each law as a sympy.stats variable (given that module and a name), and as a frozen scipy.stats distribution.
_COUNTERPARTS: dict[str, tuple[Builder, Builder]] = {
    "Bernoulli": (lambda s, x, p: s.Bernoulli(x, p), lambda s, p: s.bernoulli(p)),
    "Beta": (
        lambda s, x, alpha, beta, low=0, high=1: low + (high - low) * s.Beta(x, alpha, beta),
        lambda s, alpha, beta, low=0, high=1: s.beta(alpha, beta, low, high - low),
    ),
    "BetaPrime": (
        lambda s, x, alpha, beta, scale: scale * s.BetaPrime(x, alpha, beta),
        lambda s, alpha, beta, scale: s.betaprime(alpha, beta, scale=scale),
    ),
    "Binomial": (lambda s, x, n, p: s.Binomial(x, n, p), lambda s, n, p: s.binom(int(n), p)),
    "Categorical": (
        lambda s, x, states, p: s.FiniteRV(x, dict(zip(states, p, strict=True))),
        lambda s, states, p: s.rv_discrete(values=(states, p))(),
    ),
    "Cauchy": (
        lambda s, x, location, scale: s.Cauchy(x, location, scale),
        lambda s, location, scale: s.cauchy(location, scale),
    ),
    "Exponential": (lambda s, x, rate: s.Exponential(x, rate), lambda s, rate: s.expon(scale=1 / rate)),
    "Gamma": (
        lambda s, x, shape, rate: s.Gamma(x, shape, 1 / rate),
        lambda s, shape, rate: s.gamma(shape, scale=1 / rate),
    ),
    "Geometric": (lambda s, x, p: s.Geometric(x, p), lambda s, p: s.geom(p)),
    "InverseGamma": (
        lambda s, x, shape, scale: s.GammaInverse(x, shape, scale),
        lambda s, shape, scale: s.invgamma(shape, scale=scale),
    ),
    "InverseGaussian": (
        lambda s, x, mean, shape: s.Wald(x, mean, shape),
        lambda s, mean, shape: s.invgauss(mean / shape, scale=shape),
    ),
    "Laplace": (
        lambda s, x, location, scale: s.Laplace(x, location, scale),
        lambda s, location, scale: s.laplace(location, scale),
    ),
    "LogNormal": (
        lambda s, x, mu, sigma: s.LogNormal(x, mu, sigma),
        lambda s, mu, sigma: s.lognorm(sigma, scale=float(sp.E) ** mu),
    ),
    "MultivariateNormal": (
        lambda s, x, mean, covariance: s.Normal(x, mean, covariance),
        lambda s, mean, covariance: s.multivariate_normal(mean.ravel(), covariance),
    ),
    "Nakagami": (
        lambda s, x, shape, spread: s.Nakagami(x, shape, spread),
        lambda s, shape, spread: s.nakagami(shape, scale=spread**0.5),
    ),
    "NegativeBinomial": (lambda s, x, r, p: s.NegativeBinomial(x, r, p), lambda s, r, p: s.nbinom(r, p)),
    "Normal": (
        lambda s, x, mean, variance: s.Normal(x, mean, sp.sqrt(variance)),
        lambda s, mean, variance: s.norm(mean, variance**0.5),
    ),
    "Pareto": (
        lambda s, x, minimum, shape: s.Pareto(x, minimum, shape),
        lambda s, minimum, shape: s.pareto(shape, scale=minimum),
    ),
    "Poisson": (lambda s, x, rate: s.Poisson(x, rate), lambda s, rate: s.poisson(rate)),
    "StudentT": (
        lambda s, x, df, location, scale: location + scale * s.StudentT(x, df),
        lambda s, df, location, scale: s.t(df, location, scale),
    ),
    "TruncatedNormal": (
        _truncated,
        lambda s, mean, variance, low, high: s.truncnorm(
            *((end - mean) / variance**0.5 for end in (low, high)), mean, variance**0.5
        ),
    ),
    "Uniform": (lambda s, x, low, high: s.Uniform(x, low, high), lambda s, low, high: s.uniform(low, high - low)),
    "VonMises": (
        lambda s, x, concentration: s.ContinuousRV(
            t := sp.Dummy(x),
            sp.exp(concentration * sp.cos(t)) / (2 * sp.pi * sp.besseli(0, concentration)),
            sp.Interval(-sp.pi, sp.pi),
        ),
        lambda s, concentration: s.vonmises_line(concentration),
    ),
    "Weibull": (
        lambda s, x, shape, scale: s.Weibull(x, scale, shape),
        lambda s, shape, scale: s.weibull_min(shape, scale=scale),
    ),
    "Zeta": (lambda s, x, exponent: s.Zeta(x, exponent), lambda s, exponent: s.zipf(exponent)),
}


@dataclass(frozen=True, repr=False)
class Law:
    """A known distribution with its `parameters`. A `shift` is added to the variable.

    Examples
    --------
    >>> import symz
    >>> law = symz.parse("x^(a-1) exp(-b x)", over="x > 0").density().law
    >>> law
    Gamma(shape = a, rate = b)
    >>> float(law.to_scipy({"a": 3, "b": 2}).mean())
    1.5
    """

    name: str
    parameters: Mapping[str, Any]
    assumptions: Assumptions = field(default_factory=Assumptions, compare=False)

    def to_sympy(self, name: str = "X") -> Any:
        """The law as a `sympy.stats` random variable."""
        import sympy.stats

        parameters = dict(self.parameters)
        shift = parameters.pop("shift", 0)
        variable = _COUNTERPARTS[self.name][0](sympy.stats, arguments.name(name), **parameters)
        return variable + shift if shift != 0 else variable

    def to_scipy(self, at: Mapping[Any, Any] | None = None) -> Any:
        """The law as a frozen `scipy.stats` distribution, with values `at` for its symbols."""
        import numpy as np

        whole = sp.Tuple(*self.parameters.values())
        named = sp.Tuple(whole, *self.assumptions.parts)
        point = assignment.point_for(named, expressions.values(Spec((), {}, (named,)), {} if at is None else at), {})
        assuming.at(self.assumptions, point)
        whole = written_out(assignment.with_values(whole, point))
        if missing := sorted(map(str, unknowns(whole))):
            raise BadInput(f"Give a value for {', '.join(missing)} with at=.")
        numbers = {key: np.array(value, dtype=float)[()] for key, value in zip(self.parameters, whole, strict=True)}
        return self.frozen(numbers)

    def frozen(self, numbers: Mapping[str, Any]) -> Any:
        """The `scipy.stats` distribution with these numbers, or arrays of them, for its parameters."""
        import numpy as np
        import scipy.stats

        numbers = dict(numbers)
        shift = numbers.pop("shift", 0)
        frozen = _COUNTERPARTS[self.name][1](scipy.stats, **numbers)
        frozen = frozen.dist(*frozen.args, **frozen.kwds, loc=shift) if np.any(shift) else frozen
        if self.name != "MultivariateNormal" and np.isnan(frozen.support()).any():
            raise BadInput(f"There is no law {self} at these values.")
        return frozen

    def _sympystr(self, printer: Any) -> str:
        return f"{self.name}({', '.join(f'{key} = {printer._print(value)}' for key, value in self.parameters.items())})"

    def _latex(self, printer: Any) -> str:
        listed = r",\ ".join(rf"\text{{{key}}} = {printer._print(value)}" for key, value in self.parameters.items())
        return rf"\operatorname{{{self.name}}}\left({listed}\right)"

    def __repr__(self) -> str:
        return text(self)
