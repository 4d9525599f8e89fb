"""One record for each function, which every layer reads.

function_record   what a record may claim;  local_forms, evaluators, ranges: the terms in which it does
catalog/          the records. To add a function, add a module there with a list `RECORDS`

>>> import sympy as sp
>>> record = record_of(sp.erfc(sp.Symbol("x")))
>>> record.low, record.high, record.slope
(0, 2, -1)
"""

from __future__ import annotations

from collections.abc import Callable
from importlib import import_module
from pkgutil import iter_modules
from typing import Any

import sympy as sp

from symz.functions import catalog
from symz.functions.function_record import FunctionRecord

__all__ = ["RECORDS", "FunctionRecord", "heads", "record_of"]

RECORDS: list[FunctionRecord] = [
    record
    for module in iter_modules(catalog.__path__)
    for record in import_module(f"{catalog.__name__}.{module.name}").RECORDS
]
_BY_CALL = {(record.head, record.arity + more): record for record in RECORDS for more in range(record.optional + 1)}
_UNKNOWN = FunctionRecord(sp.Function)


def record_of(call: sp.Basic) -> FunctionRecord:
    """The record of the outermost function in `call`. For anything else, one that claims nothing."""
    return _BY_CALL.get((type(call), len(call.args)), _UNKNOWN)


def heads(has: Callable[[FunctionRecord], object]) -> tuple[Any, ...]:
    """The functions whose records have some property, for `isinstance`, `has` and `atoms`."""
    return tuple(dict.fromkeys(record.head for record in RECORDS if has(record)))
