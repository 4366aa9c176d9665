"""`taxostream up`."""

from typing import TYPE_CHECKING

from taxostream_services.cli.options import with_settings

if TYPE_CHECKING:
    from taxostream_services.settings import Settings


@with_settings(
    "min_confidence", "top", "explain", "console_host", "console_port", "metrics_host",
    "metrics_port",
)  # fmt: skip
def up(settings: "Settings") -> None:
    """Run every service, each as a process, and restart any that ends, until stopped.

    With a metrics port, the services take that one and the next ones.
    """
    from taxostream_services.runtime.supervisor import supervise

    supervise(settings)
