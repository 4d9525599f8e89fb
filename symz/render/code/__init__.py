"""Log Z, its gradient and the log density as code: `stable` rewrites the formulas, `writer` spells them."""

from symz.render.code.source import export, to_numpy

__all__ = ["export", "to_numpy"]
