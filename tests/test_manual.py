"""The manual's terminal sessions print what they show, and every example runs."""

import doctest
import re
import runpy
import shlex
from pathlib import Path

import pytest

from symz.cli import main

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
SESSIONS = [
    pytest.param(command, shown, id=f"{page.stem}: {command}")
    for page in PAGES
    for block in re.findall(r"```console\n(.*?)```", page.read_text(encoding="utf-8"), re.DOTALL)
    for command, shown in re.findall(r"^\$ symz (.*)\n((?:(?!\$ ).*\n)*)", block, re.MULTILINE)
    if shown.strip()
]


@pytest.mark.parametrize(("command", "shown"), SESSIONS)
def test_terminal_session(command, shown, capsys, monkeypatch):
    monkeypatch.chdir(ROOT)
    main(shlex.split(command, comments=True))
    printed = "".join(capsys.readouterr())
    flags = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE
    assert doctest.OutputChecker().check_output(shown, printed, flags), printed


@pytest.mark.parametrize("script", sorted(ROOT.glob("examples/*.py")), ids=lambda path: path.stem)
def test_example_runs_and_tells_something(script, capsys, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    runpy.run_path(str(script), run_name="__main__")
    assert capsys.readouterr().out.strip()


@pytest.mark.parametrize("page", PAGES, ids=lambda path: path.stem)
def test_links_lead_to_files(page):
    targets = re.findall(r"\]\(([\w./-]+\.(?:md|png|py|ipynb|toml))(?:#[\w-]*)?\)", page.read_text(encoding="utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_modules_that_are_named_exist():
    sources = sorted(ROOT.glob("symz/**/*.py"))
    files = [path.as_posix() for path in (*sources, *ROOT.glob("tests/**/*.py"), *ROOT.glob("examples/**/*.py"))]
    named = [
        (page.name, name)
        for page in (*PAGES, *sources)
        for name in re.findall(r"(?<![\w/.])(?:\w+/)+\w+\.py\b", page.read_text(encoding="utf-8"))
    ]
    assert named
    assert [(page, name) for page, name in named if not any(file.endswith(f"/{name}") for file in files)] == []
