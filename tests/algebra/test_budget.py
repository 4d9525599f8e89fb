from concurrent.futures import ThreadPoolExecutor

import mpmath

from symz.algebra import attempt


def forever():
    mpmath.mp.prec = 999
    while True:
        try:
            sum(range(100))
        except Exception:
            continue


def test_overrun_gives_none_and_restores_precision():
    before = mpmath.mp.prec
    assert attempt(forever, 0.05) is None
    assert mpmath.mp.prec == before


def test_inner_deadline_leaves_the_outer_work_running():
    assert attempt(lambda: (attempt(forever, 0.05), "done"), 60) == (None, "done")


def test_outer_deadline_ends_inner_work():
    assert attempt(lambda: (attempt(forever, 60), forever()), 0.05) is None


def test_works_from_several_threads():
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(lambda work: attempt(work, 0.1), [forever, int, forever, int])) == [None, 0, None, 0]
