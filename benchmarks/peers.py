"""taxostream beside other classifiers: macro-F1 and pages per CPU second, from raw strings.

    uv run --group peers python benchmarks/peers.py [--sets SET ...] [--only CONTESTANT ...]

Each step is a process on one core. Training runs on all cores at once, except where its time has a
target; prediction runs alone. A run of everything also draws docs/images/peers.png.
"""

import argparse
import json
import queue
import shutil
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import datasets
import peers_report
from measuring import CORES, run
from peers_models import ADJUST, CONTESTANTS, FASTTEXT, PEERS, TRAIN

WORKER = Path(__file__).with_name("peers_worker.py")
PLOT = Path(__file__).parents[1] / "docs" / "images" / "peers.png"
ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "RAYON_NUM_THREADS"), "1")
TRAINED_ALONE = [("directory", who) for who in (TRAIN, "flat-SVM", "HiClass")]
LARGE, SOFTMAX = "directory-large", FASTTEXT[0]


class Contest:
    def __init__(self, options: argparse.Namespace) -> None:
        self.options, self.start = options, time.monotonic()
        self.results = {name: {} for name in options.sets}
        self.free_cores = queue.SimpleQueue()
        for core in reversed(CORES):
            self.free_cores.put(core)

    def model(self, name: str, who: str) -> Path:
        return self.options.out / who / f"{name}.model"

    def work(self, step: str, name: str, who: str, model: Path, most: int) -> dict:
        # taxostream's search has a budget of its own, and is left to it.
        seconds = self.options.seconds if who in PEERS else 1200
        core = self.free_cores.get()
        used = run(
            [sys.executable, WORKER, step, who, name, model, most, self.options.gigabytes],
            cores=[core],
            variables=ONE_THREAD,
            seconds=seconds,
            most_megabytes=1000 * self.options.gigabytes,
        )
        self.free_cores.put(core)
        if used.failure:
            return {"failure": used.failure}
        return json.loads(used.output.splitlines()[-1]) | {f"{step}_megabytes": used.megabytes}

    def compile(self, who: str) -> None:
        with tempfile.TemporaryDirectory() as folder:
            self.work("train", "chinese", who, Path(folder, "model"), 300)

    def train(self, name: str, who: str) -> dict:
        model, most = self.model(name, who), self.options.slice
        record = model.with_suffix(".json")
        if who in self.options.reuse and record.exists():
            earlier = json.loads(record.read_text())
            if earlier["slice"] == most:
                return earlier | {"reused": True}
        model.parent.mkdir(parents=True, exist_ok=True)
        record.unlink(missing_ok=True)
        shutil.rmtree(model.with_suffix(".own"), ignore_errors=True)
        smaller = self.results.get("directory", {}).get(who, {}).get("train_wall", 0)
        # Its time goes with pages times categories, and the larger set has three times each.
        if (name, who) == (LARGE, SOFTMAX) and not most and 9 * smaller > self.options.seconds:
            found = {"failure": f"not tried: it would take about {9 * smaller:,.0f} s"}
        else:
            found = self.work("train", name, who, model, most)
        record.write_text(json.dumps(found | {"slice": most}))
        return found

    def predict(self, name: str, who: str) -> dict:
        if "failure" in self.results[name][who]:
            return {}
        return self.work("predict", name, who, self.model(name, who), self.options.slice)

    def take(self, step, jobs: list[tuple[str, str]], at_once: int) -> None:
        def one(job: tuple[str, str]) -> None:
            name, who = job
            found = step(name, who)
            self.results[name].setdefault(who, {}).update(found)
            with (self.options.out / "steps.jsonl").open("a") as file:
                file.write(json.dumps({"set": name, "contestant": who} | found) + "\n")
            figures = {k: round(v, 3) if isinstance(v, float) else v for k, v in found.items()}
            spent = time.monotonic() - self.start
            print(f"{spent:4.0f} s  {step.__name__} {name} {who} {figures}", file=sys.stderr)

        with ThreadPoolExecutor(at_once) as pool:
            list(pool.map(one, jobs))


def slow_first(job: tuple[str, str]) -> tuple[bool, ...]:
    """So that no core idles at the end. The last job is decided by its time on `directory`."""
    name, who = job
    return (
        job == (LARGE, SOFTMAX),
        job != (LARGE, ADJUST),
        job != ("directory", SOFTMAX),
        who != ADJUST,
        name not in (LARGE, "wikipedia"),
        who not in FASTTEXT,
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add, everyone = parser.add_argument, list(CONTESTANTS)
    add("--sets", nargs="+", choices=datasets.NAMES, default=datasets.NAMES)
    add("--only", nargs="+", choices=everyone, default=everyone)
    add("--slice", type=int, default=0, metavar="PAGES", help="a trial on this many pages a part")
    add("--seconds", type=float, default=300, help="cap on each step of a peer")
    add("--gigabytes", type=float, default=12, help="cap on each step")
    add("--out", type=Path, help="folder for figures and some GB of models; default: a new one")
    add("--reuse", nargs="*", choices=everyone, help="keep their models in --out; alone: peers'")
    options = parser.parse_args()
    options.reuse = [] if options.reuse is None else options.reuse or PEERS
    options.out = options.out or Path(tempfile.mkdtemp(prefix="taxostream-peers-"))
    options.out.mkdir(parents=True, exist_ok=True)
    (options.out / "steps.jsonl").write_text("")

    contest = Contest(options)
    for who in {ADJUST, TRAIN}.intersection(options.only):
        contest.compile(who)
    jobs = [(name, who) for name in options.sets for who in options.only]
    together = sorted([job for job in jobs if job not in TRAINED_ALONE], key=slow_first)
    contest.take(contest.train, [job for job in jobs if job in TRAINED_ALONE], 1)
    contest.take(contest.train, together, len(CORES))
    contest.take(contest.predict, jobs, 1)

    (options.out / "peers.json").write_text(json.dumps(contest.results, indent=1))
    is_whole = len(set(jobs)) == len(datasets.NAMES) * len(everyone) and not options.slice
    report = peers_report.markdown(contest.results, options.only)
    report = report if is_whole else f"A partial run: its targets prove nothing.\n\n{report}"
    (options.out / "peers.md").write_text(report, encoding="utf-8")
    print(report)
    peers_report.plot(contest.results, PLOT if is_whole else options.out / PLOT.name)
    print(f"Figures and models are in {options.out}", file=sys.stderr)


if __name__ == "__main__":
    main()
