"""Running the real command in a folder, as a user would."""

import functools
import json
import os
import subprocess
import sys
import urllib.error
import urllib.request
from pathlib import Path

from bus.support import until
from prometheus_client.parser import text_string_to_metric_families

import taxostream
from taxostream import codec
from taxostream_services.sample import sample_pages
from taxostream_services.settings import Settings

COMMAND = str(Path(sys.executable).with_name("taxostream"))
SEED = sample_pages(400, 1)


@functools.cache
def model(seed=1):
    return taxostream.train(sample_pages(400, seed))


def lines(events):
    return b"".join(codec.encode(event) + b"\n" for event in events)


def parsed(output):
    return [json.loads(line) for line in output.split("\n") if line]


class User:
    """`settings` become TAXOSTREAM_* variables. Leaving kills what was started."""

    def __init__(self, folder, **settings):
        self.folder, self.settings, self._started = folder, settings, []

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for process in self._started:
            with process:
                process.kill()

    def start(self, *args, **options):
        inherited = {k: v for k, v in os.environ.items() if not k.startswith("TAXOSTREAM_")}
        env = inherited | {f"TAXOSTREAM_{k.upper()}": str(v) for k, v in self.settings.items()}
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        command = [COMMAND, *map(str, args)]
        self._started.append(subprocess.Popen(command, cwd=self.folder, env=env, **pipes | options))
        return self._started[-1]

    def run(self, *args, input=b"", code=0):
        process = self.start(*args)
        out, err = (text.decode() for text in process.communicate(input, timeout=240))
        assert process.returncode == code, err
        assert "Traceback" not in err
        return subprocess.CompletedProcess(args, code, out, err)

    def report(self, *args, **options):
        return json.loads(self.run(*args, "--json", **options).stdout)

    def file(self, name, content):
        (self.folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return name

    def publish(self, trained):
        self.run("models", "publish", self.file("published.model", trained.to_bytes()))

    def tail(self, topic, count):
        args = ("--from-start", "--count", count, "--timeout", 90)
        events = parsed(self.run("tail", topic, *args).stdout)
        assert len(events) == count
        return events

    def open(self):
        """The same installation, for looking at it from inside."""
        return Settings(**{"home": self.folder / ".taxostream"} | self.settings)

    def service(self, *args):
        log = self.folder / f"service-{len(self._started)}.log"
        with log.open("wb") as file:
            return Running(self.start(*args, stderr=file), log)

    def classifier(self, *args):
        return self.service("run", "classifier", *args)


class Running:
    """A service's process, log and endpoints."""

    def __init__(self, process, log):
        self.process, self.log = process, log

    def logged(self, text):
        """Wait for a log entry whose message has `text`."""

        def find():
            alive = self.process.poll() is None
            written = self.log.read_text()
            found = [e for e in parsed(written.rpartition("\n")[0]) if text in e["message"]]
            assert found or alive, written
            return found

        return until(find, 180)[0]

    def get(self, path):
        url = self.logged("metrics on")["url"].removesuffix("/metrics") + path
        try:
            with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(url) as answer:
                return answer.status, answer.read().decode()
        except urllib.error.HTTPError as refusal:
            return refusal.code, refusal.read().decode()

    def ready(self):
        return self.get("/readyz")[0] == 200

    def series(self, name):
        """A metric's values by their one label."""
        families = text_string_to_metric_families(self.get("/metrics")[1])
        samples = [s for family in families for s in family.samples if s.name == name]
        return {next(iter(s.labels.values()), None): s.value for s in samples}

    def results(self):
        return sum(self.series("taxostream_results_total").values())
