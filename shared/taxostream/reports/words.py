"""What the terminal and the HTML report both say."""

from collections.abc import Sequence

from taxostream.evaluation.figures import Band, Evaluation


def percent(share: float | None) -> str:
    return "–" if share is None else f"{share:.1%}"


def score(value: float | None) -> str:
    return "–" if value is None else f"{value:.3f}"


def counted(number: int, one: str = "page", many: str = "") -> str:
    return f"{number:,} {one if number == 1 else many or one + 's'}"


def path(names: Sequence[str]) -> str:
    return " > ".join(names)


def beside(names: Sequence[str], other: Sequence[str]) -> Sequence[str]:
    """A path that follows `other`, with "…" for two or more levels that they share."""
    limit = min(len(names) - 1, len(other))
    shared = next((at for at in range(limit) if names[at] != other[at]), limit)
    return ["…", *names[shared:]] if shared > 1 else names


def band_name(band: Band) -> str:
    """A band's range of training pages."""
    if band.most is None:
        return f"{band.fewest:,}+"
    return f"{band.fewest}–{band.most}" if band.most else "none"


def headline(found: Evaluation) -> list[tuple[str, str, str]]:
    """The main figures: name, value and meaning."""
    return [
        ("Accuracy", percent(found.accuracy), "pages given exactly the right category"),
        ("Macro-F1", score(found.macro_f1), "every category counts the same; 1 is best"),
        ("Macro-precision", score(found.macro_precision), "of a category's answers, those right"),
        ("Macro-recall", score(found.macro_recall), "of a category's pages, those found"),
        ("Hierarchical F1", score(found.hierarchical_f1), "with credit for a partly right path"),
        (
            "Calibration error",
            score(found.calibration_error),
            "how far off confidence is; 0 is best",
        ),
    ]


def caveats(found: Evaluation) -> list[str]:
    """What a reader must know before trusting the figures."""
    notes = []
    whole = counted(found.pages)
    if found.seen_pages:
        note = (
            f"The model trained on the ids of {found.seen_pages:,} of {whole}. "
            "Unless the ids are mere row numbers, these scores are too high"
        )
        if rest := found.unseen:
            note += (
                f". On the other {counted(rest.pages)}, accuracy is {percent(rest.accuracy)} "
                f"and macro-F1 {score(rest.macro_f1)}."
            )
        else:
            note += ": evaluate on other pages."
        notes.append(note)
    if found.missing_labels:
        notes.append(
            f"The model's taxonomy lacks {counted(len(found.missing_labels), 'label')}, "
            f"so {found.missing_label_pages:,} of {whole} could only count as wrong."
        )
    return notes
