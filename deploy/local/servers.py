"""Real Apache Kafka and Redis on free loopback ports, without Docker. Standard library only.

    with Kafka() as kafka, Redis() as redis:
        ...  # kafka.url, redis.url
        kafka.kill()
        kafka.start()  # on the same port, with the same data

Run as a program, this is `with-services`.
"""

import base64
import hashlib
import os
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
from abc import ABC, abstractmethod
from collections.abc import Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import TypeVar

HOST = "127.0.0.1"
POM = Path(__file__).with_name("pom.xml")
START_SECONDS = 180
INSTALL = {
    "java": "Java 17 or later (Debian: default-jre-headless)",
    "mvn": "Maven (Debian: maven)",
    "redis-server": "Redis (Debian: redis-server)",
}
JVM_FLAGS = (
    "-Xms64m",
    "-Xmx512m",
    "-XX:+UseSerialGC",
    "-XX:TieredStopAtLevel=1",
    "-XX:-UsePerfData",
    "-Dorg.slf4j.simpleLogger.defaultLogLevel=warn",
    "-Dorg.slf4j.simpleLogger.log.kafka.server.KafkaRaftServer=info",
)

S = TypeVar("S", bound="Server")


class ServerError(Exception):
    """A server could not be started."""


def program(name: str) -> str:
    path = shutil.which(name)
    if path is None:
        raise ServerError(f"{name} is not on the PATH; install {INSTALL[name]}")
    return path


def free_ports(count: int) -> list[int]:
    with ExitStack() as stack:
        sockets = [stack.enter_context(socket.create_server((HOST, 0))) for _ in range(count)]
        return [each.getsockname()[1] for each in sockets]


def kafka_jars() -> Path:
    """The folder of the broker's jars, which Maven fetches on first use."""
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "taxostream"
    jars = cache / f"kafka-{hashlib.sha256(POM.read_bytes()).hexdigest()[:12]}"
    if jars.is_dir():
        return jars
    goal = "org.apache.maven.plugins:maven-dependency-plugin:3.6.1:copy-dependencies"
    command = [program("mvn"), "-B", "-q", "-f", str(POM), goal]
    print(f"Fetching Apache Kafka into {jars}", file=sys.stderr)
    cache.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=cache) as scratch:
        draft = Path(scratch) / "jars"
        run_step([*command, f"-DoutputDirectory={draft}"], "Maven could not fetch Kafka")
        if not jars.is_dir():  # another run may have fetched them meanwhile
            draft.rename(jars)
    return jars


def run_step(command: list[str], failure: str) -> None:
    done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True)
    if done.returncode:
        raise ServerError(f"{failure}:\n{(done.stdout + done.stderr)[-3000:]}")


class Server(ABC):
    """A process and its temporary folder. Entering starts it; leaving kills it and deletes all.

    `config` overrides the server's settings, and is read at each start.
    """

    ready: str
    """What the server logs once it answers."""

    def __init__(self, config: Mapping[str, object] | None = None) -> None:
        self.config = dict(config or {})
        self.port, self.control_port = free_ports(2)
        self.folder = Path(tempfile.mkdtemp(prefix=f"taxostream-{type(self).__name__.lower()}-"))
        self.data = self.folder / "data"
        self.log = self.folder / "log"
        self.process: subprocess.Popen[bytes] | None = None

    @abstractmethod
    def prepare(self) -> list[str]:
        """Write what the server needs, and return the command that runs it."""

    def start(self) -> None:
        """Return once the server answers."""
        command = self.prepare()
        with self.log.open("wb") as log:
            # In a session of its own, so that Ctrl-C lets its clients finish before it stops.
            self.process = subprocess.Popen(
                command, stdin=subprocess.DEVNULL, stdout=log, stderr=log, start_new_session=True
            )
        deadline = time.monotonic() + START_SECONDS
        while self.ready not in (logged := self.log.read_text(errors="replace")):
            if self.process.poll() is not None or time.monotonic() > deadline:
                self.kill()
                raise ServerError(f"{type(self).__name__} did not start:\n{logged[-3000:]}")
            time.sleep(0.05)

    def stop(self) -> None:
        """Shut down in order."""
        self._end(signal.SIGTERM)

    def kill(self) -> None:
        """Crash."""
        self._end(signal.SIGKILL)

    def restart(self, empty: bool = False) -> None:
        """Stop if running, and start on the same port; with `empty`, without the data."""
        self.stop()
        if empty:
            shutil.rmtree(self.data)
        self.start()

    def close(self) -> None:
        self.kill()
        shutil.rmtree(self.folder, ignore_errors=True)

    def _end(self, number: int) -> None:
        if self.process is not None:
            self.process.send_signal(number)
            self.process.wait()
            self.process = None

    def __enter__(self: S) -> S:
        try:
            self.start()
        except BaseException:
            self.close()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


