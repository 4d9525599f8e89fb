import signal
import subprocess
import sys
from contextlib import contextmanager

import pytest


@contextmanager
def running():
    command = [sys.executable, "-m", "symz", "explore", "--no-browser"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        try:
            process.address = next(word for word in process.stdout.readline().split() if word.startswith("http"))
            yield process
        finally:
            process.send_signal(signal.SIGINT)
            process.wait(60)


@pytest.fixture(scope="session")
def server():
    with running() as process:
        yield process


@pytest.fixture
def own_server():
    with running() as process:
        yield process
