"""What the tests of both ports share."""

import secrets
import subprocess
import sys
import time
from pathlib import Path

LOCAL = Path(__file__).resolve().parents[2] / "deploy" / "local"
sys.path.append(str(LOCAL))

from servers import Kafka, Redis, free_ports  # noqa: E402

__all__ = ["Kafka", "Redis", "free_ports"]


def new_prefix():
    return f"test-{secrets.token_hex(4)}."


def until(condition, seconds=60):
    """Call `condition` until it gives something true, and return that."""
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.01)
    return found


def take(reader, count):
    records = []
    until(lambda: records.extend(reader.poll(0.1)) or len(records) >= count)
    return records


def certificate(folder):
    """A self-signed certificate for loopback, and its key."""
    cert, key = folder / "cert.pem", folder / "key.pem"
    command = "openssl req -x509 -newkey rsa:2048 -nodes -days 2 -subj /CN=test -addext"
    subprocess.run(
        [*command.split(), "subjectAltName=IP:127.0.0.1", "-out", cert, "-keyout", key],
        check=True,
        capture_output=True,
    )
    return cert, key
