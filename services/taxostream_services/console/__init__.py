"""The console: pages for operators, editors and labellers, and the HTTP API."""

from taxostream_services.console.access import Access
from taxostream_services.console.app import build_app
from taxostream_services.console.installation import Installation
from taxostream_services.console.server import listen, serve
from taxostream_services.runtime.service import Service


def run_console(service: Service) -> None:
    """Answer requests until the service stops."""
    settings = service.settings
    access = Access(settings.console_host, settings.console_token.get_secret_value())
    with listen(settings.console_host, settings.console_port) as listener:
        serve(build_app(Installation(service), access), listener, service.stop)
