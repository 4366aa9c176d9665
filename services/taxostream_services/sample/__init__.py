"""The built-in sample: any number of made-up news pages, composed from model-written phrases.

It shows how taxostream works. Scores on it say nothing about real pages.
"""

import random

from taxostream.events import Page
from taxostream_services.sample.phrases import AFTER_THE_STORM, BRANCHES, CATEGORIES, TIMES, Phrases

HURRICANE = ("Weather", "Hurricane")
POLITICS = ("News", "Politics")

_OWN_WORDING = 0.72
"""How often a phrase is the category's own, and not one that its whole branch uses."""


def sample_pages(count: int, seed: int = 0, *, after_storm: bool = False) -> list[Page]:
    """Labelled pages of one or two sentences, the same for the same arguments.

    With `after_storm`, most Hurricane pages are about who pays for the damage, and read like
    Politics. Ids differ between seeds, and before and after the storm.
    """
    name = f"{'storm' if after_storm else 'sample'}-{seed}"
    chance = random.Random(name)
    pages = []
    for number in range(1, count + 1):
        path = chance.choice(list(CATEGORIES))
        own, shared = CATEGORIES[path], BRANCHES[path[0]]
        if after_storm and path == HURRICANE and chance.random() < 0.85:
            own = Phrases(CATEGORIES[POLITICS].subjects, AFTER_THE_STORM)
            shared = Phrases(BRANCHES[POLITICS[0]].subjects, AFTER_THE_STORM)
        text = _compose(chance, own, shared)
        pages.append(Page(f"{name}-{number}", text=text, label=list(path)))
    return pages


def _compose(chance: random.Random, own: Phrases, shared: Phrases) -> str:
    def wording() -> Phrases:
        return own if chance.random() < _OWN_WORDING else shared

    subject, deed = chance.choice(wording().subjects), chance.choice(wording().deeds)
    sentences = [f"{subject} {deed} {chance.choice(TIMES)}."]
    if chance.random() < 0.6:
        subject = chance.choice([other for other in wording().subjects if other != subject])
        deed = chance.choice([other for other in wording().deeds if other != deed])
        sentences.append(f"{subject} {deed}.")
    return " ".join(sentence[0].upper() + sentence[1:] for sentence in sentences)
