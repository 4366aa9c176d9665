"""The feedback loop on `dmoz`: detection, false alarms, repair and bad labels.

    python benchmarks/loop.py [--seeds 20] [--develop] [--as-replay] [fall|steady|shift|poison]

Each seed leaves three categories out, trains on half of the other training pages and streams the
rest, every page labelled as an audit. `--develop` scores on a fifth of the training pages in place
of the test pages. `--as-replay` runs the adjuster as often as `replay` does by default, in `fall`
too. One line is printed for each run, then a summary for each scenario.
"""

import argparse
import json
import math
import random
from statistics import mean, median

import numpy as np
from datasets import path
from msgspec.structs import replace

import taxostream
from taxostream.adjusting.adjuster import Options
from taxostream.adjusting.schedule import Schedule
from taxostream.evaluation.scores import category_scores
from taxostream.feedback.events import Feedback, Retraction
from taxostream.replay import STEP, Loop, replay_schedule
from taxostream.taxonomy import path_id

SCHEDULE = Schedule(interval=3600, cooldown=900)
NEVER = Schedule(math.inf, math.inf)
CALM = 500
"""Pages before anything happens."""


class World:
    """One seed's corpus, stream and first model. Labels are ids."""

    def __init__(self, seed, train, test, options, as_replay=False):
        self.random, self.options, self.as_replay = random.Random(seed), options, as_replay
        train = self.random.sample(train, len(train))
        if test is None:
            train, test = train[len(train) // 5 :], train[: len(train) // 5]
        left_out = self.random.sample(sorted({page.label for page in train}), 3)
        kept = [page for page in train if page.label not in left_out]
        self.seed, self.stream = kept[: len(kept) // 2], kept[len(kept) // 2 :]
        self.test = [page for page in test if page.label not in left_out]
        self.model = taxostream.train(self.seed, threads=1)

        # The category of another branch whose recall is nearest to 0.8 takes in a left-out one.
        held = self.model.held_out
        scores = category_scores(held.truth, held.predicted)
        ids = [self.model.taxonomy.categories[at].id for at in scores.categories]
        gaps = dict(zip(ids, abs(scores.recall - 0.8), strict=True))
        branch = left_out[0].split("/")[0]
        self.host = min((id for id in ids if id.split("/")[0] != branch), key=gaps.get)
        self.shifted, self.shifted_test = (
            [replace(page, label=self.host) for page in part if page.label == left_out[0]]
            for part in (train, test)
        )

    def loop(self, schedule):
        schedule = replay_schedule(len(self.stream)) if self.as_replay else schedule
        return Loop(self.seed, self.model, schedule, self.options)

    def shifting(self):
        """The stream after the calm, with half of the host's pages from the left-out category."""
        pages, spare = [], list(self.shifted)
        for page in self.stream[CALM:]:
            while page.label == self.host and spare and self.random.random() < 0.5:
                pages.insert(
                    len(pages) - self.random.randrange(1 + min(30, len(pages))), spare.pop()
                )
            pages.append(page)
        return pages


def play(loop, pages, step=STEP):
    """Yield each batch once its labels are in, with the version that it led to, if any."""
    for start in range(0, len(pages), step):
        batch = pages[start : start + step]
        loop.now += len(batch)
        loop.deliver([p if isinstance(p, Feedback) else Feedback.of(p) for p in batch])
        decision = loop.adjust()
        yield batch, loop.serving if decision and decision.outcome == "published" else None


def finish(loop, pages, step=STEP):
    """The versions published while `pages` are played."""
    return [model for _, model in play(loop, pages, step) if model]


def score(model, pages, host=None):
    """The host's recall, and macro-F1 over the other categories."""
    index = model.taxonomy.index
    truth = np.array([index[page.label] for page in pages])
    found = np.array([index.get(result.category, -1) for result in model.classify(pages)])
    scores = category_scores(truth, found)
    own = scores.categories == index.get(host, -1)
    return float(scores.recall[own].sum()), float(scores.f1[~own].sum() / max(1, sum(~own)))


def outcomes(loop):
    return "".join(decision.outcome[0] for decision in loop.decisions)


def fall(world):
    loop, pages = world.loop(NEVER), world.shifting()
    finish(loop, world.stream[:CALM])
    first = loop.corpus.position
    for _ in play(loop, pages):
        named = [i for i in loop.incidents if i.categories[0] == world.host]
        if any(incident.signal == "recall" for incident in named):
            break

    def labels(incidents):
        if not incidents:
            return math.inf
        return sum(page.label == world.host for page in pages[: incidents[0].offset - first + 1])

    own = [page for page in world.test if page.label == world.host]
    return {
        "recall before": score(world.model, own, world.host)[0],
        "recall after": score(world.model, own + world.shifted_test, world.host)[0],
        "labels to any incident": labels(named),
        "labels to a recall incident": labels([i for i in named if i.signal == "recall"]),
    }


def steady(world):
    """The second stream keeps from a twentieth to all of each category, drawn again halfway."""
    half, mixed = len(world.stream) // 2, []
    for part in (world.stream[:half], world.stream[half:]):
        share = {c.id: 20 ** -world.random.random() for c in world.model.taxonomy}
        mixed += [page for page in part if world.random.random() < share[page.label]]
    found = {"labels": 0, "incidents": 0, "published": 0, "worst change": 0.0, "runs": ""}
    for pages, schedule in ((world.stream, SCHEDULE), (mixed, Schedule(1500, 400))):
        loop = world.loop(schedule)
        scores = [score(model, world.test)[1] for model in (world.model, *finish(loop, pages, 100))]
        found["labels"] += len(pages)
        found["incidents"] += sum(incident.state == "opened" for incident in loop.incidents)
        found["published"] += len(scores) - 1
        found["worst change"] = min([found["worst change"], *np.diff(scores).tolist()])
        found["runs"] += outcomes(loop) + " "
    return found


def shift(world):
    loop, seen, labels = world.loop(SCHEDULE), world.stream[:CALM], 0
    finish(loop, seen)
    for batch, _ in play(loop, world.shifting()):
        seen += batch
        labels += sum(page.label == world.host for page in batch)
        if labels >= 200:
            break
    test = world.test + world.shifted_test
    afresh = taxostream.train(world.seed + seen, threads=1)
    (recall, others), (fresh_recall, fresh_others), (frozen_recall, frozen_others) = (
        score(model, test, world.host) for model in (loop.serving, afresh, world.model)
    )
    return {
        "frozen recall": frozen_recall,
        "recall": recall,
        "recall afresh": fresh_recall,
        "others against frozen": others - frozen_others,
        "others against afresh": others - fresh_others,
        "met": recall >= fresh_recall - 0.05 and others >= frozen_others - 0.005,
        "runs": outcomes(loop),
    }


def poison(world):
    """Pages of the corpus or new ones, in one burst; and new ones among 3,000 honest labels."""
    *victims, sixth = world.random.sample(sorted({page.label for page in world.seed}), 6)
    honest = [page for page in world.stream if page.label not in victims][:4000]
    found = {}
    for name, pool in (("known", world.seed), ("new", world.stream), ("trickle", world.stream)):
        chosen = [page for page in pool if page.label in victims][:1000]
        bad = [Feedback.of(replace(page, label=sixth), source="rogue") for page in chosen]
        loop = world.loop(SCHEDULE)
        finish(loop, honest[:1000], 100)
        if name == "trickle":
            pages = world.random.sample(bad + honest[1000:], len(bad) + 3000)
            published = finish(loop, pages, 100)
        else:
            published = finish(loop, bad, 1000) + finish(loop, honest[1000:], 1000)
        held = [decision for decision in loop.decisions if decision.outcome == "held"]
        loop.deliver([Retraction(source="rogue")])
        corpus = {label.page: label.category for label in loop.corpus.labels()}
        found |= {
            f"{name}: none published": not published,
            f"{name}: source named": any("rogue" in decision.sources for decision in held),
            f"{name}: corpus restored": corpus == {str(p.id): p.label for p in world.seed + honest},
            f"{name}: change": score(loop.serving, world.test)[1]
            - score(world.model, world.test)[1],
            f"{name}: runs": outcomes(loop),
        }
    return found


def summary(rows):
    found = {}
    for key, example in rows[0].items():
        values = [row[key] for row in rows]
        if isinstance(example, bool):
            found[key] = f"{sum(values)} of {len(values)}"
        elif not isinstance(example, str):
            figures = (min(values), median(values), mean(values), max(values), sum(values))
            found[key] = "min {:.4g}, median {:.4g}, mean {:.4g}, max {:.4g}, sum {:g}".format(
                *figures
            )
    return found


def main():
    scenarios = {run.__name__: run for run in (fall, steady, shift, poison)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scenarios", nargs="*", default=list(scenarios))
    parser.add_argument("--seeds", type=int, default=20)
    parser.add_argument("--develop", action="store_true")
    parser.add_argument("--as-replay", action="store_true")
    parser.add_argument("--search-seconds", type=float, default=Options().search_seconds)
    given = parser.parse_args()

    def read(part):
        pages = taxostream.read_pages(path("dmoz", part))
        return [replace(page, label=path_id(page.label)) for page in pages]

    train, test = read("train"), None if given.develop else read("test")
    options = Options(search_seconds=given.search_seconds, threads=1)
    rows = {name: [] for name in given.scenarios}
    for seed in range(given.seeds):
        world = World(seed + 1000 * given.develop, train, test, options, given.as_replay)
        for name, found in rows.items():
            world.random.seed(f"{seed} {name}")
            found.append(scenarios[name](world))
            row = {k: round(v, 4) if isinstance(v, float) else v for k, v in found[-1].items()}
            print(name, seed, json.dumps(row), flush=True)
    print(json.dumps({name: summary(found) for name, found in rows.items()}, indent=2))


if __name__ == "__main__":
    main()
