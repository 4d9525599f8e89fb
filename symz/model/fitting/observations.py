"""Data, in the shapes that people keep them, as one column of numbers for each variable."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import sympy as sp

from symz.core.domains import Domain, States
from symz.core.errors import BadInput
from symz.core.spec import Spec
from symz.model import fixing
from symz.model.result import contains
from symz.tables.entries import Array


def columns_of(spec: Spec, data: Any) -> dict[sp.Expr, Array]:
    """Every variable's observations, which lie within its domain. Named states become their numbers."""
    columns: dict[sp.Expr, Any] = {}
    for key, column in _by_key(spec, data).items():
        names = spec.coordinates(fixing.variable(spec, key))
        array = _array(column)
        if array.size != len(array) * len(names):
            raise BadInput(f"The observations of {key} need {len(names)} number(s) each.")
        columns |= zip(names, array.reshape(len(array), len(names)).T, strict=True)
    for name in (name for name in spec.variables if name not in columns):
        raise BadInput(f"The data have no values for {name}. A fit needs every variable to be observed.")
    if len({len(column) for column in columns.values()} - {0}) != 1 or not all(map(len, columns.values())):
        raise BadInput("Every variable needs the same number of observations, and at least one.")
    return {name: _numbers(name, spec.domain_of(name), columns[name]) for name in spec.variables}


def _by_key(spec: Spec, data: Any) -> Mapping[Any, Any]:
    if hasattr(data, "items"):
        return dict(data.items()) if isinstance(data, Mapping) or data.ndim == 2 else _by_key(spec, data.to_numpy())
    if isinstance(data, str) or not isinstance(data, Iterable) or not len(rows := list(data)):
        raise BadInput("The data map each variable to its observations, or are a list of observed points.")
    if all(isinstance(row, Mapping) for row in rows):
        if any(row.keys() != rows[0].keys() for row in rows):
            raise BadInput("Every observation must give the same variables: a fit needs all of them.")
        return {key: [row[key] for row in rows] for key in rows[0]}
    array = _array(rows)
    if array.size != len(array) * len(spec.variables):
        raise BadInput(f"Each observation needs one value for each of the {len(spec.variables)} variables.")
    return dict(zip(spec.variables, array.reshape(len(array), -1).T, strict=True))


def _array(values: Any) -> Array:
    try:
        return np.atleast_1d(np.asarray(values))
    except ValueError:
        raise BadInput("The observations have different lengths.") from None


def _numbers(name: sp.Expr, domain: Domain, column: Array) -> Array:
    if isinstance(domain, States):
        found = {value: fixing.state_of(name, domain, _typed(value), []) for value in set(column.tolist())}
        return np.array([found[value] for value in column.tolist()], dtype=float)
    try:
        numbers = column.astype(float)
    except (ValueError, TypeError):
        raise BadInput(f"The observations of {name} must be numbers.") from None
    for value in numbers[~(np.isfinite(numbers) & contains(domain, np.nan_to_num(numbers)))]:
        raise BadInput(f"{name} cannot be {value:g}: that is outside its domain.")
    return numbers


def _typed(value: Any) -> Any:
    return value if isinstance(value, str) else sp.nsimplify(float(value), rational=True)
