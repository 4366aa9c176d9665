"""A URL to plain text: its host and its path."""

from taxostream.compiled import inlined, kernel
from taxostream.text.characters import digit_value
from taxostream.text.wide import Bytes, copy_until, find, get, load8, put

_COLON, _SLASH, _AT, _PERCENT, _QUESTION, _SHARP = b":/@%?#"
_SLASHES = _SLASH << 8 | _SLASH


@inlined
def _host(source: Bytes, at: int, end: int) -> tuple[int, int, int]:
    """Where the host starts and ends, without scheme, user and port, and where the path starts."""
    path = find(source, at, end, (_SLASH, _QUESTION, _SHARP))
    after_scheme = path == at or get(source, path - 1) == _COLON
    if after_scheme and path + 1 < end and load8(source, path) & 0xFFFF == _SLASHES:
        at = path + 2
        path = find(source, at, end, (_SLASH, _QUESTION, _SHARP))
    while find(source, at, path, (_AT,)) < path:
        at = find(source, at, path, (_AT,)) + 1
    port = path
    while port > at and digit_value(get(source, port - 1)) < 10:
        port -= 1
    return at, (port if port > at and get(source, port - 1) == _COLON else path), path


@kernel
def decode_url(source: Bytes, start: int, end: int, plain: Bytes) -> int:
    """Write host and path to `plain`, with percent-escapes decoded, and give their length."""
    host, host_end, path = _host(source, start, end)
    out = 0
    for at, stop in ((host, host_end), (path, end)):
        while at < stop:
            size = copy_until(source, at, stop - at, (_PERCENT, _QUESTION, _SHARP), plain, out)
            at += size
            out += size
            if at == stop or get(source, at) != _PERCENT:
                break
            high, low = digit_value(get(source, at + 1)), digit_value(get(source, at + 2))
            escaped = at + 2 < stop and high < 16 and low < 16
            put(plain, out, high << 4 | low if escaped else _PERCENT)
            at += 3 if escaped else 1
            out += 1
    return out
