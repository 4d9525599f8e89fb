"""Name the value that a rule has found: special functions, their reductions and their expansions."""
