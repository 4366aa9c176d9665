"""One contestant's training or prediction on one set, for `peers.py`. The last line is JSON.

peers_worker.py train|predict CONTESTANT SET MODEL MOST_PAGES MOST_GIGABYTES
"""

import json
import sys
import time
from pathlib import Path

import datasets
import numpy as np
from measuring import rate, thinned
from peers_models import CONTESTANTS, FlatSvm, Train

import taxostream


def train(contestant, name: str, most: int) -> dict:
    pages = thinned(taxostream.read_pages(datasets.path(name, "train")), most)
    contestant.warm(pages)
    cpu, wall = time.process_time(), time.perf_counter()
    contestant.fit(pages)
    found = {"train_cpu": time.process_time() - cpu, "train_wall": time.perf_counter() - wall}
    contestant.save()
    if isinstance(contestant, Train):
        found["model_megabytes"] = contestant.file.stat().st_size / 1e6
        if adjustment := contestant.model.manifest.adjustment:
            found["search_finished"] = adjustment.finished
    return found


def predict(contestant, name: str, most: int) -> dict:
    from sklearn.metrics import f1_score

    pages = thinned(taxostream.read_pages(datasets.path(name, "test")), most)
    contestant.load()
    answers = []

    def answer(fresh: list[taxostream.Page]) -> None:
        answers.append(contestant.predict(fresh))

    contestant.predict(pages[:20])
    found = {"rate": rate(answer, pages)}
    truth = np.array(["\t".join(page.label) for page in pages])
    given = np.array(["\t".join(path) for path in answers[0]])
    found["macro_f1"] = f1_score(
        truth, given, labels=np.unique(truth), average="macro", zero_division=0
    )
    if isinstance(contestant, Train):
        confidences = np.array([result.confidence for result in contestant.model.classify(pages)])
        bins = np.minimum(confidences * 15, 14).astype(int)
        gaps = np.bincount(bins, confidences - (truth == given))
        found["calibration_error"] = np.abs(gaps).sum() / len(pages)
    if name == "webkb":
        modern = thinned(taxostream.read_pages(datasets.FOLDER / "pages.jsonl.gz"), most)
        found["modern_rate"] = rate(contestant.predict, modern)
    return found


if __name__ == "__main__":
    step, who, name, file, most, gigabytes = sys.argv[1:]
    FlatSvm.most_bytes = float(gigabytes) * 1e9
    work = {"train": train, "predict": predict}[step]
    print("\n" + json.dumps(work(CONTESTANTS[who](name, Path(file)), name, int(most))))