class Redis(Server):
    """With `tls-cert-file` in its config, it speaks TLS only."""

    ready = "Ready to accept connections"

    @property
    def url(self) -> str:
        return f"{'rediss' if 'tls-cert-file' in self.config else 'redis'}://{HOST}:{self.port}/0"

    def prepare(self) -> list[str]:
        self.data.mkdir(exist_ok=True)
        settings = {"bind": HOST, "port": self.port, "dir": self.data, "appendonly": "yes"}
        if "tls-cert-file" in self.config:
            settings |= {"port": 0, "tls-port": self.port}
        command = [program("redis-server"), "--save", ""]
        for name, value in (settings | self.config).items():
            command += [f"--{name}", str(value)]
        return command


class Kafka(Server):
    """One process as broker and controller. Clients use the listener named CLIENT."""

    ready = "Kafka Server started"

    @property
    def url(self) -> str:
        return f"kafka://{HOST}:{self.port}"

    def prepare(self) -> list[str]:
        java = [program("java"), *JVM_FLAGS, "-cp", str(kafka_jars() / "*")]
        listeners = f"CLIENT://{HOST}:{self.port},CONTROLLER://{HOST}:{self.control_port}"
        settings = {
            "process.roles": "broker,controller",
            "node.id": 1,
            "controller.quorum.voters": f"1@{HOST}:{self.control_port}",
            "controller.listener.names": "CONTROLLER",
            "inter.broker.listener.name": "CLIENT",
            "listeners": listeners,
            "advertised.listeners": listeners,
            "listener.security.protocol.map": "CLIENT:PLAINTEXT,CONTROLLER:PLAINTEXT",
            "log.dirs": self.data,
            "auto.create.topics.enable": "false",
            "offsets.topic.num.partitions": 1,
            "offsets.topic.replication.factor": 1,
            "transaction.state.log.num.partitions": 1,
            "transaction.state.log.replication.factor": 1,
            "transaction.state.log.min.isr": 1,
            "group.initial.rebalance.delay.ms": 0,
            "group.min.session.timeout.ms": 500,
            # How long a restart after a crash waits for the earlier process to be given up.
            "broker.heartbeat.interval.ms": 500,
            "broker.session.timeout.ms": 4000,
            "log.cleaner.dedupe.buffer.size": 2 << 20,
            "log.index.size.max.bytes": 1 << 20,
            "num.network.threads": 2,
            "num.io.threads": 2,
        } | self.config
        properties = self.folder / "server.properties"
        properties.write_text("".join(f"{name}={value}\n" for name, value in settings.items()))
        if not self.data.exists():
            cluster = base64.urlsafe_b64encode(b"\0" + os.urandom(15)).decode().rstrip("=")
            run_step(
                [*java, "kafka.tools.StorageTool", "format", "-t", cluster, "-c", str(properties)],
                "Kafka could not format its folder",
            )
        return [*java, "kafka.Kafka", str(properties)]


def run(command: list[str]) -> int:
    """Run `command` beside both servers and return its exit code, as a shell would."""
    child: subprocess.Popen[bytes] | None = None

    def on_signal(number: int, _: object) -> None:
        if child is None:
            sys.exit(128 + number)
        # A terminal has sent its Ctrl-C to the command too, and a second would cut it short.
        if number != signal.SIGINT or not os.isatty(0):
            child.send_signal(number)

    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, on_signal)
    if shutil.which(command[0]) is None:
        print(f"with-services: {command[0]}: no such command", file=sys.stderr)
        return 127
    with Redis() as redis, Kafka() as kafka:
        urls = {"TAXOSTREAM_BUS": kafka.url, "TAXOSTREAM_REGISTRY": redis.url}
        child = subprocess.Popen(command, env=os.environ | urls)
        code = child.wait()
    return code if code >= 0 else 128 - code


if __name__ == "__main__":
    if sys.argv[1:2] in ([], ["-h"], ["--help"]):
        print("usage: with-services COMMAND...", file=sys.stderr)
        sys.exit(0 if sys.argv[1:] else 2)
    try:
        sys.exit(run(sys.argv[1:]))
    except (ServerError, OSError) as error:
        sys.exit(f"with-services: {error}")
