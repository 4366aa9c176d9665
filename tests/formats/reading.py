"""What is stored beside each fixture, and compared with what this release reads in it."""

from collections import Counter
from contextlib import closing

from faults.rig import records

from taxostream.bus import TOPICS
from taxostream.drift.monitor import Monitor
from taxostream.feedback.tables import Tables
from taxostream_services.adjuster.backup import Backup
from taxostream_services.operations.incidents import latest_summary
from taxostream_services.operations.labels import export
from taxostream_services.operations.runs import decisions
from taxostream_services.operations.topics import local_folder, open_corpus
from taxostream_services.versions import description_of, fetch_model


def answers(model, pages):
    return model.classify(pages, top=2, explain=True)


def contents(user):
    """Reads every message, version and table of a home folder."""
    settings = user.open()
    with settings.open_bus() as bus, settings.open_registry() as registry:
        state, local = registry.state(), local_folder(settings, bus)
        with open_corpus(settings, bus) as corpus:
            labels = Counter(f"{page.kind} {'/'.join(page.label)}" for page in export(corpus))
            rolled_back = [event.version for event in corpus.rollbacks()]
        with closing(Tables(local, "monitor")) as tables:
            monitor = Monitor(tables)
            scores = {c.id: monitor.scores.window("truth", c.id) for c in monitor.corpus.taxonomy}
        return {
            "messages": {topic: len(records(bus, topic)) for topic in TOPICS},
            "lag": bus.lag("pages", "classifier"),
            "state": [state.serving, state.previous, state.paused],
            "versions": {
                fetch_model(registry, entry.version).version: description_of(entry).origin
                for entry in registry.versions()
            },
            "decisions": [[made.outcome, made.version] for made in decisions(registry)],
            "audits in the summary": latest_summary(registry).audits,
            "labels": dict(labels),
            "rolled back": rolled_back,
            "open incidents": sorted(incident.id for incident in monitor.incidents.open()),
            "right answers": {id: sum(s.trial.success for s in own) for id, own in scores.items()},
            "backup": Backup(local).exists(),
        }
