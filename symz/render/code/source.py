"""Whole source files: arguments, shared subexpressions and the three functions."""

from __future__ import annotations

import contextlib
import itertools
import keyword
import re
import textwrap
from collections.abc import Callable, Mapping
from types import SimpleNamespace
from typing import Any

import sympy as sp

from symz.algebra.budget import DEFAULT_SECONDS
from symz.core.errors import BadInput, SymzError
from symz.model.model import Model
from symz.model.reading import question
from symz.render.code.formulas import NO_VALUE, Formulas
from symz.render.code.program import UNDEFINED, Node, Reader, named
from symz.render.code.rounding import Rounding
from symz.render.code.targets import TARGETS, Target
from symz.render.code.writer import BallWriter, StanWriter, Writer

_STAN_WORDS = (
    "int real complex vector simplex ordered matrix array tuple void target functions model data parameters quantities "
    "transformed generated repeat until then true false var fvar struct typedef export auto extern static print reject "
    "lower upper offset multiplier profile jacobian"
)
_OWN_WORDS = "np jnp torch special float arb abs sum all zip checked"
_RESERVED = {*keyword.kwlist, *_STAN_WORDS.split(), *_OWN_WORDS.split()}
_SLOW = (sp.hyper, sp.besseli, sp.besselk, sp.expint, sp.uppergamma, sp.lowergamma, sp.zeta)
# The error that Stan's code allows beyond a relative one. A slope may be small, and must keep its own digits.
_STAN_ALLOWED = {"log_partition": 4e-9, "log_density": 4e-9, "gradient": 1e-13}


@question
def export(
    model: Model,
    target: str = "numpy",
    at: Mapping[Any, Any] | None = None,
    gradient: bool = True,
    timeout: float | None = DEFAULT_SECONDS,
) -> str:
    """Source for `log_partition`, `gradient` and `log_density`, in "numpy", "jax", "torch" or "stan".

    The arguments are the variables (for `log_density` only) and then the parameters by name; a vector is one
    argument, along its last axis. Log Z is inf where Z diverges. The code bounds its own rounding error. Where that
    leaves fewer than 8 digits, the Python targets redo the point in ball arithmetic, and Stan gives nan.

    Examples
    --------
    >>> import symz
    >>> source = export(symz.parse("x^(a-1) exp(-x)", over="x > 0"), "jax")
    >>> "special.gammaln(a)" in source
    True
    """
    if target not in TARGETS:
        raise BadInput(f"The targets are {', '.join(TARGETS)}, not {target!r}.")
    kind = _Stan if target == "stan" else _Python
    return kind(Formulas(model.at(at or {}), timeout), TARGETS[target]).text(gradient)


@question
def to_numpy(
    model: Model, at: Mapping[Any, Any] | None = None, gradient: bool = True, timeout: float | None = DEFAULT_SECONDS
) -> SimpleNamespace:
    """The functions of `export`, compiled for NumPy arrays.

    Examples
    --------
    >>> import symz
    >>> functions = to_numpy(symz.parse("exp(k cos(x))", over="x in (-pi, pi)"))
    >>> functions.log_partition([1, 800]).round(6)
    array([  2.073791, 797.576789])
    """
    namespace: dict[str, Any] = {}
    # The source holds only numbers, the targets' own templates and identifiers made here.
    exec(export(model, "numpy", at, gradient, timeout), namespace)
    names = ("log_partition", "gradient", "log_density")
    return SimpleNamespace(**{name: namespace[name] for name in names if name in namespace})


class _Source:
    """`variables` and `parameters` map each argument's identifier to the symbol or the entries that it holds."""

    writer = Writer

    def __init__(self, formulas: Formulas, target: Target) -> None:
        self.formulas, self.target = formulas, target
        self.taken = set(_RESERVED)
        self.variables = self._arguments(formulas.model.variables)
        self.parameters = self._arguments(formulas.model.parameters)
        self.arguments = self.variables | self.parameters
        self.slopes = {name: parts for name, parts in self.parameters.items() if formulas.is_continuous(parts[0])}

    def _arguments(self, symbols: tuple[sp.Basic, ...]) -> dict[str, list[sp.Basic]]:
        groups: dict[sp.Basic, list[sp.Basic]] = {}
        for symbol in symbols:
            if any(index < 1 for index in _indices(symbol)):
                raise SymzError(f"Exported vectors are numbered from 1, but the model uses {symbol}.")
            groups.setdefault(symbol.base if isinstance(symbol, sp.Indexed) else symbol, []).append(symbol)
        for owner, parts in groups.items():
            if owner in parts and len(parts) > 1:
                raise SymzError(f"{owner} stands both in a sum and entry by entry: give its size with at=.")
        return {self._identifier(owner.name): parts for owner, parts in groups.items()}

    def _identifier(self, wanted: str) -> str:
        stem = re.sub(r"[^A-Za-z0-9]+", "_", wanted).strip("_")
        stem = stem if stem[:1].isalpha() else f"v{stem}"
        choices = itertools.chain((stem, f"{stem}_"), (f"{stem}_{k}" for k in itertools.count()))
        name = next(name for name in choices if name not in self.taken)
        self.taken.add(name)
        return name

    def _symbols(self, names: Mapping[sp.Basic, str]) -> dict[sp.Basic, Node]:
        pairs = (*self.formulas.symbols.items(), *self.formulas.twins.items())
        return {NO_VALUE: UNDEFINED} | {symbol: named(names[part]) for part, symbol in pairs if part in names}

    def _estimates(self, values: list[Node], given: Mapping[Node, Node]) -> tuple[list[str], list[str]]:
        """Assignments, and then the code for each value and the bound on its error."""
        writer, rounding = self.writer(self.target), Rounding(given)
        bounds = [rounding.bound(value) for value in values]
        spare = (name for name in map("t{}_".format, itertools.count()) if name not in self.taken)
        lines = list(writer.steps(values + bounds, spare))
        pairs = zip(values, bounds, strict=True)
        return lines, [f"{writer.write(value)}, {writer.write(bound)}" for value, bound in pairs]


