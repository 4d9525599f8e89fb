"""Problems to test on, and their totals by brute force and quadrature."""

import itertools

import numpy as np
import sympy as sp

from symz.core.axes import Axis, Choice
from symz.weight import Problem
from symz.weight.problem import StateSum

a, b, c, h, J = sp.symbols("a b c h J", real=True)
x, y, z = sp.symbols("x y z", real=True)
p, q, r = sp.symbols("p q r", positive=True)
j, k = sp.symbols("j k", integer=True, nonnegative=True)
HALF = sp.S.Half


def axes(low, high, *variables, discrete=False):
    return tuple(Axis(variable, sp.S(low), sp.S(high), discrete) for variable in variables)


def lines(*variables):
    return axes(-sp.oo, sp.oo, *variables)


def rays(*variables):
    return axes(0, sp.oo, *variables)


def units(*variables):
    return axes(0, 1, *variables)


def counts(*variables):
    return axes(0, sp.oo, *variables, discrete=True)


def choices(values, *variables):
    return tuple(Choice((variable,), tuple((sp.S(value),) for value in values)) for variable in variables)


def claims(proof, point):
    """The set of verdicts, True for finite, that `proof` gives at `point`."""
    exact = {symbol: sp.S(value) for symbol, value in point.items()}
    pairs = ((True, proof.finite_if), (False, proof.infinite_if))
    return {finite for finite, condition in pairs if condition.xreplace(exact) is sp.true}


def value_at(expr, point):
    return complex(expr.subs(point, simultaneous=True).evalf(20)).real


def numeric_total(problem, point=None, nodes=600):
    """The total by a product of double-exponential rules. Kinks and jumps cost it all but two or three digits."""
    point = point or {}
    grids = [_rule(axis, point, nodes + 7 * place) for place, axis in enumerate(problem.axes)]
    weight = problem.weight.expr.subs(point, simultaneous=True)
    function = sp.lambdify(problem.variables, weight, ["scipy", "numpy"], dummify=True)
    mesh = np.meshgrid(*(at for at, _ in grids), indexing="ij", sparse=True)
    measure = np.prod(np.broadcast_arrays(*np.meshgrid(*(w for _, w in grids), indexing="ij", sparse=True)), axis=0)
    states = itertools.product(*(choice.states for choice in problem.choices))
    with np.errstate(all="ignore"):
        return sum(np.nansum(np.real(function(*mesh, *map(float, sum(state, ())))) * measure) for state in states)


def numeric_value(expr, point):
    """An expression with unevaluated totals in it, by `numeric_total`."""
    if isinstance(expr, sp.Integral | sp.Sum | StateSum):
        problem = _problem(expr)
        return numeric_total(problem, point, nodes=600 if len(problem.axes) < 3 else 90)
    if expr.has(sp.Integral, sp.Sum, StateSum):
        return value_at(expr.func(*(sp.S(numeric_value(part, point)) for part in expr.args)), {})
    return value_at(expr, point)


def _problem(expr):
    if isinstance(expr, StateSum):
        inner = _problem(expr.args[0])
        choice = Choice(tuple(expr.args[1]), tuple(map(tuple, expr.args[2])))
        return Problem(inner.weight, inner.axes, (*inner.choices, choice))
    if isinstance(expr, sp.Integral | sp.Sum):
        inner = _problem(expr.function)
        own = (Axis(*limit, isinstance(expr, sp.Sum)) for limit in expr.limits)
        return Problem(inner.weight, (*inner.axes, *own), inner.choices)
    return Problem(expr)


def _rule(axis, point, nodes):
    low, high = (float(end.subs(point)) for end in (axis.low, axis.high))
    if axis.discrete:
        at = np.arange(max(low, -70), min(high, 70) + 1)
        return at, np.ones_like(at)
    t = (np.arange(nodes) + 0.5) * 7 / nodes - 3.5
    u, du = np.sinh(t), np.cosh(t) * 7 / nodes
    if np.isinf(low) and np.isinf(high):
        return np.sinh(u), np.cosh(u) * du
    if np.isinf(low) or np.isinf(high):
        return (low + np.exp(2 * u) if np.isinf(high) else high - np.exp(2 * u)), 2 * np.exp(2 * u) * du
    share = 1 / (1 + np.exp(-2 * u))
    return low + (high - low) * share, 2 * (high - low) * share * (1 - share) * du
