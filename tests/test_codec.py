import json
from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from taxostream import limits
from taxostream.codec import content_id, decode, encode
from taxostream.errors import InputError
from taxostream.events import Page, Result

seeded = settings(derandomize=True, deadline=None, max_examples=150, database=None)


class Sourced(Page):
    source: str = "desk"


@pytest.mark.parametrize(
    ("payload", "page"),
    [
        (rb'{"id":1,"text":"cut \ud83d"}', Page(1, text="cut \ufffd")),
        (rb'{"text":"\ude00\ud83d\ud83d\ude00"}', Page(text="\ufffd\ufffd😀")),
        (rb'{"text":"\\ud83d\ude00"}', Page(text="\\ud83d\ufffd")),
        (rb'{"id":"a","unknown":"\ud83d"}', Page("a")),
        (b'\xef\xbb\xbf{"id":"a"}', Page("a")),
        (b'{"id":null,"title":null,"label":483}', Page(label="483")),
        (b'{"id":7.0,"label":["Years",1984,null]}', Page(7, label=["Years", "1984"])),
    ],
)
def test_what_is_forgiven(payload, page):
    assert decode(payload, Page) == page


def test_a_subclass_keeps_its_defaults_on_the_slow_path():
    assert decode(b'{"id":1,"label":2}', Sourced) == Sourced(1, label="2", source="desk")


@pytest.mark.parametrize(
    ("payload", "cause"),
    [
        (None, "empty"),
        (b" \n", "empty"),
        (b"null", "it is null; it must be a JSON object"),
        (b'{"text":5}', '"text" is a whole number; it must be text or null'),
        (b'{"id":1.5}', '"id" is a decimal number'),
        (b'{"label":[["a"]]}', "is a list"),
        (b'{"text":"\xff"}', "UTF-8"),
        (b'{"text":"a', "not valid JSON"),
        pytest.param(b'{"x":' + b"[" * 100_000, "nested too deeply", id="deep"),
        pytest.param(b'{"text":"' + b"a" * limits.EVENT_BYTES + b'"}', "8 MiB", id="long"),
    ],
)
def test_what_is_refused(payload, cause):
    with pytest.raises(InputError, match=cause):
        decode(payload, Page)


def test_a_missing_field_is_named():
    with pytest.raises(InputError, match='missing required field "status"'):
        decode(b'{"id":1}', Result)


def test_half_an_emoji_can_be_sent():
    assert decode(encode(Page("a", text="é\ud83d")), Page) == Page("a", text="é\ufffd")


def test_content_id_follows_the_content_alone():
    id = content_id(Page(text="café au\nlait"))
    assert content_id(Page("x", "", " cafe\u0301 au\r\nlait", label="A")) == id
    assert content_id(Page(title="café au\nlait")) != id


@seeded
@given(st.text(st.sampled_from('\\ud83e0"é\ud83d\ude00😀')))
def test_any_text_from_javascript_arrives(text):
    whole = text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    assert decode(json.dumps({"text": text}).encode(), Page).text == whole


@seeded
@given(st.builds(Page, id=st.text(), text=st.text(), label=st.lists(st.text())), st.data())
def test_pages_come_back_and_damage_raises_only_input_error(page, data):
    payload = encode(page)
    assert decode(payload, Page) == page
    at = data.draw(st.integers(0, len(payload)))
    with suppress(InputError):
        damaged = payload[:at] + data.draw(st.binary(max_size=4)) + payload[at + 1 :]
        assert isinstance(decode(damaged, Page), Page)
