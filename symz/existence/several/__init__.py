"""Direct criteria for a total over two or more axes.

order         which criterion is tried when
rates/        exponential decay along straight lines, and power counting on subspaces
newton/       Newton polytopes, on cells that are cut until nothing cancels
mixing, entropy, coordinates, comparison      reductions to simpler weights
fan           piecewise-linear functions of a direction
proofs        joining proofs over cases and parts
"""

from symz.existence.several.order import decide

__all__ = ["decide"]
