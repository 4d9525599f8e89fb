"""Random models of symbolic size against an independent oracle: quick seeds, for each question and each domain."""

import pytest

from tests.plates.generator import Case

# fmt: off
SEEDS = [
    504, 508, 509, 510, 514, 515, 520, 521, 524, 525, 528, 540, 543, 544, 547, 548, 549, 551, 553, 557, 572, 576,
    593, 599, 605, 609, 628, 635, 636, 645, 651, 670, 671, 689, 696, 699, 711, 750, 760, 781, 810, 816, 830, 841,
    909, 917, 992,
]
# fmt: on


@pytest.mark.parametrize("seed", SEEDS)
def test_an_answer_is_given_and_agrees_with_the_oracle(seed):
    assert Case(seed).run(most_axes=2, seconds=60) > 0
