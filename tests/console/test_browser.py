"""The console in headless Chromium, beside a real monitor."""

import time

from bus.support import until
from console.support import MARKUP, renamed
from msgspec.structs import replace
from playwright.sync_api import expect

import taxostream
from taxostream.adjusting.decision import Comparison, Decision
from taxostream.feedback.events import Feedback
from taxostream.taxonomy.routing import Move
from taxostream_services.operations.runs import record_decision
from taxostream_services.operations.topics import send_events
from taxostream_services.sample import sample_pages
from taxostream_services.versions import store_model

expect.set_options(timeout=30_000)


def press(tab, key):
    with tab.expect_navigation():
        tab.keyboard.press(key)


def stays_text(tab):
    expect(tab.locator("main")).to_contain_text(MARKUP)
    assert tab.locator("main img, main script").count() == 0
    assert tab.evaluate("window.hacked") is None


def test_labelling_by_keyboard(site, tab):
    golf = next(page.text for page in sample_pages(100, 5) if page.label[-1] == "Golf")
    html = f"<title>Caf&eacute;</title><script>hidden()</script><p>{golf}<img src='/x'>"
    site.review(
        ("hard", "uncertain", {"title": MARKUP, "text": "wind", "url": "javascript:alert(1)"}),
        ("skipped", "random", {"text": "nothing much"}),
        (7, "random", {"html": html}),
    )
    site.waiting(3)
    start = site.end()
    tab.goto("/label")
    tab.fill("#name", "Zoë")
    press(tab, "Enter")
    expect(tab.locator("article h2")).to_have_text("Café")
    expect(tab.locator("article .body")).to_have_text(golf)
    tab.keyboard.press("Enter")  # nothing is chosen, so nothing may be sent
    press(tab, "1")
    expect(tab.locator("#page-id")).to_have_text("skipped")
    press(tab, "ArrowRight")
    stays_text(tab)
    assert tab.locator("article a").count() == 0
    tab.keyboard.type("weath BOLD")
    expect(tab.locator("#matches button")).to_have_count(1)
    expect(tab.locator("#matches")).to_contain_text(MARKUP)
    stays_text(tab)
    press(tab, "Enter")
    expect(tab.locator("main")).to_contain_text("Nothing is waiting for you")
    press(tab, "ArrowLeft")
    expect(tab.locator("#page-id")).to_have_text("hard")
    tab.keyboard.type("politi")
    press(tab, "Enter")  # at once, before the matches have come

    first, second, undo, third = site.feedback(start)
    assert (first["id"], first["label"], first["html"]) == (7, "Sports/Golf", html)
    assert (first.get("kind", "audit"), first["source"]) == ("audit", "console:Zoë")
    assert (second["id"], second["label"]) == ("hard", f"Weather/{MARKUP}")
    assert (undo["taxostream"], undo["id"], undo["offset"]) == ("retraction", "hard", start + 1)
    assert (third["label"], third["kind"]) == ("News/Politics", "correction")


def test_from_an_incident_to_its_examples(site, tab):
    site.user.service("run", "monitor")
    pages = renamed(sample_pages(200, 2) + sample_pages(600, 3, after_storm=True))
    title = "<script>alert(1)</script>"
    labels = [Feedback.of(replace(page, title=title), source=MARKUP) for page in pages]
    send_events(site.bus, "feedback", labels)
    until(lambda: 'class="incident"' in site.ask("/").text, 120)

    tab.goto("/")
    stays_text(tab)
    tab.get_by_role("link", name=f"Recall fell for {MARKUP}").click()
    expect(tab.locator("h1")).to_contain_text(MARKUP)
    stays_text(tab)
    shown = tab.locator("article > p").all_inner_texts()
    assert len(shown) >= 3
    assert tab.locator("article h3").all_inner_texts() == [title] * len(shown)
    assert set(shown) <= {page.text for page in pages if page.label[-1] == MARKUP}
    tab.get_by_text("Close this incident").click()
    tab.get_by_role("button", name="Close it").click()
    expect(tab.locator("h1")).to_contain_text("closed by an operator")

    tab.locator("a.category").first.click()
    expect(tab.locator("table", has_text="Ambiguity").last).to_contain_text("Politics")
    stays_text(tab)
    tab.goto("/taxonomy")
    expect(tab.get_by_role("searchbox")).to_be_focused()  # Autofocus may come after the load.
    tab.keyboard.type("onerror")
    press(tab, "Enter")
    expect(tab.locator("tbody tr")).to_have_count(1)
    stays_text(tab)


def test_publishing_a_held_candidate_rolling_back_and_resuming(site, tab):
    first = site.model.version
    candidate = taxostream.train(renamed(sample_pages(400, 4)), site.model.taxonomy)
    moves = [Move("move", MARKUP, "Weather", "News", 0.01, "its pages read alike")]
    candidate = taxostream.Model(
        candidate._parts._replace(manifest=replace(candidate.manifest, moves=moves))
    )
    store_model(site.registry, candidate, "adjuster")
    held = Decision(
        at=time.time(), trigger="request", outcome="held", reason="it regresses", parent=first,
        version=candidate.version, through=0, gate=[Comparison([], 200, 150, 170, 24, 4, 0.002)],
        categories=["News/Politics"], sources={MARKUP: 12},
    )  # fmt: skip
    record_decision(site.registry, held)

    tab.goto("/")
    tab.get_by_role("link", name=candidate.version).click()
    expect(tab.locator("tbody").first).to_contain_text("75.0%85.0%")
    expect(tab.locator("tbody").last).to_contain_text(f"move{MARKUP}WeatherNews+0.0100")
    stays_text(tab)
    tab.get_by_text("Publish this version").click()
    tab.get_by_role("button", name="Publish").click()
    expect(tab.locator("h1")).to_contain_text("serving")
    assert site.registry.state().serving == candidate.version

    tab.get_by_text("Roll back…").click()
    tab.get_by_role("button", name="Roll back now").click()
    expect(tab.locator("h1")).to_contain_text(first)
    assert (site.registry.state().serving, site.registry.state().paused) == (first, True)
    with tab.expect_navigation():
        tab.get_by_role("button", name="Resume publishing").click()
    assert not site.registry.state().paused


def test_trying_a_page(site, tab):
    text = next(page.text for page in sample_pages(100, 5) if page.label[-1] == "Golf")
    pasted = f"</textarea>{MARKUP}<p>{text}</p>"
    tab.goto("/try")
    tab.fill("textarea", pasted)
    tab.get_by_role("button", name="Classify").click()
    expect(tab.locator(".large")).to_have_text("Sports › Golf")
    expect(tab.locator("textarea")).to_have_value(pasted)
    words = tab.locator(".word").all_inner_texts()
    assert words and all(word in text.lower() for word in words)
    stays_text(tab)
