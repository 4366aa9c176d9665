"""The corpus: what the events of `feedback` add up to, as a local table."""

import hashlib
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, Final, NamedTuple

import msgspec

from taxostream import codec
from taxostream.bus import Record
from taxostream.errors import InputError
from taxostream.events import Page
from taxostream.feedback.events import (
    Feedback,
    Kind,
    Retraction,
    Rollback,
    TaxonomyChange,
    decode_feedback,
)
from taxostream.feedback.tables import Tables
from taxostream.taxonomy import Taxonomy

# A row for each label, kept when it is replaced or retracted. `current` marks a page's latest
# standing one. `category` is what the label meant on arrival: merges are followed on reading.
# Content has a table of its own, so that counting labels never reads pages.
_SCHEMA: Final = """
CREATE TABLE IF NOT EXISTS labels (
    offset INTEGER PRIMARY KEY, page TEXT, category TEXT, kind TEXT, source TEXT, at REAL,
    size INTEGER, digest BLOB, current INTEGER, retracted_by INTEGER
);
CREATE INDEX IF NOT EXISTS labels_by_page ON labels (page, offset);
CREATE INDEX IF NOT EXISTS retracted ON labels (retracted_by) WHERE retracted_by IS NOT NULL;
CREATE TABLE IF NOT EXISTS contents (offset INTEGER PRIMARY KEY, page BLOB);
CREATE TABLE IF NOT EXISTS refused (offset INTEGER PRIMARY KEY, reason TEXT, payload BLOB);
CREATE TABLE IF NOT EXISTS rollbacks (offset INTEGER PRIMARY KEY, event BLOB)
"""
_COLUMNS: Final = "offset, page, category, kind, source, at, size"
_CHUNK: Final = 1_000

REPEATS_RETRACTED: Final = (
    'it repeats a retracted label; to give that label again, add an "event" of your choice'
)


class Labelled(NamedTuple):
    """A label without its page's content. `Corpus.page` has that."""

    offset: int
    page: str
    category: str
    kind: Kind
    source: str | None
    at: float
    size: int


@dataclass
class Changes:
    """What a batch of events did."""

    added: list[tuple[Labelled, Feedback]] = field(default_factory=list)
    withdrawn: set[int] = field(default_factory=set)
    """Offsets of labels that were replaced or retracted."""
    refused: int = 0


