"""The back end for finite models. Its numbers come from arrays, and so do its formulas unless the model is small.

The arrays load NumPy, so they are imported on first use.
"""

from __future__ import annotations

from collections.abc import Mapping
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any

import sympy as sp

from symz.backends.deadline import on_arrays
from symz.backends.formulas.formula_backend import FormulaBackend
from symz.backends.formulas.formula_totals import FormulaTotals
from symz.backends.protocol import At, Backend, ExactTotals, NumericOptions
from symz.core.errors import TooLarge
from symz.core.estimate import Estimate
from symz.core.factors import Table
from symz.domains import MOST_LISTED, state_count
from symz.inputs.indexing import can_be_written_out, stays_indexed

if TYPE_CHECKING:
    from concurrent.futures import Executor

    from symz.numerics.distribution import Univariate

_MOST_SYMBOLIC_VARIABLES, _MOST_TABULATED = 16, 1000


class TableBackend(Backend):
    def _exact_totals(self) -> ExactTotals:
        spec = self.spec
        if stays_indexed(spec) or not (
            self._has_tables or len(spec.variables) > _MOST_SYMBOLIC_VARIABLES or self._has_long_lists
        ):
            return FormulaTotals(spec)
        from symz.backends.tables.table_totals import TableTotals

        return TableTotals(spec)

    def totals_about(self, asked: sp.Basic) -> ExactTotals:
        # A table has no axis for a position that is a symbol.
        return self.totals if can_be_written_out(self.spec, asked) else self._formulas.totals

    def log_partition(self, at: At, options: NumericOptions) -> Estimate:
        from symz.backends.tables.log_totals import log_partition

        work = partial(log_partition, self.spec, at, options.digits, options.method, options.executor, options.memory)
        try:
            return on_arrays(work, options.timeout)
        except TooLarge:
            if options.method != "exact" or not self._is_series:
                raise
        return self._formulas.log_partition(at, options)

    def mode(self, executor: Executor | None, memory: Any) -> Mapping[sp.Expr, Any]:
        from symz.backends.tables.table_answers import mode

        return mode(self.spec, executor, memory)

    def marginals(self, options: NumericOptions) -> Any:
        from symz.backends.tables.table_answers import marginals

        return marginals(self.spec, options)

    def sample(self, n: int, seed: Any) -> Mapping[sp.Expr, Any]:
        from symz.backends.tables.log_totals import sample

        return sample(self.spec, n, seed)

    def univariate(self, at: At, digits: int, assume_finite: bool) -> Univariate | None:
        return self._formulas.univariate(at, digits, assume_finite)

    @cached_property
    def _formulas(self) -> FormulaBackend:
        return FormulaBackend(self.spec)

    @property
    def _has_tables(self) -> bool:
        return any(isinstance(each, Table) for each in self.spec.factors)

    @property
    def _has_long_lists(self) -> bool:
        """Whether numbers are summed over several ranges that are too long for a formula, but fit in tables."""
        counts = [state_count(self.spec.domain_of(name)) or 0 for name in self.spec.variables]
        return len(counts) > 1 and MOST_LISTED < max(counts) <= _MOST_TABULATED and not self.spec.parameters

    @property
    def _is_series(self) -> bool:
        """Whether this is a formula on a long range of integers."""
        ranges = (domain for domain in self.spec.domains.values() if isinstance(domain, sp.Range))
        return not self._has_tables and any((state_count(each) or 0) > _MOST_TABULATED for each in ranges)
