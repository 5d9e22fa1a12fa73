"""What `commission` and `diagnose` say on standard error: progress, warnings and errors."""

import logging
import os
import sys
import time
from codecs import BOM_UTF8
from pathlib import Path

from rotorwatch.errors import InputError

_PROGRESS_AFTER_S = 1.0
_PROGRESS_EVERY_S = 0.2


class Terminal(logging.Handler):
    """Progress shows on a terminal only, and only once the work has proved long."""

    def __init__(self) -> None:
        super().__init__(logging.WARNING)
        logging.getLogger("rotorwatch").addHandler(self)
        self.file: Path | None = None
        self._records = 0
        self._due = time.monotonic() + _PROGRESS_AFTER_S if sys.stderr.isatty() else float("inf")
        self._shown = False

    def advance(self, records: int) -> None:
        self._records += records
        if time.monotonic() > self._due and self.file:
            self._due, self._shown = time.monotonic() + _PROGRESS_EVERY_S, True
            print(f"\r\x1b[K{self._records:,} records; in {self.file.name!r:.50}", end="", file=sys.stderr)

    def clear(self) -> None:
        if self._shown:
            self._shown = False
            print("\r\x1b[K", end="", file=sys.stderr, flush=True)

    def say(self, line: str) -> None:
        self.clear()
        print(f"rotorwatch: {' '.join(line.splitlines())}", file=sys.stderr)

    def emit(self, record: logging.LogRecord) -> None:
        self.say(f"warning: {self.file}: {record.getMessage()}")

    def close(self) -> None:
        self.clear()
        logging.getLogger("rotorwatch").removeHandler(self)
        super().close()


def check_output(path: Path) -> None:
    """Before the work, and so that a slip such as `--out *.npy` destroys no recording."""
    from rotorwatch.formats.reading import is_recording

    if path.is_dir() or not path.parent.is_dir():
        raise InputError(f"{path}: {'is a folder' if path.is_dir() else 'its folder does not exist'}")
    if not os.access(path if path.exists() else path.parent, os.W_OK):
        raise InputError(f"{path}: not writable")
    if path.exists() and is_recording(path.name):
        raise InputError(f"{path}: looks like a recording, so it is not overwritten")


def check_page(path: Path) -> None:
    """A page may replace a page, and never a profile, a plant file or a model that a slip has named."""
    check_output(path)
    if path.is_file():
        with path.open("rb") as file:
            start = file.read(256).removeprefix(BOM_UTF8).lstrip()
        if start and not start.startswith(b"<"):
            raise InputError(f"{path}: is not an HTML page, so --report does not overwrite it")
