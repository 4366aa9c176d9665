"""Users' text on a terminal."""

import re

# Control characters, line separators, overrides of the writing direction, and halves of emoji.
_UNSAFE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: str) -> str:
    """`text` on one line, with whatever a terminal would obey spelt out as JSON spells it."""
    return _UNSAFE.sub(lambda found: f"\\u{ord(found[0]):04x}", text)
