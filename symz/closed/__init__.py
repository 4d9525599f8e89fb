"""Closed forms of integrals and series in one variable."""
