"""Weights that decay or grow exponentially along straight lines: regressions, L1 energies, Gaussians on cones.

profiles         a function of one linear form, far out on either side
energy           the directions that a polynomial energy closes
linear_forms     a factor as a function of linear forms
recession        the whole weight as an exponential rate, walls and powers
linear_program   the directions that do not decay, by a linear program confirmed in rationals
flats            power counting where factors vanish or blow up
row_generation  a plate of many rows, judged by a few of them
criterion        the verdict, with power counting on the directions that do not decay
"""

from symz.existence.several.rates.criterion import by_exponential_rates

__all__ = ["by_exponential_rates"]
