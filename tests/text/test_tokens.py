import os
import random
import unicodedata

import numpy as np
import pytest

from taxostream.errors import InputError
from taxostream.events import Page
from taxostream.limits import TEXT_BYTES
from taxostream.text import TEXT, TITLE, TOKENISER_VERSION, URL, new_tokens, pack, tokenise, words


def tokens_of(*pages):
    """The words, stems and fields of the last page of a batch, after the others have run."""
    packed = pack(pages)
    tokens = new_tokens(packed)
    for index in range(len(pages)):
        count = tokenise(packed, index, tokens)
    assert count <= len(tokens.word)
    return [array[:count].tolist() for array in (tokens.word, tokens.stem, tokens.field)]


def test_hashes_are_those_in_saved_models():
    word, stem, _ = tokens_of(Page(text="golf Écoles 中文 pneumonoultramicroscopic"))
    assert TOKENISER_VERSION == 1
    assert word == [
        0x0BA70F4A8CF5807D,
        0x4F7514E691B9E5DB,
        0xA01F33B1D9264B28,
        0xAA8BE140AF792970,
        0x1A2B962742CD467E,
        0x7EC330D1B1D356D1,
    ]
    assert stem == [0, 0xBFF059B2D03C4AD0, 0, 0, 0, 0x8479056DAB89EA8A]


def test_a_word_is_the_same_in_every_field():
    markup = "<p>golf<title>golf</title><meta name=description content=golf>"
    word, _, field = tokens_of(Page(title="Golf", text="GOLF", html=markup, url="http://golf"))
    assert len(set(word)) == 1
    assert field == [TITLE, TITLE, TEXT, TEXT, TEXT, URL]


def test_tokens_match_words_one_to_one():
    chance = random.Random(2)
    text = "".join(chance.choices("aab éж 中文が𐐀", k=60_000)) + " " + "a" * 40 + " " + "a" * 41
    found = words(Page(text=text))
    word, stem, _ = tokens_of(Page(text=text))
    assert len(set(zip(found, word, strict=True))) == len(set(found)) == len(set(word))
    prefixes = [w[:5] if len(w) >= 5 else None for w in found]
    assert len(set(zip(prefixes, stem, strict=True))) == len(set(prefixes)) == len(set(stem))
    assert [s == 0 for s in stem] == [p is None for p in prefixes]
    assert not set(word) & set(stem)


def test_any_sixteen_bits_of_a_hash_are_evenly_spread():
    word = np.array(tokens_of(Page(text=" ".join(map(str, range(1 << 16)))))[0], np.uint64)
    for shift in range(0, 49, 4):
        filled = len(np.unique(word >> np.uint64(shift) & np.uint64(0xFFFF))) / (1 << 16)
        assert filled == pytest.approx(1 - 1 / np.e, abs=0.01)


PIECES = [
    *"<>&#;%/=\"'!-+:@? \0\n\ud83dacx1é中ำ\u0301\u0323\u0307\u1112\u1161\u11ab\ufdfa㌖𝅘𝅥𝅮",
    *["<!--", "-->", "<script>", "</script", "<title>", "</title>", "<svg>", "<b>", "<p ", "://"],
    *["<meta name=description content=", "&nGt;", "&#x", "&amp", "%E4", "%B8", "%F4", "word" * 9],
]


def test_junk_gives_the_same_tokens_alone_and_in_a_batch():
    """With NUMBA_BOUNDSCHECK=1 and a large FUZZ_ROUNDS, this is the fuzzer."""
    chance = random.Random(3)

    def junk():
        pieces = chance.sample(PIECES, chance.choice([1, 2, 6, len(PIECES)]))
        return "".join(chance.choices(pieces, k=chance.choice([0, 1, 3, 10, 60, 700])))

    for _ in range(int(os.environ.get("FUZZ_ROUNDS", "1000"))):
        first, page, last = (Page("", junk(), junk(), junk(), junk()) for _ in range(3))
        alone = tokens_of(page)
        packed = pack([first, page, last])
        tokens = new_tokens(packed)
        tokenise(packed, 0, tokens)
        assert tokens.word[: tokenise(packed, 1, tokens)].tolist() == alone[0]
        assert len(words(page)) == len(alone[0])


@pytest.mark.parametrize("piece", ["\ufdfa", "㌖", "a ", "中", "\u0301\u0323", "&nGt;", "½"])
def test_the_densest_pages_fit(piece):
    text = "x" + piece * (TEXT_BYTES // len(piece.encode()) + 9)
    _, _, field = tokens_of(Page("", text, text, f"<title>{text}</title>{text}", "/" + text))
    assert set(field) == {TITLE, TEXT, URL}


def test_text_past_the_limit_is_not_read_and_markup_does_not_count():
    filler = " " * (TEXT_BYTES - 4)
    assert words(Page(title=filler + "last cut", text=filler + "né中")) == ["last", "né"]
    assert words(Page(html=f"<script>{filler * 3}</script>{filler}last cut")) == ["last"]


def test_decomposed_text_has_the_same_hashes_and_stems():
    text = "Écoles tiếng Việt йогурт がっこう 한국어"
    assert tokens_of(Page(text=text)) == tokens_of(Page(text=unicodedata.normalize("NFD", text)))


@pytest.mark.parametrize("pages", [1, 15, 16, 65_536])
@pytest.mark.parametrize("size", [31, 32, 256, 65_536])
def test_batches_and_fields_of_every_size_class(pages, size):
    last = Page(title="end".rjust(size), url="x")
    packed = pack([Page()] * (pages - 1) + [last])
    assert tokenise(packed, pages - 1, new_tokens(packed)) == 2


def test_an_empty_batch():
    assert len(pack([]).bounds) == 0


@pytest.mark.parametrize("value", [7, 1.5, True, b"x", ["x"], {"a": 1}, object(), 1 << 70])
def test_a_field_of_the_wrong_type_is_named(value):
    with pytest.raises(InputError, match='page "p2": html is of type'):
        pack([Page("p1", text="\ud83d"), Page("p2", html=value)])


def test_something_that_is_not_a_page_is_refused():
    with pytest.raises(InputError, match=r"pass taxostream\.Page"):
        pack(["just text"])


def test_nothing_compiles_twice():
    for pages in ([Page()], [Page(text="\ud83d")], [Page(html="é" * 70_000)] * 20):
        tokens_of(*pages)
    assert len(tokenise.signatures) == 1
