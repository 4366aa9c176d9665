"""What an evaluation finds. `evaluate --json` prints these as they are."""

from msgspec import Struct

from taxostream.taxonomy.routing import Move


class Scores(Struct):
    """Scores over some pages. Macro scores average over the `categories` among their labels."""

    pages: int
    categories: int
    accuracy: float
    macro_precision: float
    macro_recall: float
    macro_f1: float


class Level(Scores):
    """Scores when everything deeper is put into its ancestor at `level`, the top being 1."""

    level: int
    hierarchical_f1: float


class Band(Scores):
    """Scores of the categories with `fewest` to `most` training pages (None: no upper end)."""

    fewest: int
    most: int | None


class CategoryScore(Struct):
    """One category's own pages. `category` is None for a label that the taxonomy lacks."""

    category: str | None
    path: list[str]
    pages: int
    training_pages: int
    precision: float
    recall: float
    f1: float


class Branch(Struct):
    """A category taken together with all below it. One without test pages has no scores."""

    category: str | None
    name: str
    level: int
    pages: int
    training_pages: int
    precision: float | None
    recall: float | None
    f1: float | None


class Example(Struct):
    """A page that was given the wrong category, its text cut short."""

    id: str | int
    title: str
    text: str
    url: str
    confidence: float


class Side(Struct):
    """One category of a pair: `mistaken` of its `pages` were given the other."""

    category: str | None
    path: list[str]
    pages: int
    mistaken: int
    examples: list[Example]


class Pair(Struct):
    """Two categories that are taken for each other. `ambiguity` is P_AB + P_BA, from 0 to 2."""

    ambiguity: float
    a: Side
    b: Side


class Bin(Struct):
    """The answers with a confidence above `low` and up to `high`: its mean, and the share right."""

    low: float
    high: float
    pages: int
    confidence: float
    accuracy: float


class Coverage(Struct):
    """The pages with one status, and the share of them that is right (None without answers)."""

    pages: int
    share: float
    accuracy: float | None


class MissingLabel(Struct):
    """A label that the taxonomy lacks, and the ids of the categories that it resembles."""

    label: str
    pages: int
    nearest: list[str]
    reason: str


class Evaluation(Scores):
    """How a model did on labelled pages. `docs/evaluation.md` defines each figure."""

    hierarchical_precision: float
    hierarchical_recall: float
    hierarchical_f1: float
    calibration_error: float | None
    """None when every page was `unknown`."""
    model: str
    min_confidence: float
    seen_pages: int
    """Pages with the id of a training page. They are part of every other figure."""
    unseen: Scores | None
    """Scores without those pages, when there are both kinds."""
    missing_label_pages: int
    coverage: dict[str, Coverage]
    rare: Band | None
    common: Band | None
    levels: list[Level]
    sizes: list[Band]
    reliability: list[Bin]
    missing_labels: list[MissingLabel]
    worst: list[CategoryScore]
    ambiguous_pairs: list[Pair]
    moves: list[Move]
    per_category: list[CategoryScore]
    tree: list[Branch]
    """Every category, depth first."""
