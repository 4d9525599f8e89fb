"""The command line. Nothing heavy loads before the arguments are known to be good."""

from __future__ import annotations

import atexit
import gc
import io
import json
import os
import sys
from argparse import Namespace
from collections.abc import Sequence

from symz.cli.options import parsed
from symz.core.errors import SymzError

INTERRUPTED = 130


def main(argv: Sequence[str] | None = None) -> int:
    """Run one command and return its exit status."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    if argv is None:
        # Imports make many objects and no garbage. Searching them for some, on the way in and again at exit, would
        # take a third of a simple question's time.
        gc.set_threshold(400_000)
        atexit.register(_leave_memory)
    options = parsed(sys.argv[1:] if argv is None else argv)
    try:
        return _run(options)
    except KeyboardInterrupt:
        return INTERRUPTED
    except BrokenPipeError:
        # The reader has left, as `head` does; Python would complain again when it flushes at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 0


def _leave_memory() -> None:
    """At exit Python would empty each module that it still lists, and free the objects one by one."""
    gc.freeze()
    for name in [name for name in sys.modules if name.startswith(("symz.", "sympy."))]:
        del sys.modules[name]


def _run(options: Namespace) -> int:
    from symz.cli import commands
    from symz.display.remedies import COMMAND_LINE

    try:
        status = commands.run(options)
    except SymzError as refusal:
        message = COMMAND_LINE.refusal(refusal)
        print(f"symz: {message}", file=sys.stderr)
        status = commands.status_of(refusal)
        if getattr(options, "json", False):
            print(json.dumps({"error": message, "status": status}))
    sys.stdout.flush()
    return status
