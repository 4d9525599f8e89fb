"""Handouts, plots and exported code."""
