"""Estimates and bounds for networks that are too wide to eliminate. None of them runs unless it is asked for."""
