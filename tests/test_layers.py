"""Imports run downward only. Folders on one line do not import each other."""

import ast
from pathlib import Path

LAYERS = [
    "cli",
    "explorer",
    "display formats models",
    "model",
    "analysis",
    "backends",
    "inputs",
    "plates typed",
    "elimination discrete",
    "gaussian",
    "closed_forms",
    "numerics",
    "existence",
    "asymptotics",
    "distributions",
    "weight",
    "algebra graphs",
    "functions domains",
    "core",
    "notation",
]
DEPTH = {folder: depth for depth, line in enumerate(LAYERS) for folder in line.split()}
PACKAGE = Path(__file__).parents[1] / "symz"


def imported_folders(path):
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.ImportFrom):
            assert not node.level, f"{path}: use absolute imports"
            names = [f"{node.module}.{alias.name}" for alias in node.names]
        else:
            names = [alias.name for alias in node.names] if isinstance(node, ast.Import) else []
        for package, _, rest in (name.partition(".") for name in names):
            if package == "symz" and rest != "__version__":
                yield rest.partition(".")[0]


def test_every_folder_is_a_layer():
    assert {path.parent.name for path in PACKAGE.glob("*/__init__.py")} == set(DEPTH)


def test_imports_run_downward():
    upward = [
        f"{path.relative_to(PACKAGE)} imports {other or 'symz'}"
        for folder in DEPTH
        for path in (PACKAGE / folder).rglob("*.py")
        for other in imported_folders(path)
        if other != folder and DEPTH.get(other, -1) <= DEPTH[folder]
    ]
    assert not upward
