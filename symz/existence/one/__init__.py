"""Whether an integral or a series in one variable is finite.

prover, lattice, circle     the proof: which points to examine
ends, germ, peaks           the test at one point;  findings words its result
singular, zeros, switches   where the poles, zeros and kinks lie (with turns, real_roots and line)
"""

from symz.existence.one.prover import decide

__all__ = ["decide"]
