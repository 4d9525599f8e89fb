"""The explorer: a local page on which a model is typed, solved and moved.

Every answer comes from `render.answers`. `questions` asks for it, in the processes of `workers`, and leaves a `Stage`.
`drawing` turns a stage and the sliders' values into numbers. `server` joins these to the page in static/, which
computes nothing itself.
"""

from symz.core.errors import SymzError


def serve(port: int = 0, open_browser: bool = True) -> None:
    """Serve the explorer on loopback until Ctrl-C. Port 0 is any free port."""
    try:
        from symz.explorer.server import run
    except ModuleNotFoundError as missing:
        raise SymzError(f"The explorer needs {missing.name}: install symz with its explore extra.") from None
    run(port, open_browser)
