"""What several commands say about a model."""

from typing import TYPE_CHECKING

from taxostream.reports.words import counted
from taxostream_services.cli.terminal import say, table

if TYPE_CHECKING:
    from taxostream import Model
    from taxostream.adjusting.decision import Decision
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
    from taxostream.reports.moves import steps

    if not model.manifest.moves:
        say("No moves were recorded.")
    for step in steps(model.manifest.moves):
        say(f"{step.outcome}:")
        for kind, node, where, reason in step.lines:
            said = f"  {kind:<7}  {node}  {where}".rstrip()
            say(f"{said}: {reason}" if reason else said)


def show_decision(decision: "Decision") -> None:
    from taxostream.reports.loop_words import behind

    name = f"Version {decision.version}" if decision.version else "The candidate"
    say(
        f"{name} was {decision.outcome}: {decision.reason}.",
        f"Trigger: {decision.trigger}, with {counted(decision.new_labels, 'new label')}.",
    )
    older = [decision.older] if decision.older else []
    older += [found for found in decision.regressions if found.categories]
    rows = [
        (
            kind,
            *(f"{n:,}" for n in (c.pages, c.serving, c.candidate, c.gained, c.lost)),
            f"{c.p:.2g}",
            ", ".join(c.categories) or "all",
        )
        for kind, comparisons in (("gate", decision.gate), ("older", older))
        for c in comparisons
    ]
    if rows:
        header = ["on", "pages", "right before", "right now", "gained", "lost", "p", "categories"]
        table(rows, header)
    if decision.outcome == "held":
        say(f"Behind it: {behind(decision)}.")
        say(f"To serve it: taxostream models publish {decision.version}")
