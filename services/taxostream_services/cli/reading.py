"""Reading labelled pages and their taxonomy, for the commands that learn from them."""

from pathlib import Path

from taxostream.events import Page
from taxostream.files import Problem, TaxonomyFile, read_pages, read_taxonomy_file
from taxostream.progress import Progress
from taxostream.taxonomy import Taxonomy
from taxostream_services.cli.options import columns_of, origin_of
from taxostream_services.cli.terminal import note

_MOST_NOTICES = 10


class Notices:
    """Shows the first few notices about a file."""

    def __init__(self) -> None:
        self._count = 0

    def __call__(self, notice: Problem) -> None:
        self._count += 1
        if self._count <= _MOST_NOTICES:
            note(f"notice: {notice}")
        elif self._count == _MOST_NOTICES + 1:
            note("notice: there are more, which `taxostream check` lists")


def read_given_taxonomy(path: Path) -> TaxonomyFile:
    """The taxonomy in a file, with its notices shown."""
    given, notify = read_taxonomy_file(origin_of(path)), Notices()
    for notice in given.notices:
        notify(notice)
    return given


def read_labelled(
    data: list[Path], taxonomy_file: Path | None, column: list[str] | None, progress: Progress
) -> tuple[list[Page], Taxonomy]:
    """The pages of all files, and the given taxonomy or else the one that their labels imply."""
    files, taxonomy = read_labelled_files(data, taxonomy_file, column, progress)
    return [page for pages in files for page in pages], taxonomy


def read_labelled_files(
    data: list[Path], taxonomy_file: Path | None, column: list[str] | None, progress: Progress
) -> tuple[list[list[Page]], Taxonomy]:
    """As `read_labelled`, with each file's pages apart."""
    notify = Notices()
    taxonomy = read_given_taxonomy(taxonomy_file).taxonomy if taxonomy_file else None
    files: list[list[Page]] = []
    for path in data:
        progress(f"Reading {path.name}", sum(map(len, files)), None)
        pages = read_pages(
            origin_of(path),
            taxonomy=taxonomy,
            labelled=True,
            columns=columns_of(column),
            notify=notify,
        )
        files.append(pages)
    labels = (page.label for pages in files for page in pages if page.label)
    return files, taxonomy or Taxonomy.from_labels(labels)
