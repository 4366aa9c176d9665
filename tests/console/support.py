"""An installation with a console of its own on loopback, and a plain client for it."""

import json
from contextlib import closing, contextmanager
from http.client import HTTPConnection
from typing import NamedTuple
from urllib.parse import urlencode, urlsplit

from bus.support import until
from cli.user import User
from msgspec.structs import replace

from taxostream import Page, Taxonomy
from taxostream.feedback.events import Review
from taxostream.progress import silent
from taxostream_services.operations.topics import read_to_end, send_events
from taxostream_services.sample import sample_pages
from taxostream_services.seeding import initialise

MARKUP = '<img src=x onerror="window.hacked=1"><b>bold &amp;'
"""Also the name of a category: the sample's Hurricane."""

PAGES = ("/", "/taxonomy", "/taxonomy?q=a", "/incidents", "/versions", "/try", "/label")


def renamed(pages):
    return [
        replace(page, label=[MARKUP if name == "Hurricane" else name for name in page.label])
        for page in pages
    ]


class Answer(NamedTuple):
    status: int
    text: str
    headers: object

    @property
    def json(self):
        return json.loads(self.text)


class Site:
    def __init__(self, user, bus, registry):
        self.user, self.bus, self.registry = user, bus, registry

    def initialise(self):
        seed = renamed(sample_pages(800, 1))
        taxonomy = Taxonomy.from_labels(page.label for page in seed)
        self.model = initialise(self.bus, self.registry, seed, taxonomy, progress=silent).model

    def start(self, *, ready=True):
        self.console = self.user.service("run", "console")
        self.url = self.console.logged("console on")["url"].rstrip("/")
        if ready:
            until(self.console.ready, 180)
        return self

    def connect(self):
        return closing(HTTPConnection(urlsplit(self.url).netloc, timeout=120))

    def ask(self, path, body=None, **headers):
        with self.connect() as connection:
            named = {name.replace("_", "-"): value for name, value in headers.items()}
            connection.request("GET" if body is None else "POST", path, body, named)
            answer = connection.getresponse()
            return Answer(answer.status, answer.read().decode(), answer.headers)

    def post(self, path, value, **headers):
        return self.ask(path, json.dumps(value).encode(), **headers)

    def submit(self, path, fields, **headers):
        return self.ask(path, urlencode(fields), **headers)

    def review(self, *picks):
        """Put pages on `review`."""
        for id, picked, content in picks:
            (result,) = self.model.classify([Page(id, **content)])
            send_events(self.bus, "review", [Review(id, **content, result=result, picked=picked)])

    def waiting(self, count):
        until(lambda: f'<dt>To label</dt><dd class="value">{count}<' in self.ask("/").text)

    def end(self):
        return self.bus.end_offsets("feedback")[0]

    def feedback(self, start):
        return [json.loads(r.value) for rs in read_to_end(self.bus, "feedback", start) for r in rs]


@contextmanager
def new_site(folder, **settings):
    user = User(folder, console_port=0, metrics_port=0, **settings)
    with user.open().open_bus() as bus, user.open().open_registry() as registry, user:
        yield Site(user, bus, registry)
