"""The time budget of symbolic work.

A watchdog thread raises `OutOfTime` inside the thread that overruns, so the budget needs no signal, fork or
second process. Budgeted work takes turns under one lock: SymPy, mpmath and z3 keep global state (the working
precision above all) that two threads would corrupt. Waiting for the turn does not count against the budget.
"""

from __future__ import annotations

import ctypes
import math
import sys
import threading
import time
from collections.abc import Callable
from types import FrameType
from typing import TypeVar

import mpmath

T = TypeVar("T")

DEFAULT_SECONDS = 5.0
_TICK = 0.02


class OutOfTime(BaseException):
    """Not an `Exception`, so that no library's `except Exception` swallows it."""


_turn = threading.RLock()
_firing = threading.Lock()
_busy = threading.Event()
_deadlines: list[tuple[float, int, FrameType]] = []
_watchdog: threading.Thread | None = None


def attempt(work: Callable[[], T], seconds: float = math.inf, share: float = 1.0) -> T | None:
    """Run `work` for at most `seconds`, and at most `share` of the time that is left. None if it overruns."""
    with _turn:
        _wake_watchdog()
        depth, precision = len(_deadlines), mpmath.mp.prec
        deadline = time.monotonic() + min(seconds, share * time_left())
        try:
            try:
                _deadlines.append((deadline, threading.get_ident(), sys._getframe()))
                _busy.set()
                return work()
            finally:
                _leave(depth)
        except OutOfTime:
            _leave(depth)
            if time_left() <= 0:
                raise
            return None
        finally:
            mpmath.mp.prec = precision


def time_left() -> float:
    """Seconds until this thread's nearest deadline."""
    for deadline, thread, _ in _deadlines[-1:]:
        if thread == threading.get_ident():
            return deadline - time.monotonic()
    return math.inf


def _leave(depth: int) -> None:
    with _firing:
        del _deadlines[depth:]
    if not depth:
        _busy.clear()


def _wake_watchdog() -> None:
    global _watchdog
    if _watchdog is None or not _watchdog.is_alive():
        _watchdog = threading.Thread(target=_watch, name="symz-budget", daemon=True)
        _watchdog.start()


def _watch() -> None:
    while _busy.wait():
        time.sleep(_TICK)
        with _firing:
            for deadline, thread, entry in _deadlines[-1:]:
                if time.monotonic() > deadline and _interruptible(sys._current_frames().get(thread), entry):
                    ctypes.pythonapi.PyThreadState_SetAsyncExc(ctypes.c_ulong(thread), ctypes.py_object(OutOfTime))


def _interruptible(frame: FrameType | None, entry: FrameType) -> bool:
    """Whether stopping here is safe: not halfway through an import, a finalizer, a lock or a call into z3."""
    while frame is not None and frame is not entry:
        package = frame.f_globals.get("__name__", "").partition(".")[0]
        if package in ("importlib", "z3", "threading") or frame.f_code.co_name == "__del__":
            return False
        frame = frame.f_back
    return frame is entry
