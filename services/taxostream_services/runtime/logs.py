"""Logs on stderr: readable on a terminal, one JSON object a line otherwise.

Log with `logging.getLogger(__name__)`, and pass what a program may want to read as `extra`. Never
log a page's content or a setting's value.
"""

import json
import logging
import re
import sys
import threading
import traceback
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
    sys.excepthook = lambda kind, error, trace: _log_crash(error)
    threading.excepthook = lambda crash: _log_crash(crash.exc_value)


def _log_crash(error: BaseException | None) -> None:
    logging.getLogger(__name__).critical("an unforeseen error ended a thread", exc_info=error)


def _trace(error: BaseException) -> str:
    """Its places and its type, without the message, which may quote a page."""
    cause = f": {error.strerror}" if isinstance(error, OSError) and error.strerror else ""
    return "".join(traceback.format_tb(error.__traceback__)) + type(error).__name__ + cause


class _Formatter(logging.Formatter):
    def __init__(self, service: str, readable: bool) -> None:
        super().__init__()
        self._service = service
        self._readable = readable

    def format(self, record: logging.LogRecord) -> str:
        time = datetime.fromtimestamp(record.created, UTC)
        level = record.levelname.lower()
        message = record.getMessage()
        trace = _trace(error) if record.exc_info and (error := record.exc_info[1]) else ""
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
