from __future__ import annotations

from typing import Any

import sympy as sp

from symz.distributions.kernel import Kernel
from symz.distributions.normal import Normal
from symz.distributions.record import Calls, Distribution, Facts, LibraryCall, Support, root


class TruncatedNormal(Distribution):
    """A normal law cut to an interval. `mean` and `variance` are those before the cut."""

    mean: Any
    variance: Any
    low: Any
    high: Any

    @property
    def support(self) -> Support:
        return Support(self.low, self.high)

    def density(self, x: Any) -> sp.Expr:
        mean, variance, low, high = self
        width = sp.sqrt(2 * variance)
        mass = sp.sqrt(sp.pi) * width * (sp.erf((high - mean) / width) - sp.erf((low - mean) / width)) / 2
        return sp.exp(-(((x - mean) / width) ** 2)) / mass

    def facts(self) -> Facts:
        mean, variance, low, high = self
        # By parts, each moment is the normal law's and a term from each finite end.
        ends = [(end - mean, sign * self.density(end)) for end, sign in ((low, 1), (high, -1)) if not end.is_infinite]
        drift = variance * sum(height for _, height in ends)
        return Facts(
            (variance > 0) & (low < high),
            mean=mean + drift,
            variance=variance * (1 + sum(gap * height for gap, height in ends)) - drift**2,
            mode=sp.Max(low, sp.Min(high, mean)),
            tail=None if len(ends) == 2 else lambda x: x**2 / (2 * variance),
        )

    def calls(self) -> Calls:
        mean, variance, low, high = self
        sigma = root(variance)
        return Calls(
            scipy=LibraryCall("truncnorm", (low - mean) / sigma, (high - mean) / sigma, mean, sigma),
            stan=LibraryCall("normal", mean, sigma),
            pymc=LibraryCall("TruncatedNormal", mu=mean, sigma=sigma, lower=low, upper=high),
        )

    @classmethod
    def read(cls, kernel: Kernel) -> TruncatedNormal | None:
        whole = Normal.read(kernel)
        return cls(whole.mean, whole.variance, kernel.low, kernel.high) if whole else None
