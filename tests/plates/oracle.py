"""Totals of a small model by brute force and by the trapezoidal rule. Nothing here uses symz or SymPy.

Formulas are Python text, which `value` works out with any meaning for the names: arrays here, or symbols.
"""

import ast
import math
import operator

import numpy as np

OPERATORS = {ast.Add: operator.add, ast.Sub: operator.sub, ast.Mult: operator.mul, ast.Div: operator.truediv}
OPERATORS |= {ast.Pow: operator.pow, ast.Gt: operator.gt}
STATES = {"{0,1}": (0, 1), "{-1,1}": (-1, 1), "{0,1,2}": (0, 1, 2)}


class Unsure(Exception):
    """The grid shows neither that a total is finite nor that it is not, or a position is outside its vector."""


def value(text, names):
    def walk(node, names):
        match node:
            case ast.Constant():
                return names["number"](node.value)
            case ast.Name():
                return names[node.id]
            case ast.UnaryOp():
                return -walk(node.operand, names)
            case ast.BinOp():
                return OPERATORS[type(node.op)](walk(node.left, names), walk(node.right, names))
            case ast.Compare():
                return OPERATORS[type(node.ops[0])](walk(node.left, names), walk(node.comparators[0], names))
            case ast.Subscript():
                return walk(node.value, names)[walk(node.slice, names)]
            case ast.Call(func=ast.Name(id="Sum" | "Product"), args=[term, ast.Tuple(elts=[index, low, high])]):
                ends = walk(low, names), walk(high, names)
                return names[node.func.id](lambda k: walk(term, names | {index.id: k}), index.id, *ends)
        return names[node.func.id](*(walk(arg, names) for arg in node.args))

    return walk(ast.parse(text, mode="eval").body, names)


class Vector(list):
    def __getitem__(self, position):
        if not 1 <= position <= len(self):
            raise Unsure
        return super().__getitem__(int(position) - 1)


NUMBERS = {
    "number": float,
    "exp": np.exp,
    "Mod": operator.mod,
    "KroneckerDelta": lambda a, b: 1.0 * (a == b),
    "Sum": lambda term, _, low, high: sum(map(term, range(int(low), int(high) + 1))),
    "Product": lambda term, _, low, high: math.prod(map(term, range(int(low), int(high) + 1))),
}


def line(kind):
    """Nodes, their weights, and which of them lie far out."""
    if kind in STATES:
        return np.array(STATES[kind], float), np.ones(len(STATES[kind])), np.zeros(len(STATES[kind]), bool)
    if kind == "R":
        t = np.arange(-13.35, 13.4, 0.3)
        return np.sinh(t), 0.3 * np.cosh(t), abs(t) > 10
    t = np.arange(-23.8, 14, 0.4)
    return np.exp(t), 0.4 * np.exp(t), (t < -18) | (t > 10)


class Table:
    """The weight of a model on a grid, with the coordinates `fixed`, such as {("s", 1): 0.5}, at their values."""

    def __init__(self, model, at, fixed=None):
        fixed, size = fixed or {}, at["n"]
        kinds = {("s", p): model.kind for p in range(1, size + 1)} | dict(zip([("v", 0)], model.scalar, strict=False))
        free = [name for name in kinds if name not in fixed]
        if model.kind in ("onehot", "simplex"):
            free = [name for name in free if name[0] == "v"]
        lines = [line(kinds[name]) for name in free]
        loose = [("s", p) for p in range(1, size + 1) if ("s", p) not in fixed]
        if model.kind == "onehot":
            lines.append((np.arange(1.0, size + 1), np.ones(size), np.zeros(size, bool)))
        elif model.kind == "simplex":
            if not loose:
                raise Unsure
            t = np.arange(-23.75, 24, 0.5)
            lines += [(np.exp(t), 0.5 * np.exp(t), abs(t) > 18)] * (len(loose) - 1)
        nodes, widths, far = (np.ix_(*(each[part] * 1.0 for each in lines)) for part in range(3))
        point = dict(zip(free, nodes, strict=False)) | fixed
        measure, self.far = math.prod(widths), sum(far) > 0
        if model.kind == "onehot":
            measure = measure * math.prod(1.0 * (nodes[-1] == p) == x for (v, p), x in fixed.items() if v == "s")
            point |= {name: 1.0 * (nodes[-1] == name[1]) for name in loose}
        elif model.kind == "simplex":
            # The loose coordinates are in the ratios u1 : u2 : ... : 1.
            ratios, room = [*nodes[len(free) :], 1], 1 - sum(x for (v, _), x in fixed.items() if v == "s")
            point |= {name: room * u / sum(ratios) for name, u in zip(loose, ratios, strict=True)}
            measure = measure * room ** (len(loose) - 1) / sum(ratios) ** len(loose)
        elif model.is_centred:
            point |= {name: point[name] + point["v", 0] for name in loose}
        data = {name: Vector(x) if isinstance(x, list) else x for name, x in at.items()}
        self.names = NUMBERS | data | {"s": Vector(point["s", p] for p in range(1, size + 1)), "v": point.get(("v", 0))}
        with np.errstate(all="ignore"):
            rest = math.prod(value(factor, self.names) for factor in model.factors) * np.ones(np.shape(measure))
            self.is_weight = not np.any((rest < 0) & (measure > 0))
            self.log = sum(value(term, self.names) for term in model.exponent) + np.log(abs(rest))
            self.mass = np.where(rest * measure == 0, 0, np.exp(self.log) * measure)

    def total(self, f=1.0):
        """The total of `f` times the weight; infinite if that of |f| is."""
        with np.errstate(all="ignore"):
            terms = np.where(self.mass == 0, 0, self.mass * (value(f, self.names) if isinstance(f, str) else f))
            whole, far = abs(terms).sum(), np.where(self.far, abs(terms), 0).sum()
        if whole == math.inf or far > 0.1 * whole:
            return math.inf
        if not far <= 3e-4 * whole:
            raise Unsure
        return float(terms.sum())