class _Python(_Source):
    """The three functions, then a class for log Z and one for the log density, as `runtime` describes them.

    The classes take each entry of a vector of known size as an argument of its own.
    """

    def __init__(self, formulas: Formulas, target: Target) -> None:
        super().__init__(formulas, target)
        self.names = {
            part: self._identifier("_".join(map(str, (name, *_indices(part))))) if _indices(part) else name
            for name, parts in self.arguments.items()
            for part in parts
        }
        self.of_z = [part for parts in self.parameters.values() for part in parts]
        self.moving = [part for parts in self.slopes.values() for part in parts]
        self.symbols = self._symbols(self.names)

    def text(self, gradient: bool) -> str:
        blocks = [self.target.preamble, self._public("log_partition", self.parameters, "_LogZ")]
        if gradient and self.slopes:
            blocks.append(self._gradient())
        blocks += [
            self._public("log_density", self.arguments, "_LogDensity"),
            self._log_z(gradient),
            self._log_density(),
        ]
        return "\n\n\n".join([*blocks, f"# The rest is the same for every model.\n{self.target.runtime}"]) + "\n"

    def _public(self, name: str, arguments: dict[str, list[sp.Basic]], function: str) -> str:
        return _def(name, list(arguments), [f"return _derivatives({function}, ((),){_passed(arguments)})[0]"])

    def _gradient(self) -> str:
        """The gradient as a dictionary, with one array for each argument."""
        slopes = (f"_slopes[{k}]" for k in itertools.count())
        joined = (
            f'"{key}": {self._joined(parts, [next(slopes) for _ in parts])}' for key, parts in self.slopes.items()
        )
        call = f"_slopes = _derivatives(_LogZ, {self._first_orders}{_passed(self.parameters)})"
        return _def("gradient", list(self.parameters), [call, f"return {{{', '.join(joined)}}}"])

    @property
    def _first_orders(self) -> tuple[tuple[int], ...]:
        return tuple((self.of_z.index(part),) for part in self.moving)

    def _joined(self, parts: list[sp.Basic], slopes: list[str]) -> str:
        if not isinstance(parts[0], sp.Indexed):
            return slopes[0]
        if [part.indices for part in parts] == [(k + 1,) for k in range(len(parts))]:
            return self.target.spellings["stack"].format(all=", ".join(slopes))
        return "{" + ", ".join(f"{_indices(part)}: {slope}" for part, slope in zip(parts, slopes, strict=True)) + "}"

    def _log_z(self, gradient: bool) -> str:
        read = Reader(self.symbols)
        floats = self._floats(read(self.formulas.log_partition), {})
        moving = self.moving if gradient or self._is_differentiated else []
        slopes = self._slopes(self.of_z, moving, lambda part: read(self.formulas.slope(part, on_faces=gradient)), {})
        return self._class("_LogZ", self.of_z, floats, slopes, read(self.formulas.exact_log_partition))

    def _log_density(self) -> str:
        """Log Z and its slopes are settled once for all the points that share their parameters."""
        parts, passed = list(self.names), "".join(f", {self.names[part]}" for part in self.of_z)
        log_z, exact = sp.Dummy(real=True), sp.Dummy(real=True)
        slope_of = {part: sp.Dummy(real=True) for part in self.moving}
        borrowed = {log_z: "_z"} | {slope: f"_slope{k}" for k, slope in enumerate(slope_of.values())}
        given = {named(name): named(f"{name}_error") for name in borrowed.values()}
        codes = borrowed | {exact: f"_LogZ.balls(arb{passed})"}
        read = Reader(self.symbols | {symbol: named(code) for symbol, code in codes.items()})

        def slope(part: sp.Basic) -> Node:
            return read(self.formulas.density_slope(part, slope_of.get(part, sp.S.Zero)))

        floats = self._floats(read(self.formulas.log_density(log_z)), given)
        floats.insert(0, f"[(_z, _z_error)] = _estimates(_LogZ, ((),){passed})")
        moving = [part for part in parts if part in slope_of or part not in self.of_z]
        slopes = self._slopes(parts, moving if self._is_differentiated else [], slope, given)
        if slope_of and self._is_differentiated:
            pairs = ", ".join(f"({borrowed[slope]}, {borrowed[slope]}_error)" for slope in slope_of.values())
            slopes.insert(0, f"[{pairs}] = _estimates(_LogZ, {self._first_orders}{passed})")
        return self._class("_LogDensity", parts, floats, slopes, read(self.formulas.exact_log_density(exact)))

    @property
    def _doublings(self) -> int:
        """From 128 bits to 8192, or to 1024 with functions that may take seconds beyond that."""
        return 3 if self.formulas.whole.expr.has(*_SLOW) else 6

    @property
    def _is_differentiated(self) -> bool:
        return self.target.name != "NumPy"

    def _floats(self, value: Node, given: Mapping[Node, Node]) -> list[str]:
        lines, (result,) = self._estimates([value], given)
        return [*lines, f"return {result}"]

    def _slopes(
        self, parts: list[sp.Basic], moving: list[sp.Basic], slope: Callable[[sp.Basic], Node], given: dict[Node, Node]
    ) -> list[str]:
        """A slope that needs a function which the target lacks is left to the balls."""
        known = {}
        for part in moving:
            with contextlib.suppress(SymzError):
                node = slope(part)
                Writer(self.target).check(node)
                known[parts.index(part)] = node
        lines, results = self._estimates(list(known.values()), given)
        return [
            *lines,
            "return {" + ", ".join(f"({k},): ({code})" for k, code in zip(known, results, strict=True)) + "}",
        ]

    def _class(self, name: str, parts: list[sp.Basic], floats: list[str], slopes: list[str], exact: Node) -> str:
        names = [self.names[part] for part in parts]
        vectors = tuple(k for k, part in enumerate(parts) if isinstance(part, sp.IndexedBase))
        balls = [f"return {BallWriter({named(names[k]) for k in vectors}).write(exact)}"]
        methods = _def("floats", names, floats), _def("slopes", names, slopes), _def("balls", ["arb", *names], balls)
        return f"class {name}:\n" + textwrap.indent(
            "\n\n".join([f"vectors, doublings = {vectors}, {self._doublings}", *methods]), "    "
        )


