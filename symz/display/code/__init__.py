"""Log Z, its gradient and the log density as code.

`formulas` derives them, `stable` and `precise` rewrite them for floats and for balls, `operation_graph` fixes the order of
operations, and `rounding` bounds their error. `writer` spells a program for one of the `targets`, and `python`
or `stan` makes a file of it with the `runtime`.
"""

from symz.display.code.exporting import export, to_numpy

__all__ = ["export", "to_numpy"]
