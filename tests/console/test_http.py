"""The API, and what the guard refuses."""

import re
import signal

import msgspec
import pytest
from bus.support import until
from console.support import PAGES, new_site

from taxostream import Page, limits
from taxostream_services.sample import sample_pages

GOLF = {"id": "g", "text": "The birdie putt", "label": ["Sports", "Golf"]}
TOKEN = "a-token-for-this-test-only"


def test_results_are_the_librarys(site):
    pages = [*sample_pages(300, 9), Page(1, html="<p>zzzz"), Page("empty")]
    given = msgspec.to_builtins(pages)
    expected = site.model.classify(pages, min_confidence=0.9, top=3, explain=True)
    answer = site.post("/v1/classify?min_confidence=0.9&top=3&explain=true", given)
    assert answer.json == msgspec.to_builtins(expected)
    # As `curl -d` sends it.
    one = site.post("/v1/classify", given[0], content_type="application/x-www-form-urlencoded")
    assert one.json == msgspec.to_builtins(site.model.classify(pages[:1])[0])
    assert site.post("/v1/classify", []).json == []


def test_a_bad_page_in_a_batch_keeps_its_place(site):
    results = site.post("/v1/classify", [{"id": "a", "text": 5}, 3, {"text": "putt \ud83d"}]).json
    assert [(r["id"], r["status"]) for r in results] == [
        ("a", "error"),
        ("", "error"),
        ("", "labeled"),
    ]


@pytest.mark.parametrize(
    ("path", "body", "status", "reason"),
    [
        ("/v1/classify", b"", 400, "empty"),
        ("/v1/classify", b"hello", 400, "not valid JSON"),
        ("/v1/classify", b'{"pages": []}', 400, "a JSON list of pages"),
        ("/v1/classify", b"[" * 100_000, 400, "nested too deeply"),
        ("/v1/classify", b"[" + b"{}," * limits.BATCH_PAGES + b"{}]", 413, "at most 2,000"),
        ("/v1/classify?min_confidence=nan", b'{"text": "a"}', 400, "min_confidence"),
        ("/v1/classify?min-confidence=0.9", b'{"text": "a"}', 400, "use min_confidence"),
        ("/v1/feedback?kind=correction", msgspec.json.encode(GOLF), 400, 'no parameter "kind"'),
        ("/v1/classify", None, 405, "does not take GET"),
        ("/v1/feedback", b'{"text": "a"}', 400, 'no "label"'),
        (
            "/v1/feedback",
            b'{"text": "a", "label": "Sport/Golf"}',
            400,
            'did you mean "Sports/Golf"',
        ),
        ("/v1/feedback", b'{"id": "no", "label": "Sports/Golf"}', 400, "not on review"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_mistakes_are_explained(site, path, body, status, reason):
    answer = site.ask(path, body)
    assert answer.status == status
    assert reason in answer.json["error"]


def test_feedback_is_sent_whole_or_not_at_all(site):
    start = site.end()
    refused = site.post("/v1/feedback", [GOLF, GOLF | {"label": "Nothing"}])
    assert refused.json["error"].startswith("label 2: ")
    assert site.end() == start
    site.review(("asked", "uncertain", {"text": "a vote"}))
    sent = site.post("/v1/feedback", [GOLF, {"id": "asked", "label": "News/Politics"}])
    assert sent.json == [
        {"id": "g", "category": "Sports/Golf", "kind": "audit"},
        {"id": "asked", "category": "News/Politics", "kind": "correction"},
    ]
    filled = {"id": "asked", "text": "a vote", "label": "News/Politics", "kind": "correction"}
    assert site.feedback(start) == [GOLF, filled]


@pytest.mark.parametrize("path", ["/v1/classify", "/v1/feedback", "/try"])
@pytest.mark.parametrize("chunked", [False, True])
def test_a_large_body_is_refused_before_it_ends(site, path, chunked):
    size = limits.EVENT_BYTES + 1
    with site.connect() as connection:
        connection.putrequest("POST", path)
        if chunked:
            connection.putheader("Transfer-Encoding", "chunked")
            connection.endheaders(b"%x\r\n" % size + b" " * size + b"\r\n")
        else:
            connection.putheader("Content-Length", size)
            connection.endheaders()
        assert connection.getresponse().status == 413


def test_the_openapi_document_describes_what_happens(site):
    answer = site.ask("/openapi.json")
    paths, schemas = answer.json["paths"], answer.json["components"]["schemas"]
    assert set(re.findall(r'"#/components/schemas/(\w+)"', answer.text)) == set(schemas)
    assert set(paths) == {"/v1/classify", "/v1/feedback"}
    for path, name in (("/v1/classify", "Result"), ("/v1/feedback", "Receipt")):
        example = paths[path]["post"]["requestBody"]["content"]["application/json"]["example"]
        fields = set(site.post(path, example).json)
        assert set(schemas[name]["required"]) <= fields <= set(schemas[name]["properties"])
    assert site.ask("/docs").status == site.ask("/redoc").status == 404


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"origin": "http://other.example"}, 403),
        ({"origin": "null"}, 403),
        ({"origin": "http://127.0.0.1:1"}, 403),
        ({"sec_fetch_site": "same-site"}, 403),
        ({"host": "other.example", "origin": "http://other.example"}, 421),
        ({"host": "localhost.other.example", "sec_fetch_site": "same-origin"}, 421),
    ],
)
def test_other_sites_change_nothing(site, headers, status):
    start, state = site.end(), site.registry.state()
    form = {"id": state.serving, "revision": state.revision}
    assert site.post("/v1/feedback", GOLF, **headers).status == status
    assert site.submit("/version/publish", form, **headers).status == status
    assert (site.end(), site.registry.state()) == (start, state)
    assert site.submit("/version/publish", form, origin=site.url).status == 303
    assert site.submit("/version/publish", form, origin=site.url).status == 409  # a stale page


