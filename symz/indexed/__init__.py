"""Models with a symbolic number of variables."""
