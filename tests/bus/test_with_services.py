import os
import signal
import socket
import subprocess
import sys

import pytest
from bus.support import LOCAL


def test_it_passes_on_a_signal_and_the_exit_code_and_stops_the_servers(kafka_url, redis_url):
    script = (
        "trap 'exit 7' TERM; echo $TAXOSTREAM_BUS $TAXOSTREAM_REGISTRY; while :; do sleep 0.1; done"
    )
    command = [LOCAL / "with-services", "sh", "-c", script]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as wrapper:
        try:
            urls = wrapper.stdout.readline().split()
            ports = [int(url.removesuffix("/0").rpartition(":")[2]) for url in urls]
            assert [url.partition(":")[0] for url in urls] == ["kafka", "redis"]
            for port in ports:
                socket.create_connection(("127.0.0.1", port)).close()
        finally:
            wrapper.send_signal(signal.SIGTERM)
    assert wrapper.returncode == 7
    for port in ports:
        with pytest.raises(ConnectionRefusedError):
            socket.create_connection(("127.0.0.1", port))


def test_a_missing_program_is_named(tmp_path):
    done = subprocess.run(
        [sys.executable, LOCAL / "servers.py", sys.executable, "-V"],
        env=os.environ | {"PATH": str(tmp_path)},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 1
    assert done.stderr.startswith("with-services: redis-server is not on the PATH; install")
