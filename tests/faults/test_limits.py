"""docs/limits.md states what limits.py sets, and each limit is where it says."""

import re
from pathlib import Path

import pytest
from cli.user import model
from faults import bad_input

from taxostream import InputError, Page, Taxonomy, codec, limits
from taxostream.bus import Message, open_bus, port

PAGE = (Path(__file__).resolve().parents[2] / "docs" / "limits.md").read_text()
UNITS = {"": 1, "KiB": 1 << 10, "MiB": 1 << 20}


def test_the_page_states_every_limit():
    rows = re.findall(r"^\| `([A-Z_]+)` \| ([\d,]+) ?([KM]iB|) \|", PAGE, re.MULTILINE)
    stated = {name: int(number.replace(",", "")) * UNITS[unit] for name, number, unit in rows}
    actual = {name: value for name, value in vars(limits).items() if name.isupper()}
    del actual["MIB"]
    assert stated == actual | {"HEADER_BYTES": port.HEADER_BYTES}


def test_the_largest_event_passes_and_one_byte_more_is_refused(tmp_path):
    largest = bad_input.page().ljust(limits.EVENT_BYTES)
    key = b"k" * port.HEADER_BYTES
    assert codec.decode(largest, Page).id == "p"
    with pytest.raises(InputError, match="limit of 8 MiB"):
        codec.decode(largest + b" ", Page)
    with open_bus(None, tmp_path) as bus:
        bus.ensure_topics()
        bus.send("review", [Message(largest, key)])
        for message in (Message(largest + b" "), Message(largest, key + b"k")):
            with pytest.raises(InputError, match="over the limit"):
                bus.send("review", [Message(b"before it"), message])
        assert bus.end_offsets("review") == {0: 1}


def test_the_deepest_taxonomy_passes_and_one_level_more_is_refused():
    assert len(Taxonomy.from_labels([["a"] * limits.TAXONOMY_DEPTH])) == limits.TAXONOMY_DEPTH
    with pytest.raises(InputError, match="the limit is 64"):
        Taxonomy.from_labels([["a"] * (limits.TAXONOMY_DEPTH + 1)])


def test_text_past_the_limit_is_not_read():
    near, far = ("q " * (limits.TEXT_BYTES // 2 + more) + "birdie" for more in (-10, 10))
    results = model().classify([Page(text=near), Page(text=far)])
    assert [result.status for result in results] == ["labeled", "unknown"]
