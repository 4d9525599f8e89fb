"""Maximum likelihood for log-linear models."""

from symz.model.fitting.fit import Fit, fitted

__all__ = ["Fit", "fitted"]
