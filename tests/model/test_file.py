import errno
import os
import random
from pathlib import Path

import numpy as np
import pytest
from model.toy import toy_pages
from msgspec.structs import replace

import taxostream
from taxostream import Model, ModelError, TaxostreamError
from taxostream.model import file
from taxostream.model.manifest import Lineage

MODEL = taxostream.train(toy_pages(1, each=4))
STORED = MODEL.to_bytes()


def test_a_file_is_the_same_model_and_the_same_bytes(tmp_path):
    MODEL.save(tmp_path / "new folder" / "m")
    loaded = taxostream.load(tmp_path / "new folder" / "m")
    assert (loaded.version, loaded.manifest.scores) == (MODEL.version, MODEL.manifest.scores)
    assert loaded.to_bytes() == STORED
    assert loaded.with_lineage(Lineage(trained_through=5)).version != MODEL.version


def test_a_file_that_names_no_topic_keeps_its_bytes_and_its_offset_holds_anywhere():
    stored = (Path(__file__).parents[1] / "formats/1/linear.model").read_bytes()
    assert Model.from_bytes(stored).to_bytes() == stored
    assert [Lineage(None, 5).through("a"), Lineage(None, 5, "b").through("a")] == [5, -1]


def test_a_failed_save_leaves_the_earlier_file(tmp_path, monkeypatch):
    def full(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    (tmp_path / "m").write_bytes(b"earlier")
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(TaxostreamError, match="No space left"):
        MODEL.save(tmp_path / "m")
    assert {path.name: path.read_bytes() for path in tmp_path.iterdir()} == {"m": b"earlier"}


def test_every_cut_is_refused():
    for size in [*range(100), *range(100, len(STORED), 97), len(STORED) - 1]:
        with pytest.raises(ModelError, match=r"^m: it is (cut short|not a taxostream model)"):
            Model.from_bytes(STORED[:size], "m")


def test_a_flipped_bit_is_refused():
    chance = random.Random(0)
    for _ in range(1500):
        altered = bytearray(STORED)
        altered[chance.randrange(len(STORED))] ^= 1 << chance.randrange(8)
        with pytest.raises(ModelError):
            Model.from_bytes(bytes(altered))


def test_a_newer_format_asks_for_an_upgrade(monkeypatch):
    with monkeypatch.context() as patched:
        patched.setattr(file, "FORMAT", file.FORMAT + 1)
        newer = MODEL.to_bytes()
    with pytest.raises(ModelError, match="upgrade taxostream"):
        Model.from_bytes(newer)


@pytest.mark.parametrize("name", [n for n in file.parse(STORED)[1] if "hashes" not in n])
def test_arrays_that_do_not_fit_are_refused_even_under_a_right_checksum(name):
    manifest, arrays, _ = file.parse(STORED)
    array = arrays.pop(name)
    spoilt = [array[:-1], array.astype(np.float64), array[None]]
    if array.dtype.kind != "u":
        high = np.nan if array.dtype.kind == "f" else np.iinfo(array.dtype).max
        spoilt += [np.append(value, array[1:]).astype(array.dtype) for value in (high, -30_000)]
    for others in [arrays, *({**arrays, name: wrong} for wrong in spoilt)]:
        with pytest.raises(ModelError, match="its array"):
            Model.from_bytes(file.dump(manifest, others))


@pytest.mark.parametrize(
    "change",
    [
        {"tokeniser": 99},
        {"created": "../../etc"},
        {"node_parents": [-1, 2, 1, *MODEL.tree.parents[3:]]},
        {"node_parents": [*MODEL.tree.parents[:-1], 10**6]},
        {"node_parents": [], "node_categories": []},
        {"node_categories": [*MODEL.tree.categories[:-1], "no such"]},
        {"taxonomy": {"categories": 1}},
        {"calibration": MODEL.manifest.calibration._replace(sharpness=0.0)},
    ],
    ids=lambda change: "+".join(change),
)
def test_a_manifest_that_does_not_fit_is_refused(change):
    manifest, arrays, _ = file.parse(STORED)
    with pytest.raises(ModelError):
        Model.from_bytes(file.dump(replace(manifest, **change), arrays))
