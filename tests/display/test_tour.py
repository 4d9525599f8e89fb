from pathlib import Path

import nbformat
from nbclient import NotebookClient


def test_the_tour_runs_and_is_typeset():
    notebook = nbformat.read(Path(__file__).parents[2] / "examples" / "tour.ipynb", as_version=4)
    assert not any(cell.get("outputs") for cell in notebook.cells)
    NotebookClient(notebook, timeout=300).execute()
    shown = [output.get("data", {}) for cell in notebook.cells for output in cell.get("outputs", [])]
    maths = "".join(data.get("text/latex", "") for data in shown)
    assert r"\sqrt{\frac{\pi}{\beta}}" in maths and "sigmoid" in maths and r"\frac{121}{130}" in maths
    assert sum("image/png" in data for data in shown) == 3
