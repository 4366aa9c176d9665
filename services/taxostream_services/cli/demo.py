"""`taxostream demo`."""

import textwrap
import time
from pathlib import Path
from typing import TYPE_CHECKING

from taxostream.errors import TaxostreamError
from taxostream.progress import Progress
from taxostream_services.cli.options import AsJson
from taxostream_services.cli.progress import showing_progress
from taxostream_services.cli.summaries import held_out_score, trained_on
from taxostream_services.cli.terminal import note, say, table, write_json

if TYPE_CHECKING:
    from taxostream import Page, Result
    from taxostream_services.runtime.service import Service

_SEED_PAGES = 600
_STREAMED_PAGES = 2_000
_SHOWN_PAGES = 8
_PATIENCE_SECONDS = 120


def demo(as_json: AsJson = False) -> None:
    """Train on a built-in sample and classify a stream. It needs no setup and leaves nothing."""
    import tempfile

    from taxostream import Taxonomy
    from taxostream_services.runtime.compiling import announce_compiling
    from taxostream_services.runtime.service import Service
    from taxostream_services.sample import sample_pages
    from taxostream_services.sample.phrases import CATEGORIES
    from taxostream_services.seeding import initialise
    from taxostream_services.settings import Settings

    announce_compiling(note)
    seed, stream = sample_pages(_SEED_PAGES, 1), sample_pages(_STREAMED_PAGES, 2)
    with (
        tempfile.TemporaryDirectory(prefix="taxostream-demo-") as home,
        showing_progress() as progress,
    ):
        settings = Settings(home=Path(home), explain=True)
        with settings.open_bus() as bus, settings.open_registry() as registry:
            taxonomy = Taxonomy.from_labels(CATEGORIES)
            model = initialise(bus, registry, seed, taxonomy, progress=progress).model
        results = _stream(Service("classifier", settings), stream, progress)
    assert model
    right = sum(result.path == page.label for page, result in zip(stream, results, strict=True))
    if as_json:
        write_json({"version": model.version, "pages": len(results), "right": right})
        return

    say("1. Training, on a model-written sample of made-up news.")
    say(f"   {trained_on(model)}", f"   {held_out_score(model.manifest.scores)}", "")
    say(f"2. Streaming {len(stream):,} new pages through the bus and the classifier service.")
    for page, result in list(zip(stream, results, strict=True))[:_SHOWN_PAGES]:
        words = dict.fromkeys(word for step in result.route or () for word in step.words[:2])
        wrong = (
            "" if result.path == page.label else f"; wrong, it is {' > '.join(page.label or ())}"
        )
        say("", *textwrap.wrap(page.text or "", 80, initial_indent="   ", subsequent_indent="   "))
        say(f"   → {' > '.join(result.path)}, {result.confidence:.0%} ({', '.join(words)}){wrong}")
    say(
        "",
        f"   {right:,} of {len(stream):,} results were right.",
        "",
        "3. Now with your own pages:",
    )
    table(
        [
            ("   taxostream train pages.csv --out pages.model", "# columns: text, label"),
            ("   taxostream classify pages.model new.csv", ""),
        ]
    )


def _stream(service: "Service", pages: "list[Page]", progress: Progress) -> "list[Result]":
    """Each page's result, from a classifier that runs for as long as that takes."""
    from concurrent.futures import ThreadPoolExecutor

    from taxostream import Page, Result, codec
    from taxostream.bus import Message
    from taxostream_services.classifier import run_classifier

    results: dict[str | int, Result] = {}
    deadline = time.monotonic() + _PATIENCE_SECONDS
    with service, ThreadPoolExecutor(1) as pool:
        classifier = pool.submit(run_classifier, service)
        try:
            service.bus.send(
                "pages", [Message(codec.encode(Page(p.id, text=p.text))) for p in pages]
            )
            with service.bus.read("results") as reader:
                while len(results) < len(pages):
                    progress("Classifying", len(results), len(pages))
                    for record in reader.poll(0.1):
                        result = codec.decode(record.value, Result)
                        results[result.id] = result
                    if classifier.done() or time.monotonic() > deadline:
                        cause = classifier.exception() if classifier.done() else "it timed out"
                        raise TaxostreamError(f"the demo's classifier gave no results: {cause}")
        finally:
            service.stop.request()
    return [results[page.id] for page in pages]
