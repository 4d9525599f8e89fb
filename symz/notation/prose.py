"""Sentences with maths in them, kept apart so that each medium can set the maths and escape the words."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from string import Formatter

from symz.notation.names import latex_prose, markdown_prose
from symz.notation.printers import latex, text

_PROPER = re.compile(r"[B-Z]\b|\w+'s\b|Gauss|Hölder|Newton|Laplace|Cauchy|Tonelli|Poisson|Dirichlet|Bessel|.[A-Z]")


@dataclass(frozen=True)
class Prose:
    """Words (strings) and maths (anything else), in order.

    Examples
    --------
    >>> from sympy import Symbol
    >>> sentence = Prose.of("It needs {0}.", Symbol("beta") > 0)
    >>> print(sentence, sentence.markdown())
    It needs beta > 0. It needs $\\beta > 0$.
    """

    parts: tuple[object, ...] = ()

    @staticmethod
    def of(template: str, *values: object) -> Prose:
        return Prose.filled(template, {str(k): value for k, value in enumerate(values)})

    @staticmethod
    def filled(template: str, names: Mapping[str, object]) -> Prose:
        """`template` with its fields filled. A list is written as "a, b and c"."""
        parts: list[object] = []
        for words, field, _, _ in Formatter().parse(template):
            parts += [words, *(() if field is None else _parts(names[field]))]
        return Prose(tuple(part for part in parts if not (isinstance(part, str) and not part)))

    @staticmethod
    def joined(sentences: Iterable[Prose]) -> Prose:
        return Prose(tuple(part for sentence in sentences for part in (" ", *sentence.parts))[1:])

    def lowered(self) -> Prose:
        """The same words, to follow a colon. Names such as Z, Euler's or Gaussian keep their capital."""
        first = self.parts[0] if self.parts else None
        if not isinstance(first, str) or _PROPER.match(first):
            return self
        return Prose((first[0].lower() + first[1:], *self.parts[1:]))

    def __bool__(self) -> bool:
        return bool(self.parts)

    def written(self, words: Callable[[str], str], maths: Callable[[object], str]) -> str:
        return "".join(words(part) if isinstance(part, str) else maths(part) for part in self.parts)

    def __hash__(self) -> int:
        return hash(str(self))

    def __str__(self) -> str:
        return self.written(str, lambda part: text(part, brief=True))

    def latex(self) -> str:
        return self.written(latex_prose, _inline)

    def markdown(self) -> str:
        return self.written(markdown_prose, _inline)


def _inline(maths: object) -> str:
    return f"${latex(maths, brief=True)}$"


def _parts(value: object) -> list[object]:
    if isinstance(value, Prose):
        return list(value.parts)
    if isinstance(value, int):
        return [f"{value:,}" if abs(value) < 10**30 else value]
    if not isinstance(value, list):
        return [value]
    items = value if len(value) <= 6 else [*value[:3], f"{len(value) - 3:,} more"]
    gaps = ["", *[", "] * (len(items) - 2), " and "]
    return [part for gap, item in zip(gaps, items, strict=False) for part in (gap, *_parts(item))]
