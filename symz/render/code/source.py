"""Whole source files: arguments, shared subexpressions and the three functions."""

from __future__ import annotations

import itertools
import keyword
import re
from collections.abc import Iterator, Mapping
from types import SimpleNamespace
from typing import Any

import sympy as sp

from symz.algebra.budget import DEFAULT_SECONDS
from symz.core.errors import BadInput, SymzError
from symz.model.model import Model
from symz.render.code.formulas import Formulas
from symz.render.code.targets import TARGETS, Target
from symz.render.code.writer import Writer

_STAN_WORDS = (
    "int real complex vector simplex ordered matrix array tuple void target functions model data parameters quantities "
    "transformed generated repeat until then true false var fvar struct typedef export auto extern static print reject "
    "lower upper offset multiplier profile jacobian"
)
_RESERVED = {*keyword.kwlist, *_STAN_WORDS.split(), "np", "jnp", "torch", "special", "float"}


def export(
    model: Model,
    target: str = "numpy",
    at: Mapping[Any, Any] | None = None,
    gradient: bool = True,
    timeout: float | None = DEFAULT_SECONDS,
) -> str:
    """Source for `log_partition`, `gradient` and `log_density`, in "numpy", "jax", "torch" or "stan".

    The arguments are the variables (for `log_density` only) and then the parameters by name; a vector is one
    argument, along its last axis. Log Z is inf where Z diverges. Where no formula holds, the value is nan.

    Examples
    --------
    >>> import symz
    >>> source = export(symz.parse("x^(a-1) exp(-x)", over="x > 0"), "jax")
    >>> "special.gammaln(a)" in source
    True
    """
    if target not in TARGETS:
        raise BadInput(f"The targets are {', '.join(TARGETS)}, not {target!r}.")
    source = _Source(Formulas(model.at(at or {}), timeout), TARGETS[target])
    functions = [source.function("log_partition", source.parameters, [source.formulas.log_partition])]
    if gradient and source.slopes:
        try:
            functions.append(source.gradient())
        except SymzError as refusal:
            raise SymzError(f"{refusal} Only the gradient needs it: pass gradient=False to leave that out.") from None
    arguments = source.variables | source.parameters
    functions.append(source.function("log_density", arguments, [source.formulas.log_density]))
    if target == "stan":
        return "functions {\n" + "\n\n".join(functions) + "\n}\n"
    return "\n\n\n".join([source.target.preamble, *functions]) + "\n"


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
    def __init__(self, formulas: Formulas, target: Target) -> None:
        self.formulas, self.target, self.is_stan = formulas, target, target.name == "Stan"
        self.names: dict[sp.Basic, str] = {}
        self.taken = set(_RESERVED)
        self.variables = self._arguments(formulas.model.variables)
        self.parameters = self._arguments(formulas.model.parameters)
        self.slopes = {name: parts for name, parts in self.parameters.items() if formulas.is_continuous(parts[0])}

    def _arguments(self, symbols: tuple[sp.Basic, ...]) -> dict[str, list[sp.Basic]]:
        """Each argument's identifier, and the symbol or the entries that it holds."""
        groups: dict[sp.Basic, list[sp.Basic]] = {}
        for symbol in symbols:
            groups.setdefault(symbol.base if isinstance(symbol, sp.Indexed) else symbol, []).append(symbol)
        arguments = {}
        for owner, parts in groups.items():
            if owner in parts and len(parts) > 1:
                raise SymzError(f"{owner} stands both in a sum and entry by entry: give its size with at=.")
            name = self._identifier(owner.name)
            arguments[name] = parts
            for part in parts:
                if isinstance(part, sp.IndexedBase) and self.is_stan:
                    raise SymzError(f"For Stan, give the size of the vector {part} with at=.")
                indices = part.indices if isinstance(part, sp.Indexed) else ()
                if any(index < 1 for index in indices):
                    raise SymzError(f"Exported vectors are numbered from 1, but the model uses {part}.")
                place = ", ".join(map(str, indices if self.is_stan else ("...", *(index - 1 for index in indices))))
                self.names[self.formulas.symbols[part]] = f"{name}[{place}]" if indices else name
        return arguments

    def _identifier(self, wanted: str) -> str:
        stem = re.sub(r"[^A-Za-z0-9]+", "_", wanted).strip("_")
        stem = stem if stem[:1].isalpha() else f"v{stem}"
        choices = itertools.chain((stem, f"{stem}_"), (f"{stem}_{k}" for k in itertools.count()))
        name = next(name for name in choices if name not in self.taken)
        self.taken.add(name)
        return name

    def gradient(self) -> str:
        slopes = [self.formulas.slope(part) for parts in self.slopes.values() for part in parts]
        return self.function("gradient", self.parameters, slopes)

    def function(self, name: str, arguments: dict[str, list[sp.Basic]], values: list[sp.Expr]) -> str:
        writer, lines = Writer(self.target, self.names), []
        spare = (name for name in map("t{}_".format, itertools.count()) if name not in self.taken)
        for shared, own in zip(_repeated(values), spare, strict=False):
            code = writer.statement(shared)
            lines.append(f"real {own} = {code};" if self.is_stan else f"{own} = {code}")
            writer.names[shared] = own
        results = [writer.statement(value) for value in values]
        if self.is_stan:
            return self._stan(name, arguments, lines, results)
        result = self._by_name(iter(results)) if name == "gradient" else results[0]
        lines = [*(f"{key} = {self.target.argument.format(key)}" for key in arguments), *lines, f"return {result}"]
        quiet = '@np.errstate(all="ignore")\n' if self.target.name == "NumPy" else ""
        return f"{quiet}def {name}({', '.join(arguments)}):\n" + "\n".join(f"    {line}" for line in lines)

    def _by_name(self, slopes: Iterator[str]) -> str:
        """The gradient as a dictionary, with one array for each argument."""
        joined = {key: self._joined(parts, [next(slopes) for _ in parts]) for key, parts in self.slopes.items()}
        return "{" + ", ".join(f'"{key}": {code}' for key, code in joined.items()) + "}"

    def _joined(self, parts: list[sp.Basic], slopes: list[str]) -> str:
        if not isinstance(parts[0], sp.Indexed):
            return slopes[0]
        if [part.indices for part in parts] == [(k + 1,) for k in range(len(parts))]:
            return self.target.spellings["stack"].format(all=", ".join(slopes))
        places = (tuple(int(index) for index in part.indices) for part in parts)
        return "{" + ", ".join(f"{place}: {slope}" for place, slope in zip(places, slopes, strict=True)) + "}"

    def _stan(self, name: str, arguments: dict[str, list[sp.Basic]], lines: list[str], results: list[str]) -> str:
        typed = ", ".join(f"{_stan_type(parts[0])} {key}" for key, parts in arguments.items())
        kind, result = ("vector", f"[{', '.join(results)}]'") if name == "gradient" else ("real", results[0])
        body = "".join(f"    {line}\n" for line in [*lines, f"return {result};"])
        return f"  {kind} {name}({typed}) {{\n{body}  }}"


def _stan_type(symbol: sp.Basic) -> str:
    return f"array[{',' * (symbol.rank - 1)}] real" if isinstance(symbol, sp.Indexed) else "real"


def _repeated(values: list[sp.Expr]) -> Iterator[sp.Expr]:
    """The calls that occur more than once, the innermost first."""
    counts: dict[sp.Basic, int] = {}

    def visit(node: sp.Basic) -> None:
        if node not in counts:
            for arg in node.args:
                visit(arg)
        counts[node] = counts.get(node, 0) + 1

    for value in values:
        visit(value)
    calls = (node for node in counts if isinstance(node, sp.Function | sp.Max) and not node.is_number)
    return (call for call in calls if counts[call] > 1)
