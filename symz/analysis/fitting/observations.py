"""Data, in the shapes that people keep them, as one column of numbers for each variable."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import sympy as sp

from symz.backends.result import contains
from symz.core.arguments import listed
from symz.core.errors import BadInput
from symz.discrete.entries import Array
from symz.domains import Domain, as_set
from symz.inputs import assignment
from symz.weight.spec import Spec


def columns_of(spec: Spec, data: Any) -> dict[sp.Expr, Array]:
    """Every variable's observations, which lie within its domain. Named states become their numbers."""
    columns: dict[sp.Expr, Any] = {}
    for key, column in _by_key(spec, data).items():
        names = spec.coordinates(assignment.variable(spec, key))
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


def rows_of(spec: Spec, data: Any) -> list[Mapping[Any, Any]]:
    """Observations that may leave variables out: one of them, a list of them, or columns as in a data frame."""
    if not hasattr(data, "items"):
        rows = listed(data)
        if not all(isinstance(row, Mapping) for row in rows):
            raise BadInput("The data map variables to their states or to columns of them, or are a list of mappings.")
    else:
        given = dict(data.items())
        arrays = {key: _array(value, 0) for key, value in given.items()}
        # One value of a vector is a list already.
        lengths = {a.shape[: a.ndim - (assignment.variable(spec, key) in spec.sizes)] for key, a in arrays.items()}
        if len(lengths) > 1 or any(len(shape) > 1 for shape in lengths):
            raise BadInput("Every variable needs the same number of observations.")
        is_single = lengths <= {()}
        rows = (
            [given]
            if is_single
            else [dict(zip(arrays, row, strict=True)) for row in zip(*arrays.values(), strict=True)]
        )
    for k, row in enumerate(rows):
        for key in (key for key, value in row.items() if _is_missing(value)):
            raise _missing(key, k)
    return rows


def _array(values: Any, axes: int = 1) -> Array:
    """Numbers in bulk stay as they are. In a list each value keeps its type, so that True does not turn into 1."""
    array = np.array(values, dtype=None if hasattr(values, "dtype") else object, ndmin=axes)
    if array.dtype == object and any(isinstance(value, list | tuple | np.ndarray) for value in array.flat):
        raise BadInput("The observations have different lengths.")
    return array


def _numbers(name: sp.Expr, domain: Domain, column: Array) -> Array:
    gaps = [*map(_is_missing, column)] if column.dtype == object else column != column
    for k in np.flatnonzero(gaps).tolist():
        raise _missing(name, k)
    numbers = assignment.numbers_of(name, domain, column)
    for value in numbers[~(np.isfinite(numbers) & contains(as_set(domain), np.nan_to_num(numbers)))]:
        raise BadInput(f"{name} cannot be {value:g}: that is outside its domain.")
    return numbers


def _is_missing(value: Any) -> bool:
    """None, NaN, or pandas.NA, whose comparisons have no truth value."""
    return (
        value is None
        or type(value).__name__ == "NAType"
        or (isinstance(value, float | np.floating) and np.isnan(value))
    )


def _missing(name: Any, row: int) -> BadInput:
    return BadInput(f"Observation {row + 1} has no value for {name}.")
