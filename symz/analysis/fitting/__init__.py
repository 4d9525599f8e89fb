"""Maximum likelihood for log-linear models."""

from symz.analysis.fitting.fit import Fit, fitted

__all__ = ["Fit", "fitted"]
