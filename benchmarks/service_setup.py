"""A throwaway installation, and the real classifier as a process beside it."""

import os
import secrets
import socket
import subprocess
import tempfile
import time
import urllib.request
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import cycle, islice
from pathlib import Path

from measuring import TAXOSTREAM
from msgspec.structs import replace

from taxostream import Model, Page, codec
from taxostream.bus import Message
from taxostream_services.settings import Settings
from taxostream_services.versions import store_model

CLASSIFIER = [*TAXOSTREAM, "run", "classifier"]


def messages(pages: list[Page], count: int) -> list[Message]:
    """The pages over and over without labels, numbered from 0 in both id and key."""
    return [
        Message(codec.encode(replace(page, id=str(number), label=None)), b"%d" % number)
        for number, page in enumerate(islice(cycle(pages), count))
    ]


class Installation:
    """Topics of its own. `client` is a Kafka client, or None for the embedded bus and registry."""

    def __init__(self, client: str | None) -> None:
        self._home = tempfile.TemporaryDirectory()
        self._settings = {"home": self._home.name, "prefix": f"bench-{secrets.token_hex(4)}."}
        self._settings |= {
            key: os.environ[f"TAXOSTREAM_{key.upper()}"] if client else ""
            for key in ("bus", "registry")
        }
        # The benchmark's own traffic goes through the client that takes least from the service.
        settings = Settings(**self._settings, kafka_client="confluent")
        self.bus, self.registry = settings.open_bus(), settings.open_registry()
        self.bus.ensure_topics()
        with socket.create_server(("127.0.0.1", 0)) as free:
            self._port = free.getsockname()[1]
        self._settings |= {"kafka_client": client or "", "metrics_port": str(self._port)}
        self.log = Path(self._home.name, "log")

    def __enter__(self) -> "Installation":
        return self

    def __exit__(self, *_: object) -> None:
        self.bus.close()
        self.registry.close()
        self._home.cleanup()

    def publish(self, model: Model) -> float:
        """Store and serve `model`. Returns `perf_counter` from just before the pointer moved."""
        if model.version not in [stored.version for stored in self.registry.versions()]:
            store_model(self.registry, model, "benchmark")
        moment = time.perf_counter()
        self.registry.publish(model.version, self.registry.state())
        return moment

    def results(self) -> int:
        return sum(self.bus.end_offsets("results").values())

    def metrics(self) -> str:
        with (
            suppress(OSError),
            urllib.request.urlopen(f"http://127.0.0.1:{self._port}/metrics") as r,
        ):
            return r.read().decode()
        return ""

    @contextmanager
    def running(self, command: Sequence[str] = CLASSIFIER) -> Iterator[int]:
        """Yield the process id. What it prints is in `log` afterwards."""
        variables = {f"TAXOSTREAM_{key.upper()}": value for key, value in self._settings.items()}
        with self.log.open("w") as log:
            self._process = subprocess.Popen(
                command, cwd=self._home.name, env=os.environ | variables, stdout=log, stderr=log
            )
        try:
            yield self._process.pid
        finally:
            self._process.terminate()
            with suppress(subprocess.TimeoutExpired):
                self._process.wait(15)
            self._process.kill()
            self._process.wait()

    def wait(self, done: Callable[[], object], pause: float = 0.05) -> None:
        """Raise if the running process ends first, or after two minutes."""
        deadline = time.monotonic() + 120
        while not done():
            if self._process.poll() is not None or time.monotonic() > deadline:
                raise RuntimeError(
                    f"the service ended or is stuck:\n{self.log.read_text()[-2000:]}"
                )
            time.sleep(pause)
