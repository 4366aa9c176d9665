"""What several commands say about a model."""

from typing import TYPE_CHECKING

from taxostream_services.cli.terminal import counted, say, table

if TYPE_CHECKING:
    from taxostream import Model
    from taxostream.model.manifest import Scores


def model_facts(model: "Model") -> dict[str, object]:
    """For `--json`."""
    manifest = model.manifest
    return {
        "version": model.version,
        "learner": manifest.learner,
        "seed": manifest.seed,
        "pages": manifest.pages,
        "categories": len(model.taxonomy),
        "scores": manifest.scores,
        "settings": manifest.settings,
        "adjustment": manifest.adjustment,
        "lineage": manifest.lineage,
        "moves": manifest.moves,
    }


def trained_on(model: "Model") -> str:
    categories = counted(len(model.taxonomy), "category", "categories")
    return f"Trained on {counted(model.manifest.pages, 'page')}; the taxonomy has {categories}."


def held_out_score(scores: "Scores") -> str:
    if not scores.pages:
        return "No held-out score: there are too few pages to leave any out."
    return (
        f"Held-out score, on {counted(scores.pages, 'page')}: "
        f"accuracy {scores.accuracy:.3f}, macro-F1 {scores.macro_f1:.3f}."
    )


def show_moves(model: "Model") -> None:
    if not model.manifest.moves:
        say("No moves were recorded.")
        return
    rows = [
        (move.kind, move.node, move.source, move.target, f"{move.gain:+.3f}", move.evidence)
        for move in model.manifest.moves
    ]
    table(rows, ["move", "node", "from", "to", "gain", "evidence"])
