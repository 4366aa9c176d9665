"""Several labellers, restarts and outages."""

import re
from concurrent.futures import ThreadPoolExecutor

import pytest
from bus.support import new_prefix, until
from console.support import PAGES, new_site


class Labeller:
    def __init__(self, site, name):
        self.site, self.cookie = site, f"taxostream_labeller={name}"

    def look(self):
        """The id of the page on offer."""
        html = self.site.ask("/label", cookie=self.cookie).text
        self.forms = dict(re.findall(r'action="(\S+)">\s*<input[^>]*"offset" value="(\d+)', html))
        shown = re.search(r'id="page-id">(.*?)<', html)
        return shown and shown[1]

    def act(self, path, **fields):
        fields["offset"] = self.forms[path]
        return self.site.submit(path, fields, cookie=self.cookie).status


@pytest.mark.parametrize("side", ["embedded", "kafka"])
def test_no_page_is_labelled_twice(side, request, tmp_path):
    settings = {}
    if side == "kafka":
        bus, registry = map(request.getfixturevalue, ("kafka_url", "redis_url"))
        settings = {"bus": bus, "registry": registry, "prefix": new_prefix()}
    with new_site(tmp_path, **settings) as site:
        site.initialise()
        site.review(*((id, "random", {"text": "a putt"}) for id in ("a", "b", "c", "sample-1-1")))
        site.start().waiting(3)  # the last has a seed label
        start, ann, bob = site.end(), Labeller(site, "ann"), Labeller(site, "bob")
        assert [ann.look(), bob.look(), ann.look()] == ["c", "b", "c"]
        assert ann.act("/label", typed="Nothing") == 400
        with ThreadPoolExecutor() as pool:
            statuses = pool.map(lambda _: ann.act("/label", category="Sports/Golf"), range(3))
        assert sorted(statuses) == [303, 409, 409]
        assert site.post("/v1/feedback", {"id": "b", "label": "Sports/Golf"}).status == 200
        assert bob.act("/label", category="News/Politics") == 409
        assert [event["id"] for event in site.feedback(start)] == ["c", "b"]

        site.console.process.kill()
        site.start().waiting(1)
        assert [bob.look(), ann.look()] == ["a", None]
        assert "/label/undo" not in bob.forms
        assert [ann.act("/label/undo"), ann.act("/label/undo")] == [303, 409]
        assert ann.look() == "c"
        assert ann.act("/label", category="Sports/Golf") == 303  # the same label counts again
        assert ann.look() is None
        assert bob.act("/label/skip") == 303
        assert [bob.look(), ann.look()] == [None, "a"]


def test_pages_outlast_a_registry_that_cannot_be_read(site):
    version = site.model.version
    assert version in site.ask("/versions").text
    (state,) = (site.user.folder / ".taxostream" / "registry").rglob("state*")
    good = state.read_bytes()
    state.write_bytes(b"damaged")
    until(lambda: not site.console.ready())
    for path in (*PAGES, f"/version?id={version}"):
        answer = site.ask(path)
        assert answer.status == 200 and "The registry is not ready" in answer.text
    assert site.submit("/version/rollback", {}).status == 503
    assert site.post("/v1/classify", {"text": "putt"}).json["model"] == version
    state.write_bytes(good)
    until(site.console.ready)
