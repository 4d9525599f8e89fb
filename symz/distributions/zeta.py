from __future__ import annotations

from typing import Any

import sympy as sp

from symz.distributions.kernel import Kernel
from symz.distributions.record import Calls, Distribution, Facts, LibraryCall, Support


class Zeta(Distribution):
    """Zipf's power law on 1, 2, ..."""

    exponent: Any

    support = Support(1, sp.oo, True)

    def density(self, x: Any) -> sp.Expr:
        return x**-self.exponent / sp.zeta(self.exponent)

    def facts(self) -> Facts:
        mean, square = (sp.zeta(self.exponent - k) / sp.zeta(self.exponent) for k in (1, 2))
        return Facts(
            self.exponent > 1,
            mean=mean,
            variance=square - mean**2,
            tail=lambda x: self.exponent * sp.log(x),
            moments_below=self.exponent - 1,
        )

    def calls(self) -> Calls:
        return Calls(LibraryCall("zipf", self.exponent), LibraryCall("Zeta", self.exponent))

    @classmethod
    def read(cls, kernel: Kernel) -> Zeta | None:
        return cls(-found[0]) if (found := kernel.natural(sp.log(kernel.x))) else None
