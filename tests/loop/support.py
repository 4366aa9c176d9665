"""What the loop's tests share."""

import math

from msgspec.structs import replace

import taxostream
from taxostream import codec
from taxostream.adjusting.adjuster import Options
from taxostream.adjusting.schedule import Schedule
from taxostream.bus import Record
from taxostream.feedback.events import Feedback
from taxostream.replay import Loop
from taxostream_services.sample import sample_pages

HURRICANE, POLITICS = "Weather/Hurricane", "News/Politics"
NEVER = Schedule(math.inf, math.inf)
OPTIONS = Options(search_seconds=0, threads=1)
SEED = sample_pages(1200, 1)


def records(events, start=0):
    values = (event if isinstance(event, bytes) else codec.encode(event) for event in events)
    return [Record(value, offset=at, timestamp=at) for at, value in enumerate(values, start)]


def audits(count, seed, *, storm=False, **changes):
    pages = sample_pages(count, seed, after_storm=storm)
    return [replace(Feedback.of(page), **changes) for page in pages]


def only(category, pages):
    return [page for page in pages if "/".join(page.label) == category]


def new_loop(schedule=NEVER, seed=SEED):
    return Loop(seed, taxostream.train(seed, threads=1), schedule, OPTIONS)
