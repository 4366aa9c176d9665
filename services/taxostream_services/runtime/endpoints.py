"""`/metrics`, `/healthz` and `/readyz`."""

import contextlib
import json
import logging
import socket
import socketserver
import threading
from collections.abc import Iterator
from http.server import BaseHTTPRequestHandler

from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, CollectorRegistry, generate_latest

from taxostream.errors import TaxostreamError
from taxostream_services.runtime.health import Health

log = logging.getLogger(__name__)

USUAL_PORTS = {"classifier": 9471, "monitor": 9472, "adjuster": 9473, "console": 9474}


@contextlib.contextmanager
def serving_endpoints(
    service: str, host: str, port: int | None, metrics: CollectorRegistry, health: Health
) -> Iterator[None]:
    """Serve on `port`. Without one, on the service's usual port, or a free one if that is taken."""
    with _listen(host, [USUAL_PORTS[service], 0] if port is None else [port]) as server:
        server.metrics, server.health = metrics, health
        threading.Thread(target=server.serve_forever, args=(0.1,), daemon=True).start()
        port = server.server_address[1]
        url = f"http://{f'[{host}]' if ':' in host else host}:{port}/metrics"
        log.info("metrics on %s", url, extra={"url": url, "port": port})
        try:
            yield
        finally:
            server.shutdown()


class _Server(socketserver.ThreadingTCPServer):
    allow_reuse_address = True
    daemon_threads = True
    metrics: CollectorRegistry
    health: Health

    def __init__(self, host: str, port: int) -> None:
        self.address_family = socket.AF_INET6 if ":" in host else socket.AF_INET
        super().__init__((host, port), _Handler)

    def handle_error(self, request: object, client_address: object) -> None:
        log.debug("a request for metrics or health failed", exc_info=True)


def _listen(host: str, ports: list[int]) -> _Server:
    for port in ports:
        try:
            return _Server(host, port)
        except OSError as error:
            cause = error.strerror
    raise TaxostreamError(
        f"cannot serve metrics on {host}, port {ports[0]}: {cause}; "
        "change metrics_host, or metrics_port (0 picks a free one)"
    )


class _Handler(BaseHTTPRequestHandler):
    server: _Server
    timeout = 10

    def do_GET(self) -> None:
        path = self.path.partition("?")[0]
        if path == "/metrics":
            self._answer(200, CONTENT_TYPE_PLAIN_0_0_4, generate_latest(self.server.metrics))
        elif path in ("/healthz", "/readyz"):
            faults = self.server.health.faults()
            ready = not any(faults.values())
            body = {"ready": ready, "checks": {part: f or "ok" for part, f in faults.items()}}
            # A restart would not bring the bus back, so only readiness fails without it.
            status = 200 if ready or path == "/healthz" else 503
            self._answer(status, "application/json", json.dumps(body).encode() + b"\n")
        else:
            self._answer(404, "text/plain", b"Try /metrics, /healthz or /readyz.\n")

    def _answer(self, status: int, kind: str, body: bytes) -> None:
        self.send_response(status)
        self.send_header("Content-Type", kind)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, format: str, *args: object) -> None:
        pass
