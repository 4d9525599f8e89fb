import re
import shutil
import subprocess

import pytest
import sympy as sp

import symz

ODD = [sp.Symbol(name) for name in (r"\input{x}%", "<img src=x>", "a_b_$&#~^", "名é'")]
x = sp.Symbol("x")
MODEL = symz.Model(sp.exp(-sp.Add(*ODD) * abs(x)), over={x: symz.Reals})


def test_markdown(tmp_path):
    symz.handout(symz.parse("exp(-beta x^2)", over="x in R").partition(), tmp_path / "z.md")
    assert r"$$Z = \sqrt{\frac{\pi}{\beta}} \qquad \text{for } \beta > 0$$" in (tmp_path / "z.md").read_text()


def test_a_page_needs_nothing_else_and_keeps_names_as_text(tmp_path):
    symz.handout(MODEL, tmp_path / "z.html")
    page = (tmp_path / "z.html").read_text(encoding="utf-8")
    assert "<math" in page and "&lt;" in page
    assert not re.search(r"<(img|script|link)|url\((?!data:)", page)


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="pdflatex is not installed")
def test_latex_compiles(tmp_path):
    symz.handout(MODEL, tmp_path / "z.tex")
    done = subprocess.run(["pdflatex", "-halt-on-error", "z.tex"], cwd=tmp_path, capture_output=True, input=b"")
    assert done.returncode == 0, done.stdout[-1500:]


def test_refusals_lose_nothing(tmp_path):
    (tmp_path / "z.txt").write_text("old")
    with pytest.raises(symz.BadInput, match=r"\.html"):
        symz.handout(MODEL, tmp_path / "z.txt")
    with pytest.raises(symz.BadInput, match="cannot be written"):
        symz.handout(MODEL, tmp_path / "missing" / "z.md")
    assert (tmp_path / "z.txt").read_text() == "old"
