"""Logs on standard error: one JSON object a line, or plain lines on a terminal."""

import logging
import os
import sys
from datetime import UTC, datetime

import orjson

_BUILT_IN = {*vars(logging.makeLogRecord({})), "message", "asctime", "color_message"}


class JsonFormatter(logging.Formatter):
    """Whatever a call passes as `extra` becomes fields of the line."""

    def __init__(self, service: str) -> None:
        super().__init__()
        self._service = service

    def format(self, record: logging.LogRecord) -> str:
        line = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "service": self._service,
            "logger": record.name,
            "message": record.getMessage().encode(errors="backslashreplace").decode(),
            **{key: value for key, value in vars(record).items() if key not in _BUILT_IN},
        }
        if record.exc_info:
            line["traceback"] = self.formatException(record.exc_info)
        return orjson.dumps(line, default=str).decode()


def configure_logs(service: str) -> None:
    """Rotorwatch logs at ROTORWATCH_LOG_LEVEL (default: info), and its libraries from warning up."""
    handler = logging.StreamHandler()
    plain = logging.Formatter(f"%(asctime)s %(levelname)-7s {service}: %(message)s", "%H:%M:%S")
    handler.setFormatter(plain if sys.stderr.isatty() else JsonFormatter(service))
    logging.basicConfig(handlers=[handler], level=logging.WARNING, force=True)
    level = logging.getLevelNamesMapping().get(os.environ.get("ROTORWATCH_LOG_LEVEL", "").upper())
    for package in ("rotorwatch", "rotorwatch_edge", "rotorwatch_cloud"):
        logging.getLogger(package).setLevel(level or logging.INFO)
