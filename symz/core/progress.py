"""A progress bar for long runs, drawn only on a terminal."""

from __future__ import annotations

import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

_QUIET_SECONDS = 1.0
_screen = threading.Lock()


@contextmanager
def progress(label: str, total: float | None = None) -> Iterator[Callable[[float], None]]:
    """Yield `advance(amount)`. The bar appears on stderr after a second, and is wiped at the end.

    Without a total it only shows that work goes on. While one bar is open, any other stays silent.
    """
    if not (sys.stderr and sys.stderr.isatty() and _screen.acquire(blocking=False)):
        yield lambda amount: None
        return
    done = 0.0
    finished = threading.Event()

    def advance(amount: float) -> None:
        nonlocal done
        done += amount

    painter = threading.Thread(target=_paint, args=(label, total, lambda: done, finished), daemon=True)
    try:
        painter.start()
        yield advance
    finally:
        finished.set()
        _screen.release()
        painter.join()


def _paint(label: str, total: float | None, done: Callable[[], float], finished: threading.Event) -> None:
    if finished.wait(_QUIET_SECONDS):
        return
    from rich.console import Console
    from rich.markup import escape
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True, redirect_stdout=False, redirect_stderr=False) as bar:
        task = bar.add_task(escape(label), total=total)
        while not finished.wait(0.1):
            bar.update(task, completed=done())
