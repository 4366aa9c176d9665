"""Pages to hashed words, the same for training and serving. `docs/text.md` gives the rules."""

from taxostream.text.packing import Packed, pack
from taxostream.text.spelling import words
from taxostream.text.tokeniser import TOKENISER_VERSION, new_tokens, tokenise
from taxostream.text.tokens import TEXT, TITLE, URL, Tokens

__all__ = [
    "TEXT",
    "TITLE",
    "TOKENISER_VERSION",
    "URL",
    "Packed",
    "Tokens",
    "new_tokens",
    "pack",
    "tokenise",
    "words",
]
