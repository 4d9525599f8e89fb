"""Values of integrals, series and formulas, to a stated number of digits."""
