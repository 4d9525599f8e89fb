import pytest

from symz.elimination import search


@pytest.fixture(autouse=True)
def _no_move_may_crash(monkeypatch):
    monkeypatch.setattr(search, "_REFUSALS", ())
