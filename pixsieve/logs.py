"""A service's log: one line for each event on stderr, as JSON or text, with no secrets."""

import json
import logging
import re
import sys
import traceback
from datetime import UTC, datetime
from logging.handlers import WatchedFileHandler
from typing import Any, Literal

from pixsieve.cli.output import printable
from store.names.urls import redact

LogFormat = Literal["auto", "json", "text"]

_OWN_PACKAGES = ("pixsieve", "scheduler", "worker", "reports", "store", "classifiers")
_STANDARD_FIELDS = {*vars(logging.makeLogRecord({})), "message", "asctime"}
# A query may hold a password, a token or a signature.
_QUERY = re.compile(r"""(://[^\s?'"]*+)\?[^\s'"]++""")


def start_logging(format: LogFormat, level: str, file: str | None = None) -> None:
    """Libraries are heard only from warnings up: below that, they log headers and keys."""
    handler = WatchedFileHandler(file) if file else logging.StreamHandler()
    on_terminal = not file and sys.stderr.isatty()
    handler.setFormatter(_Lines(as_json=format == "json" or (format == "auto" and not on_terminal)))
    logging.basicConfig(handlers=[handler], level=logging.WARNING, force=True)
    logging.captureWarnings(True)
    for package in _OWN_PACKAGES:
        logging.getLogger(package).setLevel(level.upper())


class _Lines(logging.Formatter):
    def __init__(self, *, as_json: bool) -> None:
        super().__init__()
        self._as_json = as_json

    def format(self, record: logging.LogRecord) -> str:
        head = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "message": _without_secrets(record.getMessage().strip()),
        }
        details = {"logger": record.name, "pid": record.process, **_extras(record)}
        if self._as_json:
            return json.dumps(head | details)
        return printable(" ".join([*head.values(), *(f"{name}={value}" for name, value in details.items())]))


def _extras(record: logging.LogRecord) -> dict[str, Any]:
    extras = {name: value for name, value in vars(record).items() if name not in _STANDARD_FIELDS}
    if record.exc_info:
        # Without its causes: a database's error quotes the rows, and a row may hold a URL's credentials.
        extras["error"] = "".join(traceback.format_exception(*record.exc_info, chain=False))
    return {
        name: value if isinstance(value, int | float) else _without_secrets(str(value))
        for name, value in extras.items()
    }


def _without_secrets(text: str) -> str:
    return _QUERY.sub(r"\1?...", redact(text))
