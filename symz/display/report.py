"""A report is titled sections of sentences, formulas and steps. This module sets it as text, Markdown or LaTeX."""

from __future__ import annotations

import textwrap
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from symz.core.derivation import Derivation
from symz.notation import Prose, latex, text

_GUTTER = 11
_COLOURS = {"exists": "1;32", "diverges": "1;31", "zero": "1;31", "undecided": "1;33"}


@dataclass(frozen=True)
class ReportSection:
    """Each block is `Prose`, a `Derivation`, or maths to be set on a line of its own. `tone` is a verdict's outcome."""

    title: str
    blocks: Sequence[Any]
    tone: str = ""


Report = Sequence[ReportSection]


def set_blocks(
    section: ReportSection,
    words: Callable[[Prose], str],
    steps: Callable[[Derivation], str],
    maths: Callable[[Any], str],
) -> list[str]:
    return [
        words(block) if isinstance(block, Prose) else steps(block) if isinstance(block, Derivation) else maths(block)
        for block in section.blocks
    ]


def as_text(report: Report, width: int | None = None, colour: bool = False) -> str:
    """Titles in a margin. Sentences wrap at `width`; formulas never do, so that they can be copied."""

    gutter = max([_GUTTER, *(len(section.title) + 1 for section in report)])

    def styled(words: str, code: str | None) -> str:
        return f"\x1b[{code}m{words}\x1b[0m" if colour and code else words

    def wrapped(words: Prose, indent: int = 0) -> str:
        if width is None:
            return str(words)
        glued = words.written(str, lambda part: text(part, brief=True).replace(" ", "\0"))
        room = max(30, width - gutter - indent)
        return textwrap.fill(glued, room, break_long_words=False, break_on_hyphens=False).replace("\0", " ")

    def steps(derivation: Derivation) -> str:
        return derivation.numbered(
            lambda words: wrapped(words, 4), lambda sides: styled("  " + text(sides, True), "36")
        )

    lines = []
    for section in report:
        first, *rest = set_blocks(section, wrapped, steps, text)
        body = "\n".join([styled(first, _COLOURS.get(section.tone)), *rest])
        lines.append(styled(section.title.ljust(gutter), "2") + body.replace("\n", "\n" + " " * gutter))
    return "\n".join(lines)


def as_markdown(report: Report) -> str:
    parts = []
    for section in report:
        parts += [f"## {section.title}"]
        parts += set_blocks(section, Prose.markdown, Derivation.markdown, lambda maths: f"$${latex(maths, True)}$$")
    return "\n\n".join(parts)


def as_latex(report: Report) -> str:
    """The body of a document that loads amsmath and amssymb."""
    parts = []
    for section in report:
        blocks = set_blocks(section, Prose.latex, Derivation.latex, lambda maths: rf"\[ {latex(maths, True)} \]")
        body = "".join(("\n" if block.startswith(r"\[") else "\n\n") + block for block in blocks)
        parts.append(rf"\subsection*{{{section.title}}}{body}")
    return "\n\n".join(parts)
