"""Direct criteria for a total over two or more axes."""

from symz.existence.several.order import decide
from symz.existence.several.rates import decide_product

__all__ = ["decide", "decide_product"]
