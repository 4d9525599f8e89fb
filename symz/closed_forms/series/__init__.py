"""Families of sums, one to a file."""
