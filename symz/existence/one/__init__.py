"""Whether an integral or a series in one variable is finite.

prover, lattice, circle     the proof: which points to examine
ends, reading, peaks        the test at one point;  findings words its result
singular, zeros, cuts       where the poles, zeros and kinks lie (with turns, polynomials, roots and line)
expansion, series, scale    asymptotic expansions with error terms;  waves are their oscillating coefficients
special, forms, synonyms    what is known of each function
cases                       forks on the parameters
"""

from symz.existence.one.prover import decide

__all__ = ["decide"]
