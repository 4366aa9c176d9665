"""Everything that is wrong with some training files and their taxonomy, at once."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from taxostream import codec
from taxostream.errors import InputError
from taxostream.events import Label, Page
from taxostream.files.columns import Columns
from taxostream.files.pages import NO_CONTENT, NO_LABEL, NO_PAGES, has_content, label_fault
from taxostream.files.problems import FileError, Problem
from taxostream.files.source import Origin, origin_name
from taxostream.files.stream import read_batches
from taxostream.files.taxonomies import TaxonomyFile, survey_taxonomy
from taxostream.taxonomy import Taxonomy
from taxostream.taxonomy.names import Names, folded, quoted


class _Seen(NamedTuple):
    """What is kept of a page: no content, only its hash ("" when there is none)."""

    file: str
    line: int
    id: str
    content: str
    label: Label | None


def check(
    paths: Iterable[Origin], taxonomy_path: Origin | None = None, *, columns: Columns | None = None
) -> list[Problem]:
    """Every error and notice, by file and line, the taxonomy's first."""
    problems: list[Problem] = []
    files = []
    given = None
    if taxonomy_path is not None:
        files.append(origin_name(taxonomy_path))
        try:
            given, errors = survey_taxonomy(taxonomy_path)
            problems += errors + given.notices
        except FileError as error:
            problems += error.problems
    taxonomy = given.taxonomy if given and given.taxonomy else None

    pages = []
    for path in paths:
        files.append(origin_name(path))
        pages += _check_file(path, taxonomy, columns, problems)
    try:
        taxonomy = taxonomy or Taxonomy.from_labels(page.label for page in pages if page.label)
    except InputError as error:
        problems.append(Problem(files[-1], None, str(error)))
    else:
        categories = [taxonomy.resolve(page.label) if page.label else "" for page in pages]
        problems += _repeats(pages, categories)
        if not (given and given.taxonomy):
            problems += _lookalikes(pages, categories, taxonomy)
        elif any(categories):
            problems += _without_pages(files[0], given, categories)
    return sorted(problems, key=lambda problem: (files.index(problem.file), problem.line or 0))


def _check_file(
    path: Origin, taxonomy: Taxonomy | None, columns: Columns | None, problems: list[Problem]
) -> list[_Seen]:
    file = origin_name(path)
    pages, unlabelled = [], []
    is_empty = True
    try:
        for batch in read_batches(path, Page, columns=columns, notify=problems.append):
            is_empty = False
            problems += batch.problems
            for line, page in zip(batch.lines, batch.records, strict=True):
                if isinstance(page, Problem):
                    continue
                if fault := label_fault(page, taxonomy, required=False):
                    problems.append(Problem(file, line, fault))
                elif page.label is None:
                    unlabelled.append(Problem(file, line, NO_LABEL))
                content = codec.content_id(page) if has_content(page) else ""
                pages.append(
                    _Seen(file, line, str(page.id), content, None if fault else page.label)
                )
    except FileError as error:
        problems += error.problems
    else:
        if is_empty:
            problems.append(Problem(file, None, NO_PAGES))

    if pages and len(unlabelled) == len(pages):
        reason = "no page has a label, so it can be classified but not trained on"
        unlabelled = [Problem(file, None, reason, "notice")]
    problems += unlabelled
    reason = "the page is empty: it has no title, text, html or url"
    empty = [Problem(file, page.line, reason, "notice") for page in pages if not page.content]
    problems += [Problem(file, None, NO_CONTENT)] if pages and len(empty) == len(pages) else empty
    return pages


def _repeats(pages: Sequence[_Seen], categories: Sequence[str]) -> Iterable[Problem]:
    by_id: dict[str, int] = {}
    by_content: dict[str, int] = {}
    for at, page in enumerate(pages):
        same_id = by_id.setdefault(page.id, at)
        same = by_content.setdefault(page.content, at) if page.content else at
        repeated = (
            f"the id {quoted(page.id)} is repeated: it is also {_place(pages[same_id], page)}"
        )
        if pages[same_id].content != page.content:
            yield Problem(page.file, page.line, f"{repeated}, for another page; give each its own")
        if categories[at] and categories[same] and categories[at] != categories[same]:
            here, there = quoted(categories[at]), quoted(categories[same])
            both = f"{here} here and {there} {_place(pages[same], page)}"
            yield Problem(page.file, page.line, f"the same page has two labels, {both}", "notice")
        elif same_id != at and pages[same_id].content == page.content != "":
            yield Problem(page.file, page.line, f"{repeated}, for the same page", "notice")


def _lookalikes(
    pages: Sequence[_Seen], categories: Sequence[str], taxonomy: Taxonomy
) -> Iterable[Problem]:
    """Labels imply a category each, so a stray full stop makes a second one."""
    first: dict[str, _Seen] = {}
    for page, category in zip(pages, categories, strict=True):
        for id in taxonomy.path_ids(category) if category and category not in first else ():
            first.setdefault(id, page)
    alike: dict[Names, str] = {}
    for id, page in first.items():
        *above, name = folded(taxonomy.path(id))
        other = alike.setdefault((*above, name.rstrip(" .,;:。")), id)
        if other != id:
            both = f"{quoted(id)} here and {quoted(other)} {_place(first[other], page)}"
            yield Problem(page.file, page.line, f"two categories look alike, {both}", "notice")


def _place(other: _Seen, page: _Seen) -> str:
    return f"on line {other.line}" + ("" if other.file == page.file else f" of {other.file}")


def _without_pages(file: str, given: TaxonomyFile, categories: Sequence[str]) -> Iterable[Problem]:
    taxonomy = given.taxonomy
    used = {above for id in set(categories) if id for above in taxonomy.path_ids(id)}
    for category in taxonomy:
        if category.id not in used:
            name = quoted("/".join(taxonomy.path(category.id)))
            reason = f"category {name} has no pages, so only its name can predict it"
            yield Problem(file, given.lines[category.id], reason, "notice")