class _Stan(_Source):
    writer = StanWriter

    def text(self, gradient: bool) -> str:
        formulas = self.formulas
        for part in (*formulas.model.variables, *formulas.model.parameters):
            if isinstance(part, sp.IndexedBase):
                raise SymzError(f"For Stan, give the size of the vector {part} with at=.")
        functions = [self.target.runtime, self._function("log_partition", self.parameters, [formulas.log_partition])]
        if gradient and self.slopes:
            try:
                slopes = [formulas.slope(part) for parts in self.slopes.values() for part in parts]
                functions.append(self._function("gradient", self.parameters, slopes))
            except SymzError as refusal:
                advice = "Only the gradient needs it: pass gradient=False to leave that out."
                raise SymzError(f"{refusal.message} {advice}") from None
        functions.append(self._function("log_density", self.arguments, [formulas.log_density(formulas.log_z)]))
        return "functions {\n" + "\n\n".join(functions) + "\n}\n"

    def _function(self, name: str, arguments: dict[str, list[sp.Basic]], values: list[sp.Expr]) -> str:
        names = {part: f"{key}{list(_indices(part)) or ''}" for key, parts in arguments.items() for part in parts}
        lines, estimates = self._estimates([*map(Reader(self._symbols(names)), values)], {})
        listed = ", ".join(names.values()) or "0.0"
        results = [f"checked({estimate}, {_STAN_ALLOWED[name]}, {{{listed}}})" for estimate in estimates]
        typed = ", ".join(f"{_stan_type(parts[0])} {key}" for key, parts in arguments.items())
        kind, result = ("vector", f"[{', '.join(results)}]'") if name == "gradient" else ("real", results[0])
        body = "".join(f"    {line}\n" for line in [*lines, f"return {result};"])
        return f"  {kind} {name}({typed}) {{\n{body}  }}"


def _indices(symbol: sp.Basic) -> tuple[int, ...]:
    return tuple(map(int, symbol.indices)) if isinstance(symbol, sp.Indexed) else ()


def _passed(arguments: dict[str, list[sp.Basic]]) -> str:
    """The code that passes each symbol or entry on as an array."""
    codes = []
    for name, parts in arguments.items():
        for part in parts:
            place = ", ".join(str(index - 1) for index in _indices(part))
            codes.append(f", _array({name})[..., {place}]" if place else f", _array({name})")
    return "".join(codes)


def _def(name: str, arguments: list[str], lines: list[str]) -> str:
    return f"def {name}({', '.join(arguments)}):\n" + "\n".join(f"    {line}" for line in lines)


def _stan_type(symbol: sp.Basic) -> str:
    return f"array[{',' * (symbol.rank - 1)}] real" if isinstance(symbol, sp.Indexed) else "real"
