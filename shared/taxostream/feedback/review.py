"""Which pages to ask a label for: a random sample, and the least certain."""

import math
import random
from collections.abc import Sequence
from typing import Literal

from taxostream.events import Page, Result
from taxostream.feedback.events import Review
from taxostream.files.pages import has_content

Picked = Literal["random", "uncertain"]


class ReviewSampler:
    """Picks about `share` of the pages, half in each way, and at most `per_minute` of them.

    A random pick never depends on the page or its result, so its label can estimate recall. An
    uncertain one is the least confident of a run of pages, which may span batches.
    """

    def __init__(self, share: float, per_minute: float, seed: int | None = None) -> None:
        self._chance = share / 2
        self._per_minute = per_minute / 2
        self._random = random.Random(seed)
        self._allowance: dict[Picked, float] = {"random": 0.0, "uncertain": 0.0}
        self._last = -math.inf
        self._run = 0
        self._least: tuple[Page, Result] | None = None
        self._until_random = self._gap() if share else 0

    def pick(self, pages: Sequence[Page], results: Sequence[Result], now: float) -> list[Review]:
        """The reviews for one batch; `now` is in seconds."""
        if not self._chance:
            return []
        earned = (now - self._last) * self._per_minute / 60
        self._last = now
        for way, left in self._allowance.items():
            self._allowance[way] = min(left + earned, max(1, self._per_minute))

        drawn = []
        while self._until_random < len(pages):
            drawn.append(self._until_random)
            self._until_random += 1 + self._gap()
        self._until_random -= len(pages)
        self._random.shuffle(drawn)
        reviews = [r for at in drawn if (r := self._review(pages[at], results[at], "random"))]

        # While the allowance is spent, the run grows, and its least certain page gets less certain.
        length = round(1 / self._chance)
        confidences = [result.confidence for result in results]
        for at in drawn:
            confidences[at] = math.inf
        start = 0
        while start < len(pages):
            end = start + length - self._run if self._allowance["uncertain"] >= 1 else len(pages)
            run = confidences[start : max(end, start + 1)]
            if (lowest := min(run)) < (self._least[1].confidence if self._least else math.inf):
                at = start + run.index(lowest)
                self._least = pages[at], results[at]
            start += len(run)
            self._run += len(run)
            if self._run >= length and self._least and self._allowance["uncertain"] >= 1:
                if review := self._review(*self._least, "uncertain"):
                    reviews.append(review)
                self._run, self._least = 0, None
        return reviews

    def _gap(self) -> int:
        """How many pages pass before the next random pick."""
        return int(math.log(1 - self._random.random()) / math.log1p(-self._chance))

    def _review(self, page: Page, result: Result, picked: Picked) -> Review | None:
        if self._allowance[picked] < 1 or not has_content(page):
            return None
        self._allowance[picked] -= 1
        return Review(
            page.id, page.title, page.text, page.html, page.url, page.ts,
            result=result, picked=picked,
        )  # fmt: skip