def test_a_forged_host_reads_nothing_and_every_answer_has_the_policy(site):
    assert site.ask("/", host="other.example").status == 421
    for path in (*PAGES, "/nowhere", "/label/", "/category?id=no", "/taxonomy?start=-1"):
        answer = site.ask(path, host="localhost:9")
        assert answer.status in ((200,) if path in PAGES else (400, 404))
        policy = answer.headers["content-security-policy"]
        assert policy.startswith("default-src 'none'") and "unsafe" not in policy
    metrics = site.console.get("/metrics")[1]
    assert 'code="200",route="/label"' in metrics and "nowhere" not in metrics


def test_another_address_needs_a_token(tmp_path):
    with new_site(tmp_path) as site:
        refusal = site.user.run("run", "console", "--console-host", "0.0.0.0", code=2)
    assert "TAXOSTREAM_CONSOLE_TOKEN" in refusal.stderr


def test_a_token_guards_an_installation_that_starts_empty(tmp_path):
    with new_site(tmp_path, console_token=TOKEN, log_level="debug") as site:
        site.start(ready=False)
        forged = {"cookie": "taxostream_session=99999999999.00"}
        for headers in ({}, {"authorization": f"Bearer {TOKEN}x"}, forged):
            for path in (*PAGES, "/label/search?q=a", "/openapi.json"):
                assert site.ask(path, **headers).status == 401
            assert site.post("/v1/feedback", GOLF, **headers).status == 401
        assert site.submit("/login", {"token": "wrong"}).status == 401
        cookie = site.submit("/login", {"token": TOKEN}).headers["set-cookie"]
        assert TOKEN not in cookie and "HttpOnly" in cookie
        for path in PAGES:
            answer = site.ask(path, cookie=cookie.partition(";")[0], host="console.example")
            assert answer.status == 200 and "taxostream init" in answer.text

        bearer = {"authorization": f"Bearer {TOKEN}"}
        assert site.post("/v1/classify", GOLF, **bearer).status == 503
        assert site.post("/v1/feedback", GOLF, **bearer).status == 503
        assert [site.console.get(path)[0] for path in ("/healthz", "/readyz")] == [200, 503]
        site.initialise()
        until(site.console.ready)
        assert site.post("/v1/classify", GOLF, **bearer).json["category"] == "Sports/Golf"
        assert "monitor is not running" in site.ask("/", **bearer).text
        site.console.process.send_signal(signal.SIGTERM)
        assert site.console.process.wait(60) == 0
        log = site.console.log.read_text()
        assert TOKEN not in log and "birdie" not in log
