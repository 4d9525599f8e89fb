"""Families of integrals, one to a file."""
