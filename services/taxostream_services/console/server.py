"""The listening socket, and uvicorn on it."""

import logging
import socket
from concurrent.futures import ThreadPoolExecutor, wait
from typing import Final

import uvicorn
from starlette.types import ASGIApp

from taxostream.errors import TaxostreamError
from taxostream_services.runtime.stop import Stop

log = logging.getLogger(__name__)

USUAL_PORT: Final = 8470


def listen(host: str, port: int | None) -> socket.socket:
    """Listen on `port`. Without one, on the usual port, or a free one if that is taken."""
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    for attempt in [USUAL_PORT, 0] if port is None else [port]:
        try:
            listener = socket.create_server((host, attempt), family=family, backlog=1024)
        except OSError as error:
            cause = error.strerror
        else:
            # Connections inherit it. Without it, a body waits 40 ms behind its headers.
            listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            return listener
    raise TaxostreamError(
        f"cannot serve the console on {host}, port {port or USUAL_PORT}: {cause}; "
        "change console_host, or console_port (0 picks a free one)"
    )


def serve(app: ASGIApp, listener: socket.socket, stop: Stop) -> None:
    """Return after a stop, once the requests in hand are answered."""
    config = uvicorn.Config(
        app,
        http="httptools",
        ws="none",
        lifespan="off",
        log_config=None,
        access_log=False,
        server_header=False,
        proxy_headers=False,
        timeout_graceful_shutdown=3,
    )
    server = uvicorn.Server(config)
    host, port = listener.getsockname()[:2]
    url = f"http://{f'[{host}]' if ':' in host else host}:{port}/"
    # On the main thread, uvicorn would take over the signals.
    with ThreadPoolExecutor(1) as thread:
        running = thread.submit(server.run, [listener])
        log.info("console on %s", url, extra={"url": url, "port": port})
        while not stop.requested() and not running.done():
            wait([running], 0.1)
        server.should_exit = True
        running.result()
