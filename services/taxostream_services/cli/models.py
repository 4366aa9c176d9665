"""`taxostream models`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from taxostream.errors import InputError
from taxostream_services.cli.options import AsJson, with_settings
from taxostream_services.cli.summaries import (
    held_out_score,
    model_facts,
    show_decision,
    show_moves,
    trained_on,
)
from taxostream_services.cli.terminal import note, say, table, write_json

if TYPE_CHECKING:
    from taxostream.adjusting.decision import Decision
    from taxostream.registry import State
    from taxostream_services.settings import Settings

app = typer.Typer(help="See the stored versions, and choose which serves.", no_args_is_help=True)

_SHOWN_DECISIONS = 10
_PAUSED = "Automatic publishing is paused until `taxostream models resume`."


@app.command("list")
@with_settings()
def list_versions(settings: "Settings", as_json: AsJson = False) -> None:
    """List the stored versions, oldest first, and the gate's decisions."""
    from taxostream.feedback.events import timestamp
    from taxostream_services.operations.rollout import NOTHING_SERVES
    from taxostream_services.operations.runs import decisions
    from taxostream_services.versions import description_of

    with settings.open_registry() as registry:
        state, entries, made = registry.state(), registry.versions(), decisions(registry)
    if as_json:
        versions = [
            {"version": e.version, "state": _role(e.version, state, made), "bytes": e.size}
            | e.description
            for e in entries
        ]
        write_json({**_state_facts(state), "versions": versions, "decisions": made})
        return
    rows = [
        (
            entry.version,
            _role(entry.version, state, made),
            about.origin,
            about.learner,
            f"{about.pages:,}",
            f"{about.categories:,}",
            f"{about.scores.accuracy:.3f}",
            f"{about.scores.macro_f1:.3f}",
        )
        for entry, about in zip(entries, map(description_of, entries), strict=True)
    ]
    if rows:
        header = "version state from learner pages categories accuracy macro-F1"
        table(rows, header.split())
    else:
        say(f"{NOTHING_SERVES[0].upper()}{NOTHING_SERVES[1:]}.")
    if made:
        say("")
        latest = [
            (timestamp(d.at), d.trigger, d.outcome, d.version or "-", d.reason)
            for d in made[-_SHOWN_DECISIONS:]
        ]
        table(latest, ["decided", "trigger", "outcome", "version", "reason"])
    if state.paused:
        say(_PAUSED)


@app.command()
@with_settings()
def show(
    settings: "Settings",
    version: Annotated[
        str | None, typer.Argument(metavar="VERSION", help="By default the serving one.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Show a version's score, lineage, gate figures and moves."""
    from taxostream_services.operations.rollout import NOTHING_SERVES
    from taxostream_services.operations.runs import decisions
    from taxostream_services.versions import fetch_model

    with settings.open_registry() as registry:
        state = registry.state()
        if not (version := version or state.serving):
            raise InputError(NOTHING_SERVES)
        model, made = fetch_model(registry, version), decisions(registry)
    role = _role(version, state, made)
    decision = next((found for found in made if found.version == version), None)
    if as_json:
        write_json({**model_facts(model), "state": role, "decision": decision})
        return
    manifest = model.manifest
    say(f"Version {version} ({role}), learner {manifest.learner}.")
    say(trained_on(model), held_out_score(manifest.scores))
    if manifest.lineage.parent:
        say(f"Made from version {manifest.lineage.parent}.")
    if manifest.lineage.trained_through is not None:
        topic = f" (topic {manifest.lineage.topic})" if manifest.lineage.topic else ""
        say(f"Learnt from feedback{topic} through offset {manifest.lineage.trained_through:,}.")
    if decision:
        show_decision(decision)
    show_moves(model)


@app.command()
@with_settings()
def publish(
    settings: "Settings",
    which: Annotated[
        str, typer.Argument(metavar="MODEL|VERSION", help="A model file, or a stored version.")
    ],
    as_json: AsJson = False,
) -> None:
    """Check a model and make it the serving version."""
    import taxostream
    from taxostream_services.operations import rollout
    from taxostream_services.operations.topics import open_corpus

    with settings.open_bus() as bus, settings.open_registry() as registry:
        model = None
        if which not in {entry.version for entry in registry.versions()}:
            if not Path(which).exists():
                raise InputError(f"{which}: no such file or version; see `taxostream models list`")
            model = taxostream.load(which)
        bus.ensure_topics()
        with open_corpus(settings, bus) as corpus:
            if model is None:
                state = rollout.publish_stored(registry, corpus, which)
            else:
                state, changes = rollout.publish_model(bus, registry, corpus, model)
                if changes:
                    note(f"notice: its taxonomy now applies to feedback ({len(changes):,} changes)")
        registry.prune(settings.keep_versions)
    _report(state, as_json)


@app.command()
@with_settings()
def rollback(settings: "Settings", as_json: AsJson = False) -> None:
    """Go back to the version before, and pause automatic publishing."""
    from taxostream_services.operations import rollout

    with settings.open_bus() as bus, settings.open_registry() as registry:
        _report(rollout.rollback(bus, registry), as_json)


@app.command()
@with_settings()
def resume(settings: "Settings", as_json: AsJson = False) -> None:
    """Let the adjuster publish again after a rollback."""
    from taxostream_services.operations import rollout

    with settings.open_registry() as registry:
        _report(rollout.resume(registry), as_json)


def _role(version: str, state: "State", made: "list[Decision]") -> str:
    held = any(found.version == version and found.outcome == "held" for found in made)
    roles = {state.previous: "previous", state.serving: "serving"}
    return roles.get(version, "held" if held else "stored")


def _state_facts(state: "State") -> dict[str, object]:
    return {"serving": state.serving, "previous": state.previous, "paused": state.paused}


def _report(state: "State", as_json: bool) -> None:
    if as_json:
        write_json(_state_facts(state))
    else:
        say(f"Version {state.serving} is serving.")
        say(_PAUSED if state.paused else "Automatic publishing is not paused.")
