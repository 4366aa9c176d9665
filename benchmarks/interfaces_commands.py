"""Sections of `interfaces.py` on the command line. Each prints a table and returns its targets."""

from interfaces_bench import Bench
from measuring import CORES, TAXOSTREAM, Usage, rate, run, table, target, thinned
from msgspec.structs import replace

_HEADER = ["command", "wall", "CPU", "peak memory"]


def _command(*arguments: object, **options) -> Usage:
    return run([*TAXOSTREAM, *arguments], **options)


def _row(what: str, used: Usage) -> list[str]:
    if used.failure:
        return [what, used.failure, "", ""]
    memory = f"{used.megabytes:,.0f} MB" if used.wall > 0.5 else ""  # It is sampled.
    return [what, f"{used.wall:.2f} s", f"{used.cpu:.2f} s", memory]


def _runs(times: int, *arguments: object, **options) -> list[Usage]:
    """Quickest first. A command that fails has no time."""
    found = [_command(*arguments, **options) for _ in range(times)]
    for used in found:
        if used.failure:
            raise RuntimeError(f"taxostream {arguments[0]}: {used.failure}")
    return sorted(found, key=lambda used: used.wall)


def _one_page(bench: Bench) -> list[object]:
    bench.model("directory")  # Fills the kernel cache.
    page = bench.write("one.jsonl", bench.pages("directory")[:1])
    return ["classify", bench.model_file("directory"), page]


def start(bench: Bench) -> list[list[str]]:
    helping, first = _runs(5, "--help")[2], _runs(3, *_one_page(bench))[1]
    what = "`classify`, one page, to its exit"
    print("Starting: the median of several runs.\n")
    print(table(_HEADER, [_row("`--help`", helping), _row(what, first)]))
    return [
        target("`--help`", helping.wall, "{:.2f} s", "≤", 0.3),
        target(what, first.wall, "{:.2f} s", "≤", 2),
    ]


def first_ever(bench: Bench) -> list[list[str]]:
    few = bench.write("few.jsonl", thinned(bench.pages("dmoz", "train"), 300))
    commands = {
        "`classify`, one page": _one_page(bench),
        "`train`, 300 pages": ["train", few, "--out", bench.folder / "few.model"],
    }
    rows = []
    for number, (what, arguments) in enumerate(commands.items()):
        empty = {"NUMBA_CACHE_DIR": str(bench.folder / f"kernels-{number}")}
        rows.append(_row(what, _command(*arguments, variables=empty)))
    print("The first command ever, which compiles its kernels.\n")
    print(table(_HEADER, rows))
    return []


def large_file(bench: Bench) -> list[list[str]]:
    rows, found = [], []
    for name, count in (("directory", 2_000_000), ("newsgroups", 500_000)):
        pages = [replace(page, label=None) for page in bench.pages(name)]
        copies = 20 if bench.most else count // len(pages)
        file, count = bench.write("large.jsonl", pages, copies), copies * len(pages)
        library = rate(bench.model(name).classify, pages)
        one, two = (
            _runs(2, "classify", bench.model_file(name), file, cores=cores)[0]
            for cores in (CORES[:1], CORES[:2])
        )
        rates = (f"{each:,.0f}" for each in (library, count / one.wall, count / two.wall))
        size = f"{count:,} · {file.stat().st_size / 1e6:,.0f} MB"
        rows.append([f"`{name}`", size, *rates, f"{two.megabytes:,.0f} MB"])
        what, share = f"`classify`, large file of `{name}`", count / one.wall / library
        found.append(target(f"{what}: one core over the library", share, "{:.0%}", "≥", 0.5))
        gain = one.wall / two.wall
        found.append(target(f"{what}: two cores over one", gain, "{:.2f}×", "≥", 1.7))
    print("`classify` from file to file, start-up included: pages a second, the better of two.\n")
    print(table(["set", "pages", "library", "one core", "two cores", "peak memory"], rows))
    return found


def _files(bench: Bench, name: str) -> list[object]:
    return [bench.write(f"{name}-{p}.jsonl", bench.pages(name, p)) for p in ("train", "test")]


def others(bench: Bench) -> list[list[str]]:
    rows, used, model = [], {}, bench.folder / "trained.model"
    for name in ("chinese", "directory"):
        bench.model(name)
        train, test = _files(bench, name)
        commands = {
            "check": ["check", train],
            "train": ["train", train, "--out", model],
            "evaluate": ["evaluate", model, test],
            "evaluate --report": ["evaluate", model, test, "--report", bench.folder / "r.html"],
        }
        if name == "chinese":
            commands["replay --search-seconds 0"] = ["replay", train, test, "--search-seconds", 0]
        for what, arguments in commands.items():
            used[what] = _command(*arguments)
            rows.append(_row(f"`{what}`, `{name}`", used[what]))
    print(f"Commands, on {len(CORES)} cores.\n")
    print(table(_HEADER, rows))
    peak = float("inf") if used["train"].failure else used["train"].megabytes
    return [target("`train` on `directory`: peak memory", peak, "{:,.0f} MB", "<", 2000)]


def adjust(bench: Bench) -> list[list[str]]:
    rows = []
    for name in ("chinese", "directory"):
        train, _ = _files(bench, name)
        used = _command("adjust", train, "--out", bench.folder / "adjusted.model")
        rows.append(_row(f"`adjust`, `{name}`", used))
    rows.append(_row("`replay`, `chinese`", _command("replay", *_files(bench, "chinese"))))
    print(f"Commands that search, on {len(CORES)} cores.\n")
    print(table(_HEADER, rows))
    return []
