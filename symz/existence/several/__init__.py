"""Direct criteria for a total over two or more axes."""

from symz.existence.several.order import decide

__all__ = ["decide"]
