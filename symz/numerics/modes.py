"""A weight of several variables as a density on the whole space, and its modes."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
import sympy as sp
from scipy import optimize

from symz.core.problem import Problem
from symz.numerics.fields import DOUBLE, Array
from symz.numerics.job import Request, known
from symz.numerics.program import compiled

_MOST_MODES = 8


class Mode(NamedTuple):
    """`root` is a square root of the covariance of the Gaussian that fits there."""

    place: Array
    root: Array


class Mapped:
    """The weight as a density on the whole space. With `is_wide`, tails that are powers become exponential."""

    def __init__(self, problem: Problem, request: Request, is_wide: bool) -> None:
        self.point, self.size = request.point, len(problem.axes)
        z = tuple(sp.Symbol(f"z[{k}]:", real=True) for k in range(self.size))
        places, speed = {}, sp.S.One
        for axis, coordinate in zip(problem.axes, z, strict=True):
            half = sp.S.Half if axis.discrete else 0
            low, high = ((end + step).xreplace(places) for end, step in ((axis.low, -half), (axis.high, half)))
            x, slope = _onto(low, high, coordinate, is_wide)
            places[axis.variable], speed = sp.floor(x + half) if axis.discrete else x, speed * slope
        self.coordinates = compiled((*(("value", x) for x in places.values()), ("log", speed)), z)
        self.program = compiled(
            (("log", problem.weight), ("sign", problem.weight))[: 1 + request.signed], tuple(places)
        )
        self.cost = len(self.program.instructions) + len(self.coordinates.instructions) + 20 * self.size

    def __call__(self, z: Array) -> tuple[Array, Array]:
        """ln|density|, nan where it could not be evaluated, and the sign."""
        x, log_speed = self._inputs(z)
        registers = self.point.plain(self.program, DOUBLE, x)
        log, *sign = (registers[k] for k in self.program.outputs)
        return np.where(log < np.inf, log + log_speed, np.nan), sign[0] if sign else 1.0

    def log(self, z: Array) -> Array:
        return known(self(z)[0], -np.inf)

    def rounding(self, z: Array) -> Array:
        """The relative error of the density's values."""
        registers = self.point.enclosed(self.program, DOUBLE, [np.array([x, x]) for x in self._inputs(z)[0]])
        low, high = registers[self.program.outputs[0]]
        return np.where(high == -np.inf, 0, np.minimum(known(high - low, 1), 1))

    def _inputs(self, z: Array) -> tuple[list[Array], Array]:
        registers = self.point.plain(self.coordinates, DOUBLE, list(np.ascontiguousarray(z.T)))
        *x, log_speed = (registers[k] for k in self.coordinates.outputs)
        return x, log_speed


def _onto(low: sp.Expr, high: sp.Expr, z: sp.Symbol, is_wide: bool) -> tuple[sp.Expr, sp.Expr]:
    if low.is_infinite and high.is_infinite:
        return (sp.sinh(z), sp.cosh(z)) if is_wide else (z, sp.S.One)
    if low.is_infinite or high.is_infinite:
        return (high - sp.exp(z) if low.is_infinite else low + sp.exp(z)), sp.exp(z)
    return low + (high - low) / (1 + sp.exp(-z)), (high - low) / ((1 + sp.exp(z)) * (1 + sp.exp(-z)))


def modes(density: Mapped, generator: np.random.Generator) -> list[Mode]:
    """The heaviest modes that are reached from many starts, at several scales."""
    n = density.size
    starts = []
    for scale in (0.5, 2, 8, 100):
        z = scale * (generator.standard_normal((1024, n)) + generator.standard_normal((1024, 1)))
        order = np.argsort(-(heights := density.log(z)))
        starts += [z[k] for k in order[[0, 2, 10, 100]] if heights[k] > -np.inf]

    def descent(z: Array) -> tuple[float, Array]:
        steps = 1e-6 * (1 + abs(z))
        heights = density.log(np.concatenate([z[None], z + np.diag(steps), z - np.diag(steps)]))
        slope = (heights[1 : n + 1] - heights[n + 1 :]) / (2 * steps)
        return min(-heights[0], 1e300), -np.where(np.isfinite(slope), slope, 0)

    found: list[tuple[float, Mode]] = []
    for start in starts:
        peak = optimize.minimize(descent, start, jac=True, method="L-BFGS-B", options={"maxiter": 150})
        if not any(np.linalg.norm(np.linalg.solve(other.root, peak.x - other.place)) < 1 for _, other in found):
            root = _spread(density, peak.x)
            found.append((np.linalg.slogdet(root)[1] - peak.fun, Mode(peak.x, root)))
    found.sort(key=lambda pair: -pair[0])
    return [mode for mass, mode in found[:_MOST_MODES] if mass > found[0][0] - 30]


def _spread(density: Mapped, z: Array) -> Array:
    """A square root of the covariance near a mode, from differences at the scale over which the density falls."""
    n, top = len(z), density.log(z[None])[0]
    scales = 2.0 ** np.arange(-40, 24)
    moves = (scales[:, None, None] * np.eye(n)).reshape(-1, n)
    drops = top - np.maximum(density.log(z + moves), density.log(z - moves)).reshape(-1, n)
    steps = scales[np.argmax(drops > 0.25, axis=0)]
    a, b = np.diag(steps)[:, None] / 2, np.diag(steps)[None] / 2
    corners = [density.log((z + i * a + j * b).reshape(-1, n)) * i * j for i in (1, -1) for j in (1, -1)]
    curvature = -sum(corners).reshape(n, n)
    if not np.isfinite(curvature).all():
        return np.diag(steps)
    sizes, directions = np.linalg.eigh(curvature)
    return steps[:, None] * directions / np.sqrt(np.where(sizes > 1e-7, sizes, 0.1))
