"""`python -m taxostream_services.sample`: the built-in sample as a file."""

from typing import Annotated

import typer

from taxostream import codec
from taxostream_services.cli.terminal import write
from taxostream_services.sample import sample_pages


def sample(
    pages: Annotated[int, typer.Option(metavar="N", min=1, help="How many.")] = 1_200,
    seed: Annotated[int, typer.Option(metavar="N", help="Another seed, other pages and ids.")] = 1,
    after_storm: Annotated[
        bool, typer.Option("--after-storm", help="With drift: Hurricane pages read like Politics.")
    ] = False,
) -> None:
    """Write labelled, model-written sample pages as JSON Lines."""
    for page in sample_pages(pages, seed, after_storm=after_storm):
        write(codec.encode(page) + b"\n")


if __name__ == "__main__":
    typer.run(sample)