class Corpus:
    """The latest standing label of each page. The same events give the same corpus, however
    they are batched, and whichever of the processes that share the tables applies them.

    Without `contents` it keeps labels alone: no pages, and no refused events.
    """

    def __init__(self, tables: Tables, *, contents: bool = True) -> None:
        self.tables = tables
        self._contents = contents
        self._taxonomy: tuple[str, Taxonomy] = ("", Taxonomy([]))
        tables.define(_SCHEMA)

    @property
    def position(self) -> int:
        """The offset of the next event."""
        return self.tables.mark("position", int, 0)

    @property
    def taxonomy(self) -> Taxonomy:
        """The latest one; empty before the first."""
        digest = self.tables.mark("taxonomy digest", str, "")
        if digest != self._taxonomy[0]:
            stored = self.tables.mark("taxonomy", dict[str, Any], {"categories": []})
            self._taxonomy = (digest, Taxonomy.from_json(stored))
        return self._taxonomy[1]

    def apply(self, records: Sequence[Record]) -> Changes:
        """Take in the next records of `feedback`, all or none. Those seen before are skipped."""
        changes = Changes()
        with self.tables.writing():
            position, taxonomy = self.position, self.taxonomy
            for record in records:
                if record.offset < position:
                    continue
                position = record.offset + 1
                try:
                    match event := decode_feedback(record.value):
                        case Feedback():
                            self._label(event, record, taxonomy, changes)
                        case Retraction():
                            self._retract(event, record.offset, changes)
                        case TaxonomyChange():
                            taxonomy = self._adopt(event)
                        case Rollback():
                            values = [record.offset, codec.encode(event)]
                            self.tables.run("INSERT INTO rollbacks VALUES (?, ?)", values)
                except InputError as error:
                    changes.refused += 1
                    if self._contents:
                        values = [record.offset, str(error), record.value]
                        self.tables.run("INSERT INTO refused VALUES (?, ?, ?)", values)
            self.tables.set_mark("position", position)
        return changes

    def labels(self, *, through: int | None = None) -> Iterator[Labelled]:
        """Each page's label, oldest first, or its latest standing one at offset `through`.

        Merged categories are followed, and pages of retired ones are left out.
        """
        where = "current"
        if through is not None:
            where = f"""offset = (
                SELECT max(offset) FROM labels AS own
                WHERE own.page = labels.page AND retracted_by IS NULL AND offset <= {through:d})"""
        taxonomy, last = self.taxonomy, -1
        query = f"SELECT {_COLUMNS} FROM labels WHERE offset > ? AND {where} ORDER BY 1 LIMIT ?"
        while rows := self.tables.run(query, [last, _CHUNK]):
            last = rows[-1][0]
            for offset, page, category, *rest in rows:
                if (heir := taxonomy.merged.get(category, category)) in taxonomy:
                    yield Labelled(offset, page, heir, *rest)

    def page(self, label: Labelled) -> Page:
        """The page as it came with that label, labelled with the category's id."""
        ((content,),) = self.tables.run(
            "SELECT page FROM contents WHERE offset = ?", [label.offset]
        )
        page = codec.decoder(Page).decode(content)
        page.label = label.category
        return page

    def matching(self, retraction: Retraction) -> list[Labelled]:
        """The standing labels that `retraction` would withdraw, latest first."""
        page = None if retraction.id is None else str(retraction.id)
        tests = {
            "page = ?": page,
            "source = ?": retraction.source,
            "at >= ?": retraction.since,
            "offset = ?": retraction.offset,
        }
        given = {test: value for test, value in tests.items() if value is not None}
        where = " AND ".join(["retracted_by IS NULL", *given])
        rows = self.tables.run(
            f"SELECT {_COLUMNS} FROM labels WHERE {where} ORDER BY offset DESC LIMIT ?",
            [*given.values(), -1 if page is None else 1],
        )
        return [Labelled(*row) for row in rows]

    def sizes(self) -> Counter[str]:
        """The pages of each category, retired ones included."""
        sizes: Counter[str] = Counter()
        merged = self.taxonomy.merged
        for category, count in self.count_since(-1).items():
            sizes[merged.get(category, category)] += count
        return sizes

    def count_since(self, offset: int) -> dict[str, int]:
        """By category, the labels after `offset` that still count."""
        return dict(
            self.tables.run(
                "SELECT category, count(*) FROM labels WHERE offset > ? AND current GROUP BY 1",
                [offset],
            )
        )

    def retracted_since(self, offset: int) -> int:
        """How many labels up to `offset` were retracted after it."""
        query = "SELECT count(*) FROM labels WHERE +offset <= ?1 AND retracted_by > ?1"
        return int(self.tables.run(query, [offset])[0][0])

    def refused(self) -> list[tuple[int, str, bytes]]:
        """The offset, reason and bytes of the next few events that could not be used."""
        return self.tables.run("SELECT * FROM refused ORDER BY offset LIMIT 50")

    def forget_refused(self, through: int) -> None:
        self.tables.run("DELETE FROM refused WHERE offset <= ?", [through])

    def rollbacks(self) -> list[Rollback]:
        rows = self.tables.run("SELECT event FROM rollbacks ORDER BY offset")
        return [codec.decode(event, Rollback) for (event,) in rows]

    def _label(self, event: Feedback, record: Record, taxonomy: Taxonomy, changes: Changes) -> None:
        if not taxonomy:
            raise InputError("there is no taxonomy yet; run `taxostream init`, then send it again")
        category, id = taxonomy.resolve(event.label or ""), str(event.id)
        content = codec.encode(Page(event.id, event.title, event.text, event.html, event.url))
        whole = codec.encode(msgspec.structs.replace(event, id=id, label=category))
        digest = hashlib.blake2b(whole, digest_size=16).digest()
        earlier = self.tables.run(
            "SELECT offset, digest = ?, current, retracted_by FROM labels WHERE page = ?",
            [digest, id],
        )
        for offset, same, current, retracted_by in earlier:
            if same and retracted_by is not None:
                raise InputError(REPEATS_RETRACTED)
            if same and (current or event.event):
                return
            if same:  # A, B and A again: A is the latest, and is kept once.
                self.tables.run("DELETE FROM labels WHERE offset = ?", [offset])
                self.tables.run("DELETE FROM contents WHERE offset = ?", [offset])
        if earlier:
            changes.withdrawn.update(offset for offset, _, current, _ in earlier if current)
            self.tables.run("UPDATE labels SET current = 0 WHERE page = ?", [id])
        label = Labelled(
            record.offset, id, category, event.kind, event.source, record.timestamp, len(content)
        )
        self.tables.run("INSERT INTO labels VALUES (?,?,?,?,?,?,?,?,1,NULL)", [*label, digest])
        if self._contents:
            self.tables.run("INSERT INTO contents VALUES (?, ?)", [record.offset, content])
        changes.added.append((label, event))

    def _retract(self, event: Retraction, offset: int, changes: Changes) -> None:
        for label in self.matching(event):
            changes.withdrawn.add(label.offset)
            self.tables.run(
                "UPDATE labels SET current = 0, retracted_by = ? WHERE offset = ?",
                [offset, label.offset],
            )
            self.tables.run(
                """UPDATE labels SET current = 1 WHERE offset =
                (SELECT max(offset) FROM labels WHERE page = ? AND retracted_by IS NULL)""",
                [label.page],
            )

    def _adopt(self, event: TaxonomyChange) -> Taxonomy:
        if not (taxonomy := Taxonomy.from_json(event.taxonomy)):
            raise InputError("the taxonomy has no categories; use `taxostream taxonomy apply`")
        stored = taxonomy.to_json()
        self.tables.set_mark("taxonomy", stored)
        self.tables.set_mark("taxonomy digest", hashlib.sha256(codec.encode(stored)).hexdigest())
        return self.taxonomy
