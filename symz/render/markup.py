"""Reports as HTML with MathML. Everything is escaped as it is serialized, so no name ever becomes markup."""

from __future__ import annotations

import html
from importlib.util import find_spec
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

from latex2mathml.converter import convert_to_element

from symz.core.derivation import Derivation
from symz.notation import Prose, latex
from symz.render.report import Section, set_blocks

STYLE = Path(__file__).with_name("page.css")
_CLOSERS = (")", "]", "}", "|", "!")


def maths_font() -> Path:
    """STIX Two Math, which ziamath ships. Browsers need such a font to stretch brackets and roots."""
    package: Any = find_spec("ziamath")
    return Path(package.origin).with_name("fonts") / "STIXTwoMath-Regular.ttf"


def mathml(value: Any, display: bool = False) -> str:
    source = latex(value, brief=True)
    root = convert_to_element(r"\displaystyle " * display + source)
    for element in root.iter():
        # The converter leaves its characters as entities, for a serializer that escapes nothing.
        element.text = element.text and html.unescape(element.text)
    _space_as_tex(root)
    return ElementTree.tostring(root, encoding="unicode")


def _space_as_tex(root: ElementTree.Element) -> None:
    """Browsers would space infinity, a slash or a leading minus as they do a plus sign, and slant capital Greek."""
    for row in root.iter():
        for before, element in zip([None, *row], row, strict=False):
            sign = element.text or ""
            opens = before is not None and before.tag in ("mo", "mtext", "mspace") and before.text not in _CLOSERS
            if element.tag == "mo" and sign in ("∞", "…"):
                element.tag = "mi"
            elif element.tag == "mo" and (sign.isalpha() or sign in "/|!" or (sign in "−±" and opens)):
                element.attrib |= {"lspace": "0", "rspace": "0"}
            elif element.tag == "mi" and "Α" <= sign <= "Ω":
                element.set("mathvariant", "normal")


def prose(words: Prose) -> str:
    return words.written(html.escape, mathml)


def formula(value: Any) -> str:
    return f'<div class="formula" tabindex="-1">{mathml(value, display=True)}</div>'


def steps(derivation: Derivation) -> str:
    items = derivation.items(lambda words: f"<p>{prose(words)}</p>", formula)
    return f'<ol class="steps">{"".join("<li>" + "".join(parts) + "</li>" for parts in items)}</ol>'


def body(section: Section) -> str:
    return "".join(set_blocks(section, lambda words: f"<p>{prose(words)}</p>", steps, formula))
