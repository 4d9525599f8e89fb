"""The command line. Nothing heavy loads before the arguments are known to be good."""

from __future__ import annotations

import gc
import io
import json
import os
import sys
from argparse import Namespace
from collections.abc import Sequence

from symz.cli.arguments import parsed

INTERRUPTED = 130


def main(argv: Sequence[str] | None = None) -> int:
    """Run one command and return its exit status."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    options = parsed(sys.argv[1:] if argv is None else argv)
    try:
        return _run(options, is_own_process=argv is None)
    except KeyboardInterrupt:
        return INTERRUPTED
    except BrokenPipeError:
        # The reader has left, as `head` does; Python would complain again when it flushes at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 0


def _run(options: Namespace, is_own_process: bool) -> int:
    if is_own_process:
        # Importing SymPy makes no garbage, and looking for some takes a fifth of a simple question's time.
        gc.disable()
    from symz.cli import commands
    from symz.core.errors import SymzError

    if is_own_process:
        gc.freeze()
        gc.enable()
    try:
        status = commands.run(options)
    except SymzError as refusal:
        print(f"symz: {refusal}", file=sys.stderr)
        status = commands.status_of(refusal)
        if getattr(options, "json", False):
            print(json.dumps({"error": str(refusal), "status": status}))
    sys.stdout.flush()
    return status
