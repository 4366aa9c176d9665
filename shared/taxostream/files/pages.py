"""A whole file of pages, checked."""

from functools import lru_cache

from taxostream.errors import InputError
from taxostream.events import Page
from taxostream.files.columns import Columns
from taxostream.files.problems import FileError, Notify, Problem, unheeded
from taxostream.files.source import Origin, origin_name
from taxostream.files.stream import read_batches
from taxostream.taxonomy import Taxonomy
from taxostream.taxonomy.derive import checked
from taxostream.taxonomy.names import Names, readings, tidy

NO_LABEL = "the page has no label; add one, or map the column that holds it"
NO_CONTENT = "no page has a title, text, html or url; map the columns that hold them"
NO_PAGES = "it has no pages"

_MOST_PROBLEMS = 1_000


def read_pages(
    path: Origin,
    *,
    taxonomy: Taxonomy | None = None,
    labelled: bool = False,
    columns: Columns | None = None,
    notify: Notify = unheeded,
) -> list[Page]:
    """Every page of a JSON Lines, JSON, CSV, TSV, xlsx or fastText file, gzipped or not.

    Raises InputError, naming file and line, for a record that cannot be read, a label that is not
    in `taxonomy`, and with `labelled` a page without a label. Labels stay as they were written.
    """
    pages = []
    problems = []
    for batch in read_batches(path, Page, columns=columns, notify=notify):
        pages += batch.pages
        for line, record in zip(batch.lines, batch.records, strict=True):
            if isinstance(record, Problem):
                problems.append(record)
            elif reason := label_fault(record, taxonomy, labelled):
                problems.append(Problem(batch.file, line, reason))
        if len(problems) > _MOST_PROBLEMS:
            raise FileError(problems[0])
    if problems:
        raise FileError(*problems)
    if pages and not any(map(has_content, pages)):
        raise FileError(Problem(origin_name(path), None, NO_CONTENT))
    if labelled and not pages:
        raise FileError(Problem(origin_name(path), None, NO_PAGES))
    return pages


def has_content(page: Page) -> bool:
    """Whether there is anything to classify."""
    return any(part and not part.isspace() for part in (page.title, page.text, page.html, page.url))


def label_fault(page: Page, taxonomy: Taxonomy | None, required: bool) -> str | None:
    """Why the page's label will not do. A blank label is set to None."""
    label = page.label
    if label is not None and not any(map(tidy, [label] if isinstance(label, str) else label)):
        label = page.label = None
    if label is None:
        return NO_LABEL if required else None
    try:
        if taxonomy is None:
            _check_shape(label if isinstance(label, str) else tuple(label))
        else:
            taxonomy.resolve(label)
    except InputError as error:
        return str(error)
    return None


@lru_cache(maxsize=16_384)
def _check_shape(label: str | Names) -> None:
    for names in readings(label):
        checked(names)
