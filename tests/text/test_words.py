import random
import re
import string
import sys
import unicodedata

import pytest

from taxostream.events import Page
from taxostream.text import build_tables, words
from taxostream.text.characters import TABLES


def split(text):
    return words(Page(text=text))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("", ""),
        ("The U.S. Open's 3rd round_score!", "the u s open s 3rd round score"),
        ("C, R, C++11, c#, F#. Notepad++ a+b #tag c+", "c r c++ 11 c# f# notepad a b tag c"),
        ("Ｃ＋＋ ＦＵＬＬ１２ ﬁne x² 𝐁𝐨𝐥𝐝 Java™", "c++ full12 fine x2 bold java"),
        ("Straße STRASSE ΟΔΟΣ οδος", "strasse strasse οδοσ οδοσ"),
        ("İstanbul ISPARTA ısparta", "istanbul isparta isparta"),
        ("Café cafe\u0301 Vie\u0302\u0323t Việt", "café café việt việt"),
        ("co\xadoperate می\u200cخواهم one\u200btwo", "cooperate میخواهم one two"),
        ("हिन्दी भाषा كَتَبَ كـتاب", "हिन्दी भाषा كَتَبَ كتاب"),
        ("GPU加速器，2024年", "gpu 加 速 加速 器 速器 2024 年"),
        ("ｶﾞｽ か\u3099", "ガ ス ガス が"),
        ("น้ำดี", "น้ํ า น้ํา ดี าดี"),
        ("한국 \u1112\u1161\u11ab구\u11a8", "한 국 한국 한 국 한국"),
        ("\ufdfa", "صلى الله عليه وسلم"),
        ("a\0b\ud83dc ❤️ \u0301d", "a b c d"),
    ],
)
def test_words(text, expected):
    assert split(text) == expected.split()


def by_the_rules(text):
    """The rules in docs/text.md, for the characters of ALPHABETS."""
    text = "".join(c for c in text if unicodedata.category(c) != "Cf")
    text = unicodedata.normalize("NFKC", unicodedata.normalize("NFKD", text).casefold())
    kinds = "".join(map(kind, text))
    for stray_marks in reversed(list(re.finditer(r"(?<![awum])m+", kinds))):
        start, end = stray_marks.span()
        text, kinds = text[:start] + text[end:], kinds[:start] + kinds[end:]
    found, previous, previous_end = [], "", None
    for match in re.finditer(r"a\+\+|a#|[aw][awm]*|um*", kinds):
        word = text[match.start() : match.end()]
        found.append(word)
        if match[0][0] == "u":
            if previous_end == match.start():
                found.append(previous + word)
            previous, previous_end = word, match.end()
    return found


def kind(character):
    category = unicodedata.category(character)[0]
    if character in string.ascii_lowercase:
        return "a"
    if category == "L" and ("\u0e00" <= character <= "\u0e7f" or character >= "\u1100"):
        return "w" if "\u1e00" <= character <= "\u1fff" else "u"
    return {"L": "w", "N": "w", "M": "m"}.get(category, character if character in "+#" else " ")


ALPHABETS = [
    string.printable + "\0\1\2\x7f",
    "cC+# ＋＃1",
    "eEéÉệßﬁ½\u0301\u0302\u0323\xad -",
    "ΣσςΐЖжЙ،بَّकि्ष ",
    "中文𠀀かがｶﾞー㍿。a1 ",
    "น้ำกุ่ 한구\u1112\u1161\u11ab😀\u200d",
    "abcdefghijklmnopqrstuvwxyzé",
]


@pytest.mark.parametrize("alphabet", [*ALPHABETS, "".join(ALPHABETS)], ids=range(8))
def test_random_text_follows_the_rules(alphabet):
    chance = random.Random(1)
    for _ in range(400):
        text = "".join(chance.choices(alphabet, k=chance.randrange(200)))
        assert split(text) == by_the_rules(text), ascii(text)


@pytest.mark.parametrize("form", ["NFC", "NFD", "NFKC", "NFKD"])
def test_every_character_equals_its_normal_forms(form):
    assigned = (c for c in map(chr, range(0x30000)) if unicodedata.category(c)[0] != "C")
    text = " ".join(f"x{c}y" for c in assigned if c not in "™℠" and unicodedata.decomposition(c))
    assert split(text) == split(unicodedata.normalize(form, text))


def test_every_letter_equals_its_other_case():
    text = " ".join(c for c in map(chr, range(0x20000)) if c.lower() != c.upper() and c.isalpha())
    assert split(text) == split(text.upper()) == split(text.lower())


def test_every_hangul_syllable_equals_its_jamo():
    text = "".join(map(chr, range(0xAC00, 0xD7A4)))
    assert split(unicodedata.normalize("NFD", text)) == split(text)


def test_the_shipped_tables_are_what_the_builder_writes():
    built = memoryview(build_tables.build()).cast("I")

    def meaning(tables, code):
        entry = tables[tables[code >> 7] + code % 128]
        where, detail = entry >> 11, entry >> 3 & 0xFF
        return entry & 0x7FF, list(tables[where : where + detail]) if where else []

    shipped = memoryview(TABLES)
    assigned = [c for c in range(sys.maxunicode) if unicodedata.category(chr(c)) != "Cn"]
    assert [c for c in assigned if meaning(built, c) != meaning(shipped, c)] == []


@pytest.mark.parametrize(
    ("url", "expected"),
    [
        ("https://www.Example.org/golf/the-open.html", "www example org golf the open html"),
        ("http://me:secret@host:8080/a?token=1#b", "host a"),
        ("example.org/a#b", "example org a"),
        ("//example.org?q=/a", "example org"),
        ("http://10.0.0.1", "10 0 0 1"),
        ("x.org/@me/caf%C3%a9%20C%2B%2B/%E4%B8%AD%E6%96%87", "x org me café c++ 中 文 中文"),
        ("x.org/100%/%zz/a%FFb%C1%A1c%ED%A0%80d%E4%B8/%4", "x org 100 zz a b c d 4"),
    ],
)
def test_urls(url, expected):
    assert words(Page(url=url)) == expected.split()
