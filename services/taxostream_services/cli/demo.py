"""`taxostream demo`."""

import logging

from taxostream_services.cli.options import AsJson
from taxostream_services.cli.terminal import note, say, table, write_json


def demo(as_json: AsJson = False) -> None:
    """Run the whole loop on a built-in sample: drift, incident, repair and recovery.

    It needs no setup and leaves nothing.
    """
    from taxostream_services.cli.story import tell
    from taxostream_services.runtime.compiling import announce_compiling
    from taxostream_services.sample.installation import temporary_installation

    announce_compiling(note)
    logging.disable(logging.WARNING)  # the story tells what the services would log
    with temporary_installation() as installation:
        report = tell(installation, (lambda *lines: None) if as_json else say)
    if as_json:
        write_json(report)
        return
    say("", "Now with your own pages:")
    table(
        [
            ("   taxostream train pages.csv --out pages.model", "# columns: text, label"),
            ("   taxostream classify pages.model new.csv", ""),
            ("   taxostream init pages.csv && taxostream up", "# the services"),
        ]
    )
