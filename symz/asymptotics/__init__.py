"""How an expression behaves as its variable tends to a point, with proved error terms.

behaviour          the questions: an expansion, a limit, a sign, a rate of growth
boundedness        what is bounded on sight, in any number of variables
two_sided_bounds   elementary functions within constant factors of special ones
function_calls     the functions' records, as the expansions read them
expansion          from an expression to its series, from the inside out
series             sums of monomials with an error term;  scale orders the monomials
oscillation        coefficients that keep moving
"""

from symz.asymptotics.approach import Approach
from symz.asymptotics.behaviour import eventual_sign, expand, exponential_rate, limit, power_law
from symz.asymptotics.boundedness import is_bounded, is_bounded_power

__all__ = [
    "Approach",
    "eventual_sign",
    "expand",
    "exponential_rate",
    "is_bounded",
    "is_bounded_power",
    "limit",
    "power_law",
]
