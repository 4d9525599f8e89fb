"""Runs the small part of Stan that symz writes, by respelling it as Python."""

import re

import numpy as np
from scipy import special

SAME = "exp log log1p expm1 sqrt sin cos tan sinh cosh tanh floor pow asin acos atan asinh acosh atanh fmax fmin abs"
NAMES = {name: getattr(np, name) for name in SAME.split()}
NAMES |= {name: getattr(special, name) for name in ("erf", "erfc", "digamma")}
NAMES |= {
    "lgamma": special.gammaln,
    "std_normal_lcdf": special.log_ndtr,
    "log_sum_exp": lambda *terms: special.logsumexp(terms),
    "log_modified_bessel_first_kind": lambda order, x: np.log(special.ive(order, x)) + x,
    "is_nan": np.isnan,
    "is_inf": np.isinf,
    "pi": lambda: np.pi,
    "machine_precision": lambda: 2.0**-52,
    "positive_infinity": lambda: np.inf,
    "not_a_number": lambda: np.nan,
}
SPELLINGS = [
    (r"^functions \{\n", "if True:\n"),
    (r"(?m)^  (?:real|vector) (\w+\(.*\)) \{$", r"  def \1:"),
    (r"(?m)^ *real \w+;\n", ""),
    (r"(array\[\] )?\b(real|int) ", ""),
    (r"(?m)^( *)if (.*) \{$", r"\1if \2:"),
    (r"\} else \{", "else:"),
    (r"(?m)^( *)for \((.*)\) \{$", r"\1for \2:"),
    (r"(?m)^ *\}$", ""),
    (r"\(\(\((.*?)\) < 0 \? (.*?) : 1.0\)", r"((\2 if (\1) < 0 else 1.0)"),
    (r"> 0\) - \(", "> 0) * 1.0 - ("),
    (r"\]'", "]"),
    (r"\{", "["),
    (r"\}", "]"),
    (r" \| \)", ")"),
    (r"&&", "and"),
    (r"\|\|", "or"),
    (r"!(?!=)", "not "),
]


def run_stan(source):
    """The functions of a Stan block with scalar arguments, each over arrays of points."""
    for pattern, replacement in SPELLINGS:
        source = re.sub(pattern, replacement, source)
    names = dict(NAMES)
    exec(source, names)

    def over_points(function):
        @np.errstate(all="ignore")
        def run(*args):
            return np.array([function(*point) for point in zip(*np.broadcast_arrays(*args), strict=True)])

        return run

    return {name: over_points(names[name]) for name in ("log_partition", "gradient", "log_density") if name in names}
