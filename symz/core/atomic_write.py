"""Writing a file so that a failure leaves the old one whole."""

from __future__ import annotations

import os
import shutil
import tempfile
from pathlib import Path

from symz.core.errors import BadInput


def replace(path: Path, data: bytes) -> None:
    """Write `data` beside `path`, and move it into place once all of it is on the disk."""
    try:
        target = Path(os.path.realpath(path))
        with tempfile.TemporaryDirectory(dir=target.parent, prefix=".symz-") as folder:
            draft = Path(folder, "draft")
            with draft.open("wb") as file:
                file.write(data)
                file.flush()
                os.fsync(file.fileno())
            if target.exists():
                shutil.copymode(target, draft)
            draft.replace(target)
    except OSError as fault:
        raise BadInput(f"{path} cannot be written: {fault.strerror or fault}.") from None
