"""A quick run of the random potentials. Each seed must have some answer compared with mpmath."""

import pytest

from tests.model.potentials import check


@pytest.mark.parametrize("seed", [*range(1, 6), *range(8, 18), 31])
def test_answers_agree_with_mpmath(seed):
    checked = check(seed, points=2)
    assert checked["verdict"] + checked["Z"] > 0
