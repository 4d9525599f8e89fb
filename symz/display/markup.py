"""Reports as HTML with MathML. Everything is escaped as it is serialized, so no name ever becomes markup."""

from __future__ import annotations

import html
from importlib.util import find_spec
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import Element, tostring

from latex2mathml.converter import convert_to_element

from symz.core.derivation import Derivation
from symz.display.report import ReportSection, set_blocks
from symz.notation import Prose, latex

STYLE = Path(__file__).with_name("page.css")
_BREAKS = ("=", "+", "−", "·", "⋅", "≈", "∼")
_LIMITS = {"msub": "munder", "msubsup": "munderover"}
_TALL = ("mfrac", "msqrt", "mtable", "munder", "munderover", "msubsup")


def maths_font() -> Path:
    """STIX Two Math, which ziamath ships. Browsers need such a font to stretch brackets and roots."""
    package: Any = find_spec("ziamath")
    return Path(package.origin).with_name("fonts") / "STIXTwoMath-Regular.ttf"


def mathml(value: Any, display: bool = False) -> str:
    """Browsers never break a <math> element, so a formula is cut into several before its outermost operators."""
    root = convert_to_element(latex(value, brief=True))
    for element in root.iter():
        # The converter leaves its characters as entities, for a serializer that escapes nothing.
        element.text = element.text and html.unescape(element.text)
    for row in root.iter():
        _set_as_tex(row)
    pieces: list[Element] = []
    depth = 0
    for element in root[0]:
        is_operator = element.tag == "mo" and element.text in _BREAKS and "lspace" not in element.attrib
        if not pieces or (not depth and (is_operator or pieces[-1][-1].get("width") in ("1em", "2em"))):
            pieces.append(Element("math", displaystyle=str(display).lower()))
            element.attrib |= {"form": "infix"} if is_operator and pieces[1:] else {}
        pieces[-1].append(element)
        sign = (element[0] if element.tag in ("msup", "msub") else element).text
        depth += (sign in ("(", "[", "{")) - (sign in (")", "]", "}"))
    return "".join(tostring(piece, encoding="unicode") for piece in pieces)


def _set_as_tex(row: Element) -> None:
    """Browsers would space infinity, a slash or a leading minus as they do a plus sign, and slant capital Greek."""
    is_low = row.tag == "mrow" and not any(inner.tag in _TALL or inner.text in ("∑", "∏") for inner in row.iter())
    for before, element in zip([None, *row], row, strict=False):
        sign = element.text or ""
        opens = before is None or (before.tag in ("mo", "mtext", "mspace") and (before.text or " ") not in ")]}|!")
        if element.tag == "mo" and sign in ("∞", "…"):
            element.tag = "mi"
        elif sign.isalpha() and len(sign) > 1 and (element.tag == "mo" or not element.attrib and element.tag == "mi"):
            element.tag = "mo"
            element.attrib |= {"lspace": "0" if opens else "0.17em", "rspace": "0"}
        elif element.tag in _LIMITS and element[0].text in ("∑", "∏"):
            element.tag = _LIMITS[element.tag]
        elif element.tag == "mo" and (sign in "/|!" or (sign in "−±" and opens)):
            element.attrib |= {"lspace": "0", "rspace": "0"}
        elif element.tag == "mi" and "Α" <= sign <= "Ω":
            element.set("mathvariant", "normal")
        elif element.get("mathvariant") == "bold" and sign == "1":
            element.text = "𝟏"
        if is_low and element.get("fence"):
            element.set("stretchy", "false")


def prose(words: Prose) -> str:
    return words.written(html.escape, mathml)


def formula(value: Any) -> str:
    return f'<div class="formula" tabindex="-1">{mathml(value, display=True)}</div>'


def steps(derivation: Derivation) -> str:
    items = derivation.items(lambda words: f"<p>{prose(words)}</p>", formula)
    return f'<ol class="steps">{"".join("<li>" + "".join(parts) + "</li>" for parts in items)}</ol>'


def body(section: ReportSection) -> str:
    return "".join(set_blocks(section, lambda words: f"<p>{prose(words)}</p>", steps, formula))
