"""Totals without rounding: integers, fractions, polynomials and counts of solutions."""
