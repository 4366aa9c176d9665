"""Messages that must stop no partition. Each is a labelled page, but for one thing."""

from taxostream import limits

LARGE = limits.EVENT_BYTES - 200


def page(**fields):
    """A labelled page from fields that are JSON already."""
    usual = {"id": b'"p"', "text": b'"a birdie"', "label": b'"Sports/Golf"'}
    pairs = (b'"%s":%s' % (name.encode(), value) for name, value in (usual | fields).items())
    return b"{%s}" % b",".join(pairs)


def repeated(unit, size):
    return b'"%s"' % (unit * (size // len(unit)))


# What can be made in any size, up to that of an event.
FORGIVEN = {
    "plain words": lambda size: page(text=repeated(b"the open golf ", size)),
    "unclosed tags": lambda size: page(html=repeated(b"<font>a ", size)),
    "tags without an end": lambda size: page(html=repeated(b"<a ", size)),
    "comments without an end": lambda size: page(html=repeated(b"<!--", size)),
    "scripts without an end": lambda size: page(html=repeated(b"<script><", size)),
    "one numeric entity": lambda size: page(html=b'"&#%s;"' % (b"9" * size)),
    "ampersands": lambda size: page(html=repeated(b"&a", size)),
    "one word": lambda size: page(text=repeated(b"a", size)),
    "combining accents": lambda size: page(text=repeated("\u0301\u0323".encode(), size)),
    "ligatures": lambda size: page(text=repeated("ﷺ".encode(), size)),
    "control characters": lambda size: page(text=repeated(rb"\u0000\u001b", size)),
    "percent signs in a URL": lambda size: page(url=repeated(b"%25/", size)),
    "half an emoji at the end": lambda size: page(text=b'"%s\\ud83d"' % (b"a " * (size // 2))),
    "an unknown list": lambda size: page(other=b"[%s0]" % (b"0," * (size // 2))),
}
REFUSED = {
    "invalid UTF-8": lambda size: page(text=b'"%s\xff"' % (b"a" * size)),
    "a cut message": lambda size: page(text=repeated(b"a ", size))[:-40],
    "deep JSON": lambda size: page(other=b"[" * size),
    "a list for text": lambda size: page(text=b"[%s0]" % (b"0," * (size // 2))),
    "a number of many digits": lambda size: page(id=b"9" * size),
    "spaces": lambda size: b" " * size,
}
# Whether these are used depends on their size, or on the topic.
EITHER = {
    "halves of emoji": lambda size: page(text=repeated(rb"\ud83d", size)),
    "backslashes": lambda size: page(text=b'"%s\\ud83d"' % (b"\\\\" * (size // 2))),
    "a huge id": lambda size: page(id=repeated(b"i", size)),
    "a huge label": lambda size: page(label=repeated(b"Golf/", size)),
    "a label of many names": lambda size: page(label=b'[%s"a"]' % (b'"ab",' * (size // 5))),
    "a label of many numbers": lambda size: page(label=b"[%s0]" % (b"0," * (size // 2))),
    "a huge source": lambda size: page(source=repeated(b"s", size)),
    "no id": lambda size: page(id=b"null", text=repeated("é ".encode(), size)),
    "accents and no id": lambda size: page(
        id=b"null", text=repeated("\u0301\u0323".encode(), size)
    ),
    "ligatures and no id": lambda size: page(id=b"null", text=repeated("ﷺ".encode(), size)),
    "accents for a label": lambda size: page(label=repeated("\u0301\u0323".encode(), size // 421)),
    "a misspelt label": lambda size: page(label=repeated("é/".encode(), size // 840)),
}

VALUES = [
    *(b"null", b"true", b"0", b"-1", b"1.5", b"1e999", b"9" * 30, b"9" * 400, b'""', b"[]", b"{}"),
    *(b"[null]", b"[[1]]", b'["\\ud83d"]', b'"\\udc00"', b'"\\u0000\\u001b[2J\\n"', b'"\xc3"'),
]
FIELDS = ("id", "title", "text", "html", "url", "ts", "label", "source", "kind", "event")


def small():
    """Every odd value in every field, and alone."""
    yield from (b"", b"\0", b"\xef\xbb\xbf", *VALUES)
    for number, (name, value) in enumerate((n, v) for n in FIELDS for v in VALUES):
        yield page(**{"id": b'"odd-%d"' % number, name: value})


def tagged():
    """The same for the events that only `feedback` has."""
    category = b'{"taxostream":"taxonomy","taxonomy":{"categories":[{"id":"a","name":"a",'
    category += b'"%s":%s}]}}'
    for value in VALUES:
        yield b'{"taxostream":%s}' % value
        yield b'{"taxostream":"taxonomy","taxonomy":%s}' % value
        yield b'{"taxostream":"taxonomy","taxonomy":{"categories":%s}}' % value
        yield from (category % (name, value) for name in (b"id", b"name", b"parent", b"merged"))
        for name in (b"id", b"source", b"since", b"offset"):
            yield b'{"taxostream":"retraction","source":"nobody","%s":%s}' % (name, value)
        for name in (b"version", b"to", b"since"):
            yield b'{"taxostream":"rollback","version":"","to":"","since":0,"%s":%s}' % (
                name,
                value,
            )
