"""`taxostream models`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from taxostream.errors import InputError
from taxostream_services.cli.options import AsJson, with_settings
from taxostream_services.cli.summaries import held_out_score, model_facts, show_moves, trained_on
from taxostream_services.cli.terminal import say, table, write_json

if TYPE_CHECKING:
    from taxostream.registry import State
    from taxostream_services.settings import Settings

app = typer.Typer(help="See the stored versions, and choose which serves.", no_args_is_help=True)

_NONE = "no version is published; run `taxostream init` or `taxostream models publish`"
_PAUSED = "Automatic publishing is paused until `taxostream models resume`."


@app.command("list")
@with_settings()
def list_versions(settings: "Settings", as_json: AsJson = False) -> None:
    """List the stored versions, oldest first."""
    from taxostream_services.versions import description_of

    with settings.open_registry() as registry:
        state, entries = registry.state(), registry.versions()
    if as_json:
        versions = [{"version": e.version, "bytes": e.size, **e.description} for e in entries]
        write_json({**_state_facts(state), "versions": versions})
        return
    rows = [
        (
            entry.version,
            _role(entry.version, state),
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
        say(f"{_NONE[0].upper()}{_NONE[1:]}.")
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
    """Show a version's score, lineage and moves."""
    from taxostream_services.versions import fetch_model

    with settings.open_registry() as registry:
        state = registry.state()
        if not (version := version or state.serving):
            raise InputError(_NONE)
        model = fetch_model(registry, version)
    if as_json:
        write_json({**model_facts(model), "state": _role(version, state)})
        return
    manifest = model.manifest
    say(f"Version {version} ({_role(version, state)}), learner {manifest.learner}.")
    say(trained_on(model), held_out_score(manifest.scores))
    if manifest.lineage.parent:
        say(f"Made from version {manifest.lineage.parent}.")
    if manifest.lineage.trained_through is not None:
        say(f"Learnt from feedback through offset {manifest.lineage.trained_through:,}.")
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
    from taxostream_services.versions import fetch_model, store_model

    with settings.open_registry() as registry:
        state = registry.state()
        stored = {entry.version for entry in registry.versions()}
        if which in stored:
            model = fetch_model(registry, which)
        elif Path(which).exists():
            model = taxostream.load(which)
            store_model(registry, model, "file")
        else:
            raise InputError(f"{which}: no such file or version; see `taxostream models list`")
        if state.serving is None:
            with settings.open_bus() as bus:
                bus.ensure_topics()
        state = registry.publish(model.version, state)
    _report(state, as_json)


@app.command()
@with_settings()
def rollback(settings: "Settings", as_json: AsJson = False) -> None:
    """Go back to the version before, and pause automatic publishing."""
    from taxostream.registry import State
    from taxostream_services.versions import description_of, fetch_model

    with settings.open_registry() as registry:
        state = registry.state()
        if state.serving is None or state.previous is None:
            raise InputError(
                "there is no version to go back to; choose one with `taxostream models publish`"
            )
        now, before = (
            description_of(registry.describe(v)) for v in (state.serving, state.previous)
        )
        if now.taxonomy != before.taxonomy:
            raise InputError(
                f"version {state.previous} has another taxonomy, so its results would name other "
                f"categories; to serve it anyway, run `taxostream models publish {state.previous}`"
            )
        fetch_model(registry, state.previous)
        # With no `previous`, a second rollback cannot bring the bad version back.
        state = registry.set_state(state, State(state.previous, paused=True, note=state.note))
    _report(state, as_json)


@app.command()
@with_settings()
def resume(settings: "Settings", as_json: AsJson = False) -> None:
    """Let the adjuster publish again after a rollback."""
    from msgspec.structs import replace

    with settings.open_registry() as registry:
        state = registry.state()
        if state.serving is None:
            raise InputError(_NONE)
        if state.paused:
            state = registry.set_state(state, replace(state, paused=False))
    _report(state, as_json)


def _role(version: str, state: "State") -> str:
    return {state.previous: "previous", state.serving: "serving"}.get(version, "stored")


def _state_facts(state: "State") -> dict[str, object]:
    return {"serving": state.serving, "previous": state.previous, "paused": state.paused}


def _report(state: "State", as_json: bool) -> None:
    if as_json:
        write_json(_state_facts(state))
    else:
        say(f"Version {state.serving} is serving.")
        say(_PAUSED if state.paused else "Automatic publishing is not paused.")
