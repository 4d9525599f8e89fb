"""Answers set out for people and for other programs: reports, handouts, plots and code."""
