"""Log Z, its gradient and the log density as code.

`exported` derives them, in the basic functions of `numerics.spelling`. `stable` and `precise` rewrite them for floats
and for balls, `operation_graph` fixes the order of operations, and `error_bounds` bounds their error. `code_writer`
spells a graph for one of the `targets`, and `python` or `stan` makes a file of it with the `runtime`.
"""

from symz.display.code.exporting import export, to_numpy

__all__ = ["export", "to_numpy"]
