"""Times what users call: the library, the command line and a model's life. Prints Markdown.

    uv run python benchmarks/interfaces.py [--only SECTION ...]

Library rates are pages per CPU second. Commands are timed whole, by the clock.
"""

import argparse
import sys
import tempfile
import time
from pathlib import Path

import interfaces_commands as commands
import interfaces_library as library
from interfaces_bench import Bench
from measuring import targets

SECTIONS = {
    "library": library.calls,
    "learners": library.learners,
    "models": library.models,
    "resident": library.resident,
    "start": commands.start,
    "first-ever": commands.first_ever,
    "large-file": commands.large_file,
    "commands": commands.others,
    "adjust": commands.adjust,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add, usual = parser.add_argument, [name for name in SECTIONS if name != "adjust"]
    add("--only", nargs="+", choices=SECTIONS, default=usual, help="default: all but adjust")
    add("--models", type=Path, help="a folder of SET.model files; those it lacks are trained")
    add("--slice", type=int, default=0, metavar="PAGES", help="a trial on this many pages a part")
    options = parser.parse_args()
    rows, start = [], time.monotonic()
    if options.slice:
        print("A trial on slices: its targets prove nothing.\n")
    with tempfile.TemporaryDirectory() as folder:
        bench = Bench(Path(folder), options.models, options.slice)
        for name in options.only:
            rows += SECTIONS[name](bench)
            sys.stdout.flush()
            print(f"{time.monotonic() - start:4.0f} s  {name}", file=sys.stderr)
    if rows:
        print(targets(rows))


if __name__ == "__main__":
    main()
