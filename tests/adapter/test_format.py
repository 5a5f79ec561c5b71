"""The saved formats, which every later release must read to the same twins.

Never make the files in saved/ again: if a test here fails, users' models have changed their twins.
The models were fitted on simulated staff. Between them they hold each kind of column and each learner.
Those of later formats have its number in their names.
"""

import hashlib
import struct
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

from fairtwin import load
from fairtwin._adaptation import draws

SAVED = Path(__file__).with_name("saved")
GOLDEN = 0x9E3779B97F4A7C15


@pytest.mark.parametrize("name", ["with_id", "without_id", "with_id_2", "without_id_2"])
def test_a_saved_model_gives_its_twins_and_again_when_saved_anew(name, tmp_path):
    people, twins = (
        pd.read_csv(SAVED / file, parse_dates=["start"]) for file in ("people.csv", f"{name}_twins.csv")
    )
    loaded = load(SAVED / f"{name}.fairtwin")
    assert_frame_equal(loaded.transform(people), twins, rtol=1e-9)
    loaded.save(tmp_path / "again")
    assert_frame_equal(load(tmp_path / "again").transform(people), twins, rtol=1e-9)


def test_a_saved_model_keeps_its_twins_within_the_grades_ranges():
    table = pd.read_csv(SAVED / "graded_2_twins.csv")
    twins = load(SAVED / "graded_2.fairtwin").transform(table.drop(columns="twin"))
    assert twins.pay.tolist() == pytest.approx(table.twin.tolist(), rel=1e-9)


def test_a_saved_model_keeps_its_cuts_steps_equal_values_and_formulas(tmp_path):
    table = pd.read_csv(SAVED / "cards_3_twins.csv")
    twins = table.filter(like="_twin")
    load(SAVED / "cards_3.fairtwin").save(tmp_path / "again")
    for path in (SAVED / "cards_3.fairtwin", tmp_path / "again"):
        found = load(path).transform(table.drop(columns=twins.columns))
        assert_frame_equal(found.drop(columns="id").add_suffix("_twin"), twins, rtol=1e-9)


def mix(x):
    x = (x + GOLDEN) % 2**64
    x = (x ^ x >> 30) * 0xBF58476D1CE4E5B9 % 2**64
    x = (x ^ x >> 27) * 0x94D049BB133111EB % 2**64
    return x ^ x >> 31


@pytest.mark.parametrize(
    ("cell", "word"),
    [
        (12, 12),
        (12.0, 12),
        ("-12", 2**64 - 12),
        (0.5, int.from_bytes(struct.pack("<d", 0.5), "little")),
        ("é", mix(mix(GOLDEN ^ 0xC3) ^ 0xA9)),
    ],
)
def test_a_draw_is_the_formats_hash(cell, word):
    salt = int.from_bytes(hashlib.blake2b(b"7\x00value\x000\x000\x00pay", digest_size=8).digest(), "little")
    salts = np.array([draws.salt(7, "value", 0, 0, "pay")], np.uint64)
    found = draws.uniforms(draws.id_key(cell, "id"), np.zeros(1, np.uint64), salts)
    assert found.item() == ((mix(mix(mix(0) ^ word) ^ salt) >> 12) + 0.5) / 2**52
