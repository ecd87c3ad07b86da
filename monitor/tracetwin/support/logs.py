"""Logging: JSON Lines for machines, and plain lines on a terminal.

A message is a constant, with its details in `extra`. An exception is logged as its type and
where it came from, because its text may quote a conversation or a secret.
"""

import json
import logging
import sys
import traceback
from datetime import UTC, datetime
from typing import Any

_STANDARD_FIELDS = {*vars(logging.makeLogRecord({})), "message", "asctime", "color_message"}


def configure_logs(level: int = logging.INFO) -> None:
    handler = _StandardError()
    handler.setFormatter(_PlainLines() if sys.stderr.isatty() else _JsonLines())
    # Other libraries' information includes URLs, and a webhook's URL is its secret.
    logging.basicConfig(handlers=[handler], level=logging.WARNING, force=True)
    logging.getLogger("apscheduler").setLevel(logging.CRITICAL)
    for package in ("tracetwin", "tracetwin_connectors"):
        logging.getLogger(package).setLevel(level)


def _details(record: logging.LogRecord) -> dict[str, Any]:
    details = {key: value for key, value in vars(record).items() if key not in _STANDARD_FIELDS}
    if record.exc_info and (error := record.exc_info[1]):
        frames = traceback.extract_tb(error.__traceback__)
        details["exception"] = type(error).__name__
        details["stack"] = [f"{frame.filename}:{frame.lineno}" for frame in frames[-12:]]
    return details


class _StandardError(logging.Handler):
    """Looks the stream up each time: a progress bar replaces it, to print lines above itself."""

    def emit(self, record: logging.LogRecord) -> None:
        try:
            sys.stderr.write(f"{self.format(record)}\n")
        except Exception:
            self.handleError(record)


class _JsonLines(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        entry = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "logger": record.name,
            "message": record.getMessage(),
        }
        return json.dumps(_details(record) | entry, default=str)


class _PlainLines(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        details = [f"{k}={json.dumps(v, default=str)}" for k, v in _details(record).items()]
        head = f"{self.formatTime(record, '%H:%M:%S')} {record.levelname.lower():7}"
        return " ".join([head, record.getMessage(), *details])
