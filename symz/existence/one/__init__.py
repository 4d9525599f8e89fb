"""Whether an integral or a series in one variable is finite."""

from symz.existence.one.prover import decide

__all__ = ["decide"]
