"""What `demo` tells. It chooses the pages and labels; all else is what the services did."""

import textwrap
from collections.abc import Callable, Iterator
from itertools import count

from taxostream import Page, Result
from taxostream.errors import TaxostreamError
from taxostream.reports.loop_words import incident_in_words
from taxostream_services.cli.summaries import held_out_score, trained_on
from taxostream_services.operations.runs import decisions, request_run
from taxostream_services.sample import HURRICANE, sample_pages
from taxostream_services.sample.installation import Installation

Say = Callable[..., None]

_ROUND_PAGES = 600
_MOST_ROUNDS = 12


def tell(system: Installation, say: Say) -> dict[str, object]:
    """Run the story, saying it as it happens, and return its figures."""

    def paragraph(text: str) -> None:
        say(*textwrap.wrap(text, 96, initial_indent="   ", subsequent_indent="   "))

    def example(page: Page, result: Result) -> None:
        words = dict.fromkeys(word for step in result.route or () for word in step.words[:2])
        wrong = (
            "" if result.path == page.label else f"; wrong, it is {' > '.join(page.label or ())}"
        )
        paragraph(f'"{page.text}"')
        say(f"   → {' > '.join(result.path)}, {result.confidence:.0%} ({', '.join(words)}){wrong}")

    first, storm = system.first, _storm()
    say("1. Training, on a model-written sample of made-up news.")
    say(f"   {trained_on(first)}", f"   {held_out_score(first.manifest.scores)}", "")

    say("2. Healthy. Pages stream through the classifier, and their labels come back as audits.")
    pages = sample_pages(_ROUND_PAGES, 2)
    results = system.classify(pages)
    for page, result in list(zip(pages, results, strict=True))[:3]:
        example(page, result)
    summary, recalls = system.audit(pages), {"healthy": _recall(pages, results)}
    paragraph(f"{_tally(pages, results)} The monitor says: {summary.state}.")

    say("", "3. Drift. After a storm, Hurricane pages are about who pays for the damage.")
    pages = next(storm)
    results = system.classify(pages)
    recalls["drifted"] = _recall(pages, results)
    missed = [(p, r) for p, r in _hurricanes(pages, results) if r.path != p.label]
    for page, result in missed[:1]:
        example(page, result)
    paragraph(f"{_tally(pages, results)} No log shows an error.")

    while not (opened := [i for i in system.audit(pages).incidents if i.state == "opened"]):
        system.classify(pages := next(storm))
    say("", "4. Incident. The monitor names the categories.")
    for incident in opened:
        paragraph(f"{incident.id}: {incident_in_words(incident, incident.categories)}.")

    say("", "5. Repair. The adjuster trains a candidate, and the gate judges it on unseen audits.")
    made = 0
    while True:
        decision = system.wait(lambda told=made: decisions(system.registry)[told:])[0]  # type: ignore[misc]
        paragraph(f"The candidate is {decision.outcome}: {decision.reason}.")
        made += 1
        if decision.outcome == "published":
            break
        system.classify(pages := next(storm))
        system.audit(pages)
        request_run(system.registry)

    probe = (missed[0][0] if missed else pages[0]).text
    probes = ([Page(f"probe-{number}", text=probe)] for number in count())
    system.wait(lambda: system.classify(next(probes))[0].model != first.version)
    say("", "6. Swap. The classifier takes the new version without stopping.")
    say(f"   {first.version} → {decision.version}")
    results = system.classify(pages := next(storm))
    for page, result in _hurricanes(pages, results)[:1]:
        example(page, result)
    recalls["repaired"] = _recall(pages, results)
    paragraph(_tally(pages, results))

    while (summary := system.audit(pages)).state == "drifting":
        system.classify(pages := next(storm))
    say("", "7. Recovered. New audits close the incidents.")
    for incident in summary.incidents:
        paragraph(f"{incident.id}: {incident_in_words(incident, incident.categories)}.")
    return {
        "hurricane_recall": recalls,
        "incidents": summary.incidents,
        "decisions": decisions(system.registry),
        "version": system.registry.state().serving,
    }


def _storm() -> Iterator[list[Page]]:
    for number in range(_MOST_ROUNDS):
        yield sample_pages(_ROUND_PAGES, number, after_storm=True)
    raise TaxostreamError("the demo's pages ran out before the loop had closed")


def _hurricanes(pages: list[Page], results: list[Result]) -> list[tuple[Page, Result]]:
    return [(p, r) for p, r in zip(pages, results, strict=True) if p.label == list(HURRICANE)]


def _recall(pages: list[Page], results: list[Result]) -> float:
    found = _hurricanes(pages, results)
    return sum(result.path == page.label for page, result in found) / len(found)


def _tally(pages: list[Page], results: list[Result]) -> str:
    right = sum(result.path == page.label for page, result in zip(pages, results, strict=True))
    return (
        f"{right:,} of {len(pages):,} new pages were right, and {_recall(pages, results):.0%} of "
        "those about Hurricane."
    )
