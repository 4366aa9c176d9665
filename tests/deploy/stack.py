"""docker-compose.yml as plain processes: its own commands, variables and health checks.

Only places differ: addresses become free ports of loopback, and volumes become folders.
"""

import json
import os
import re
import shutil
import subprocess
import sys
import urllib.parse
import urllib.request
from pathlib import Path

import pytest
import yaml
from bus.support import Kafka, free_ports, until

ROOT = Path(__file__).parents[2]
SERVICES = yaml.safe_load((ROOT / "docker-compose.yml").read_text())["services"]
DOCKERFILE = (ROOT / "deploy/Dockerfile").read_text()
PROMETHEUS = yaml.safe_load((ROOT / "deploy/prometheus/prometheus.yml").read_text())
DASHBOARDS = [json.loads(f.read_text()) for f in ROOT.glob("deploy/grafana/dashboards/*.json")]

_PORTS = ("19092", "19093", "9092", "6379", "8470", "9090")


def tool(name):
    return shutil.which(name) or pytest.skip(f"{name} is not on the PATH; .ci/run installs it")


def fetch(url, data=None, **headers):
    request = urllib.request.Request(url, data, headers)
    with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request) as answer:
        return answer.read().decode()


class _Broker(Kafka):
    """With no setting but those given, as in Apache's image."""

    def prepare(self):
        command = super().prepare()
        Path(command[-1]).write_text("".join(f"{k}={v}\n" for k, v in self.config.items()))
        return command


class Stack:
    """A container's name is that of its service, with `-2` and so on for more replicas."""

    def __init__(self, folder, containers):
        self.folder, self.processes = folder, {}
        ports = free_ports(len(_PORTS) + len(containers))
        self.ports = dict(zip((*_PORTS, *containers), ports, strict=True))
        self.containers = containers
        self.kafka = _Broker(
            {
                name.removeprefix("KAFKA_").lower().replace("_", "."): self._here("kafka", value)
                for name, value in SERVICES["kafka"]["environment"].items()
            }
        )
        self.kafka.data = Path(self.kafka.config["log.dirs"])

    def close(self):
        for process in self.processes.values():
            process.kill()
            process.wait()
        self.kafka.close()

    def volume(self, name):
        return self.folder / "volumes" / name

    def log(self, container):
        return (self.folder / f"{container}.log").read_text()

    def url(self, port):
        """Of a port that the compose file publishes, or of a container's metrics."""
        return f"http://127.0.0.1:{self.ports[port]}"

    def start(self, container, *more):
        command = [*self._command(container, _service(container)["command"]), *more]
        if command[0].startswith("-"):  # flags for the image's entry point
            command.insert(0, container)
        with (self.folder / f"{container}.log").open("ab") as log:
            self.processes[container] = subprocess.Popen(
                command, env=self._env(container), cwd=self.folder, stdout=log, stderr=log
            )

    def complete(self, container):
        self.start(container)
        assert self.processes.pop(container).wait() == 0, self.log(container)

    def stop(self, *containers):
        for container in containers:
            self.processes[container].terminate()
        for container in containers:
            assert self.processes.pop(container).wait(60) == 0, self.log(container)

    def shell(self, script, container="adjuster", input=None):
        """As `docker compose exec CONTAINER sh -c SCRIPT`."""
        done = self._run(container, ["sh", "-c", script], input)
        assert done.returncode == 0, done.stderr
        return done.stdout

    def tar(self, *arguments, input=None):
        """As `docker compose run tar`, but with every volume in sight."""
        command = [part.replace("/volumes", "volumes") for part in SERVICES["tar"]["entrypoint"]]
        options = {"cwd": self.folder, "input": input, "stdout": subprocess.PIPE, "check": True}
        return subprocess.run([*command, *arguments], **options).stdout

    def healthy(self, container):
        assert self.processes[container].poll() is None, self.log(container)
        kind, *command = _service(container)["healthcheck"]["test"]
        command = ["sh", "-c", *command] if kind == "CMD-SHELL" else command
        return self._run(container, self._command(container, command)).returncode == 0

    def start_servers(self):
        self.volume("redis").mkdir(parents=True, exist_ok=True)
        place = f"--bind 127.0.0.1 --port {self.ports['6379']} --dir {self.volume('redis')}"
        self.start("redis", *place.split())
        self.kafka.start()
        until(lambda: self.healthy("redis"))

    def start_prometheus(self):
        """Each name that it would ask Docker's DNS for becomes the addresses of those replicas."""
        jobs = []
        for job in PROMETHEUS["scrape_configs"]:
            (names,) = (found["names"] for found in job["dns_sd_configs"])
            replicas = [c for c in self.containers if c.partition("-")[0] in names]
            targets = [f"127.0.0.1:{self.ports[replica]}" for replica in replicas]
            jobs.append({"job_name": job["job_name"], "static_configs": [{"targets": targets}]})
        quick = {"scrape_interval": "500ms", "evaluation_interval": "500ms"}
        config = shutil.copytree(ROOT / "deploy/prometheus", self.volume("./deploy/prometheus"))
        settings = PROMETHEUS | {"global": quick, "scrape_configs": jobs}
        (config / "prometheus.yml").write_text(yaml.safe_dump(settings))
        self.start("prometheus", f"--web.listen-address=127.0.0.1:{self.ports['9090']}")

    def ask(self, path, **parameters):
        """Prometheus's HTTP API."""
        url = f"{self.url('9090')}/api/v1/{path}?{urllib.parse.urlencode(parameters)}"
        return json.loads(fetch(url))["data"]

    def _run(self, container, command, input=None):
        options = {"env": self._env(container), "cwd": self.folder, "input": input}
        return subprocess.run(command, capture_output=True, text=True, **options)

    def _command(self, container, parts):
        return [self._here(container, part.replace("$$", "$")) for part in parts]

    def _env(self, container):
        service = _service(container)
        given = dict(service.get("environment", {}))
        if "TAXOSTREAM_BUS" in given:
            given["TAXOSTREAM_HOME"] = re.search(r"TAXOSTREAM_HOME=(\S+)", DOCKERFILE)[1]
        env = {name: os.environ[name] for name in ("HOME", "XDG_CACHE_HOME") if name in os.environ}
        env["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
        return env | {name: self._here(container, value) for name, value in given.items()}

    def _here(self, container, text):
        ports = self.ports | {"9471": self.ports.get(container)}
        text = re.sub(r"0\.0\.0\.0|(?<=//)(kafka|redis|)(?=:\d)", "127.0.0.1", text)
        text = re.sub(rf"\b({'|'.join(_PORTS)}|9471)\b", lambda port: str(ports[port[0]]), text)
        assert set(re.findall(r"://([^:/]*)", text)) <= {"127.0.0.1"}, text
        mounts = dict(mount.split(":")[1::-1] for mount in _service(container)["volumes"])

        def folder(path):
            assert path[0] in mounts, f"{container} has no volume at {path[0]}"
            volume = self.volume(mounts[path[0]])
            (volume.parent if container == "kafka" else volume).mkdir(parents=True, exist_ok=True)
            return str(volume)

        return re.sub(r"/var/lib/(kafka/data|\w+)|(/etc)?/prometheus(?!\.)", folder, text)


def _service(container):
    return SERVICES[container.partition("-")[0]]
