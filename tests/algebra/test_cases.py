"""The cases of a computation are held against the computation itself, run on a grid of numbers."""

from itertools import product

import pytest
import sympy as sp

from symz.algebra import Context
from symz.algebra.cases import Case, explore

a, b, epsilon = sp.symbols("a b epsilon", real=True)
GRID = [dict(zip((a, b), values, strict=True)) for values in product(map(sp.Integer, range(-2, 3)), repeat=2)]


def questions(case, a, b):
    first = case.is_positive(a - b), case.holds(sp.Or(a > 1, b < -1))
    return first, case.sign(2 * b - 2 * a), case.sign(sp.sqrt(a**2 + 3) - b), case.is_zero(a * b)


def test_each_point_lies_in_one_case_which_has_its_answers():
    cases = explore(lambda case: questions(case, a, b), Context())
    for point in GRID:
        found = [answers for case, answers in cases if case.condition.xreplace(point)]
        assert found == [questions(Case(Context()), *point.values())], point


def test_cases_within_a_case_keep_its_answers_and_state_only_their_own():
    def inner(case):
        return case.sign(a), case.is_zero(b)

    (outer, _), *_ = explore(lambda case: case.sign(a), Context())
    found = {case.condition: answers for case, answers in explore(inner, outer)}
    assert found == {sp.Ne(b, 0): (1, False), sp.Eq(b, 0): (1, True)}


@pytest.mark.parametrize("value", [a + epsilon, a - 3 * epsilon * b])
def test_no_case_depends_on_a_small_parameter(value):
    cases = explore(lambda case: case.sign(value), Case(Context(), (epsilon,)))
    assert {case.condition: sign for case, sign in cases} == {a > 0: 1, a < 0: -1, sp.Eq(a, 0): None}
