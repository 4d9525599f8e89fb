from __future__ import annotations

from typing import Any

import sympy as sp

from symz.distributions.kernel import Kernel
from symz.distributions.record import Calls, Distribution, Facts, LibraryCall, Support


class VonMises(Distribution):
    """An angle about 0. Its moments are those of a number in (-pi, pi)."""

    concentration: Any

    support = Support(-sp.pi, sp.pi)

    def density(self, x: Any) -> sp.Expr:
        return sp.exp(self.concentration * sp.cos(x)) / (2 * sp.pi * sp.besseli(0, self.concentration))

    def facts(self) -> Facts:
        x = sp.Dummy("x", real=True)
        return Facts(
            self.concentration > 0, sp.S.Zero, sp.Integral(x**2 * self.density(x), (x, -sp.pi, sp.pi)), mode=sp.S.Zero
        )

    def calls(self) -> Calls:
        return Calls(
            scipy=LibraryCall("vonmises_line", self.concentration),
            stan=LibraryCall("von_mises", 0, self.concentration),
            pymc=LibraryCall("VonMises", mu=0, kappa=self.concentration),
        )

    @classmethod
    def read(cls, kernel: Kernel) -> VonMises | None:
        found = kernel.natural(sp.cos(kernel.x))
        return cls(*found) if found and kernel.positive(*found) else None
