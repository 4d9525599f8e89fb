"""Whatever is done to a file, reading it gives a model that answers, or a refusal."""

import math
import random
import re

import pytest

import symz
from tests.formats.test_files import SAMPLES

ODD = [
    *'{}()[];,|"#%\0\n',
    "-1",
    "0",
    "1e999",
    "1e-999999999",
    "9" * 5000,
    "inf",
    "٣",
    "²",
    "/*",
    "table",
    "default",
    "c",
    "weight",
    "1_0",
]


def damaged(text, rng):
    words = re.split(r"(\s+)", text)
    for _ in range(rng.randint(1, 3)):
        k = rng.randrange(len(words))
        words[k : k + rng.randint(0, 2)] = rng.choice([[""], [rng.choice(ODD)], [rng.choice(words)], words[k : k + 9]])
    text = "".join(words)
    return text[: rng.randrange(len(text) + 1)] if rng.random() < 0.15 else text


@pytest.mark.parametrize(
    ("suffix", "evidence", "name"),
    [("uai", "1 1 2", "e.evid"), ("bif", '{ "rain" : "no" }', "e.json"), ("cnf", "1 1 0 1", "e.evid")],
)
def test_damaged_files(tmp_path, suffix, evidence, name, rounds=250):
    rng, path, answered = random.Random(suffix), tmp_path / f"m.{suffix}", 0
    for k in range(rounds):
        path.write_text(damaged(SAMPLES[suffix][0], rng) if k % 4 else SAMPLES[suffix][0], encoding="utf-8")
        (tmp_path / name).write_text(evidence if k % 4 else damaged(evidence, rng), encoding="utf-8")
        try:
            value = float(symz.read(path, tmp_path / name).log_partition())
        except symz.SymzError as refusal:
            assert isinstance(refusal, symz.ZeroMass) or str(tmp_path) in str(refusal)
        else:
            assert math.isfinite(value)
            answered += 1
    assert 0 < answered < rounds
