"""Naming a density: its shape in its variable identifies the law, since both are normalized."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from functools import partial
from typing import Any, NamedTuple

import sympy as sp
from sympy.logic.boolalg import Boolean

from symz.algebra import Context
from symz.algebra.budget import DEFAULT_SECONDS, attempt, timed
from symz.algebra.dense import as_polynomial, factored, is_small
from symz.algebra.failures import cautiously
from symz.algebra.polynomial import multiplied_out
from symz.algebra.rational import cancelled
from symz.backends.formulas.translate import Translation
from symz.closed_forms import tidy
from symz.core.axes import Axis
from symz.core.expressions import coefficients
from symz.domains import MOST_LISTED, Domain, Scalar, state_count, states
from symz.model.law import Law
from symz.weight import Weight
from symz.weight.spec import Spec

_HALF, _MOST_STEPS = sp.S.Half, 20_000


class Guess(NamedTuple):
    """A law that the density is, provided that each of `positive` is positive."""

    name: str
    parameters: dict[str, Any]
    positive: tuple[sp.Expr, ...] = ()


def recognised(density: sp.Expr, over: Mapping[sp.Expr, Domain], condition: Boolean) -> Law | None:
    """The known law that `density` is wherever `condition` holds, if there is one."""
    if not all(isinstance(domain, Scalar) for domain in over.values()):
        return None
    naming = partial(_recognised, density, over, condition)
    return timed(lambda: attempt(partial(cautiously, naming), steps=_MOST_STEPS), DEFAULT_SECONDS)


def _recognised(density: sp.Expr, over: Mapping[sp.Expr, Domain], condition: Boolean) -> Law | None:
    (first, domain), *others = over.items()
    if not others and 0 < (state_count(domain) or 0) <= MOST_LISTED:
        return _listed(density, first, states(domain))
    translation, shape = Translation(Spec((), dict(over))), density.as_independent(*over, as_Add=False)[1]
    axes, weight = translation.problem.axes, translation.plain(shape)
    is_closed = all(total.free_symbols.isdisjoint(over) for total in shape.atoms(sp.Integral, sp.Sum, sp.Product))
    if not is_closed or len(axes) != len(over) or translation.problem.weight.factors:
        return None
    context = translation.context.assuming(translation.plain(condition))

    def written(value: Any) -> Any:
        return translation.outward(value.applyfunc(factored) if value.is_Matrix else tidy(value, context))

    for name, parameters, positive in _guesses(weight, axes, context):
        if all(context.sign(value) == 1 for value in positive):
            return Law(name, {key: written(value) for key, value in parameters.items() if (key, value) != ("shift", 0)})
    return None


def _listed(density: sp.Expr, variable: sp.Expr, values: tuple[sp.Expr, ...]) -> Law:
    chances = tuple(density.xreplace({variable: value}) for value in values)
    if values == (0, 1):
        return Law("Bernoulli", {"p": chances[1]})
    return Law("Categorical", {"states": values, "p": chances})


def _guesses(weight: sp.Expr, axes: tuple[Axis, ...], context: Context) -> Iterator[Guess]:
    if len(axes) > 1:
        return _joint_normal(weight, axes, context)
    return (_counts if axes[0].discrete else _lines)(weight, axes[0], context)


def _statistics(weight: sp.Expr, x: sp.Symbol, context: Context) -> dict[sp.Expr, sp.Expr]:
    """The coefficient of each function of x in the logarithm of `weight`."""
    exponent, powers = Weight.read(weight, context).log_form
    terms = list(sp.Add.make_args(multiplied_out(sp.expand_log(exponent))))
    for base, power in powers.items():
        if not base.has(x):
            terms += [part * sp.log(base) for part in sp.Add.make_args(multiplied_out(power))]
        else:
            terms.append(power * sp.log(base, evaluate=False))
    found = coefficients(terms, x)
    return {statistic: scale for statistic, scale in found.items() if statistic.has(x) and scale != 0}


def _lines(weight: sp.Expr, axis: Axis, context: Context) -> Iterator[Guess]:
    x, low, high = axis.variable, axis.low, axis.high
    found = _statistics(weight, x, context.assuming(axis.inside))
    if not found and not (low.is_infinite or high.is_infinite):
        yield Guess("Uniform", {"low": low, "high": high})
    if x**2 in found and found.keys() <= {x, x**2}:
        precision = -2 * found[x**2]
        normal = {"mean": found.get(x, sp.S.Zero) / precision, "variance": 1 / precision}
        if low.is_infinite and high.is_infinite:
            yield Guess("Normal", normal, (precision,))
        yield Guess("TruncatedNormal", normal | {"low": low, "high": high}, (precision,))
    if len(found) == 1:
        yield from _one_statistic(*next(iter(found.items())), axis)
    if not low.is_infinite:
        t = sp.Dummy("t", positive=True)
        moved = weight.xreplace({x: low + t if high.is_infinite else low + (high - low) * t})
        found = _statistics(moved, t, context if high.is_infinite else context.assuming(t < 1))
        shape = found.pop(sp.log(t), sp.S.Zero) + 1
        yield from _half_line(found, t, shape, low) if high.is_infinite else _interval(found, t, shape, low, high)


def _one_statistic(statistic: sp.Expr, scale: sp.Expr, axis: Axis) -> Iterator[Guess]:
    x, is_line = axis.variable, axis.low.is_infinite and axis.high.is_infinite
    inner = as_polynomial(statistic.args[0], x) if len(statistic.args) == 1 else None
    row = inner.all_coeffs() if inner is not None else []
    if isinstance(statistic, sp.Abs) and len(row) == 2 and is_line:
        rate = -scale * abs(row[0])
        yield Guess("Laplace", {"location": -row[1] / row[0], "scale": 1 / rate}, (-scale, abs(row[0])))
    if isinstance(statistic, sp.log) and len(row) == 3 and is_line:
        freedom, centre = -2 * scale - 1, -row[1] / (2 * row[0])
        width = factored(row[2] / row[0] - centre**2)
        placed = {"location": centre, "scale": sp.sqrt(width / freedom)}
        if freedom == 1:
            yield Guess("Cauchy", placed, (width,))
        yield Guess("StudentT", {"df": freedom} | placed, (freedom, width))
    if statistic == sp.log(x) and axis.high is sp.oo:
        yield Guess("Pareto", {"minimum": axis.low, "shape": -scale - 1}, (axis.low, -scale - 1))
    if isinstance(statistic, sp.cos) and row[:-1] == [1] and (axis.low, axis.high) == (-sp.pi, sp.pi) and row[1] == 0:
        yield Guess("VonMises", {"concentration": scale}, (scale,))


def _half_line(found: dict[sp.Expr, sp.Expr], t: sp.Symbol, shape: sp.Expr, shift: sp.Expr) -> Iterator[Guess]:
    def guess(name: str, *positive: sp.Expr, **parameters: sp.Expr) -> Guess:
        return Guess(name, parameters | {"shift": shift}, positive)

    if found.keys() == {t, 1 / t} and shape == -_HALF:
        far, near = -found[t], -found[1 / t]
        yield guess("InverseGaussian", far, near, mean=sp.sqrt(near / far), shape=2 * near)
    if len(found) != 1:
        return
    ((statistic, scale),) = found.items()
    base, power = statistic.as_base_exp()
    if statistic == t and shape == 1:
        yield guess("Exponential", -scale, rate=-scale)
    elif statistic == t:
        yield guess("Gamma", shape, -scale, shape=shape, rate=-scale)
    elif statistic == 1 / t:
        yield guess("InverseGamma", -shape, -scale, shape=-shape, scale=-scale)
    elif statistic == sp.log(t) ** 2:
        yield guess("LogNormal", -scale, mu=-shape / (2 * scale), sigma=sp.sqrt(-1 / (2 * scale)))
    elif base == t and power == shape:
        yield guess("Weibull", shape, -scale, shape=shape, scale=(-scale) ** (-1 / shape))
    elif base == t and power == 2:
        yield guess("Nakagami", shape, -scale, shape=shape / 2, spread=-shape / (2 * scale))
    elif (
        isinstance(statistic, sp.log)
        and (line := as_polynomial(statistic.args[0], t)) is not None
        and line.degree() == 1
    ):
        unit = line.nth(0) / line.nth(1)
        yield guess("BetaPrime", shape, -scale - shape, unit, alpha=shape, beta=-scale - shape, scale=unit)


def _interval(
    found: dict[sp.Expr, sp.Expr], t: sp.Symbol, alpha: sp.Expr, low: sp.Expr, high: sp.Expr
) -> Iterator[Guess]:
    beta = sp.S.One
    for statistic, scale in found.items():
        line = as_polynomial(statistic.args[0], t) if isinstance(statistic, sp.log) else None
        if line is None or line.degree() != 1 or sp.expand(line.nth(0)) * sp.expand(line.nth(0) + line.nth(1)) != 0:
            return
        alpha, beta = (alpha + scale, beta) if sp.expand(line.nth(0)) == 0 else (alpha, beta + scale)
    ends = {} if (low, high) == (0, 1) else {"low": low, "high": high}
    yield Guess("Beta", {"alpha": alpha, "beta": beta} | ends, (alpha, beta))


def _counts(weight: sp.Expr, axis: Axis, context: Context) -> Iterator[Guess]:
    """A law on the integers is known by the ratio of one term to the one before."""
    k, low, high = axis.variable, axis.low, axis.high
    if low.is_infinite:
        return
    found = _statistics(weight, k, context.assuming(axis.inside))
    if (low, high) == (1, sp.oo) and found.keys() == {sp.log(k)}:
        yield Guess("Zeta", {"exponent": -found[sp.log(k)]})
    ratio = (weight.xreplace({k: k + low + 1}) / weight.xreplace({k: k + low})).rewrite(sp.gamma)
    if not is_small(ratio):
        return
    line = as_polynomial(cancelled((k + 1) * sp.powsimp(sp.expand_power_exp(sp.gammasimp(ratio)))), k)
    if line is None or line.degree() > 1:
        return
    start, slope, shift = line.nth(0), line.nth(1), {"shift": low}
    # A rate or chance of 0 is allowed: all mass is then at the first state.
    if -1 in context.signs(start):
        return
    if high is not sp.oo:
        if sp.expand(start + slope * (high - low)) == 0:
            yield Guess("Binomial", {"n": high - low, "p": slope / (slope - 1)} | shift)
    elif slope == 0:
        yield Guess("Poisson", {"rate": start} | shift)
    elif start == slope and low == 1:
        yield Guess("Geometric", {"p": 1 - slope})
    else:
        yield Guess("NegativeBinomial", {"r": start / slope, "p": 1 - slope} | shift, (start / slope,))


def _joint_normal(weight: sp.Expr, axes: tuple[Axis, ...], context: Context) -> Iterator[Guess]:
    variables = [axis.variable for axis in axes]
    exponent, powers = Weight.read(weight, context).log_form
    is_whole = all(axis.low.is_infinite and axis.high.is_infinite and not axis.discrete for axis in axes)
    form = as_polynomial(exponent, *variables) if is_whole and len(axes) <= 6 else None
    if form is not None and form.total_degree() == 2 and not sp.Tuple(*powers, *powers.values()).has(*variables):
        precision = -sp.hessian(exponent, variables)
        covariance = sp.ImmutableMatrix(precision.adjugate() / precision.det())
        mean = covariance * sp.ImmutableMatrix([form.coeff_monomial(v) for v in variables])
        yield Guess("MultivariateNormal", {"mean": mean, "covariance": covariance})
