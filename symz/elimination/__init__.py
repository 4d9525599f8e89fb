"""Removing variables one after another, for values and for existence."""
