"""Logs on stderr: readable on a terminal, one JSON object a line otherwise.

Log with `logging.getLogger(__name__)`, and pass what a program may want to read as `extra`. Never
log a page's content or a setting's value.
"""

import json
import logging
import re
import sys
from datetime import UTC, datetime

from taxostream_services.runtime.printable import printable

_STANDARD = {*vars(logging.makeLogRecord({})), "message", "asctime"}
_URL_PASSWORD = re.compile(r"(?<=://)[^\s/]*@")


def start_logging(service: str, level: str) -> None:
    """Send this process's logs to stderr."""
    handler = logging.StreamHandler()
    handler.setFormatter(_Formatter(service, readable=sys.stderr.isatty()))
    # Below CRITICAL, Kafka clients log every reconnection, and at DEBUG whole messages.
    logging.basicConfig(level=logging.CRITICAL, handlers=[handler], force=True)
    for ours in ("taxostream", "taxostream_services", "py.warnings"):
        logging.getLogger(ours).setLevel(level.upper())
    logging.captureWarnings(True)


class _Formatter(logging.Formatter):
    def __init__(self, service: str, readable: bool) -> None:
        super().__init__()
        self._service = service
        self._readable = readable

    def format(self, record: logging.LogRecord) -> str:
        time = datetime.fromtimestamp(record.created, UTC)
        level = record.levelname.lower()
        message = record.getMessage()
        trace = self.formatException(record.exc_info) if record.exc_info else ""
        if self._readable:
            head = f"{time.astimezone():%H:%M:%S} {self._service} {level:<7} {message}"
            line = "\n".join(map(printable, [head, *trace.splitlines()]))
        else:
            entry = {
                "ts": time.isoformat(timespec="milliseconds"),
                "level": level,
                "service": self._service,
                "message": message,
                **{key: value for key, value in vars(record).items() if key not in _STANDARD},
            }
            line = json.dumps(entry | ({"trace": trace} if trace else {}), default=str)
        return _URL_PASSWORD.sub("", line)
