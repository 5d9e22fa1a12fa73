"""The data folder: who holds it, how things are named in it, and how full its disk is."""

import hashlib
import re
import shutil
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from rotorwatch.errors import InputError

RESERVE_BYTES = 50_000_000
"""Below this much free space the edge stops growing, since even deleting from SQLite needs some."""


def is_nearly_full(folder: Path, reserve_bytes: float = RESERVE_BYTES) -> bool:
    try:
        return shutil.disk_usage(folder).free < reserve_bytes
    except OSError:
        return True


def folder_name(name: str) -> str:
    """A machine's or source's name as a file name that is safe, readable and its own."""
    safe = re.sub(r"[^A-Za-z0-9_-]", "_", name)[:60]
    return name if safe == name else f"{safe}-{hashlib.sha256(name.encode()).hexdigest()[:8]}"


@contextmanager
def held_alone(data_dir: Path) -> Iterator[None]:
    """Refuse a second agent on the same folder. SQLite's lock works everywhere, and dies with its process."""
    try:
        data_dir.mkdir(parents=True, exist_ok=True)
        lock = sqlite3.connect(data_dir / "lock", timeout=2.0, check_same_thread=False)
        lock.execute("PRAGMA journal_mode = OFF")
        lock.execute("BEGIN EXCLUSIVE")
    except OSError as error:
        raise InputError(f"{data_dir}: {error.strerror}") from error
    except sqlite3.Error as error:
        busy = error.sqlite_errorcode == sqlite3.SQLITE_BUSY
        raise InputError(f"{data_dir}: {'another edge agent is using it' if busy else error}") from error
    with closing(lock):
        yield


def is_held(data_dir: Path) -> bool:
    """Whether an agent is running on the folder."""
    try:
        with closing(sqlite3.connect(f"{(data_dir / 'lock').as_uri()}?mode=ro", 0, uri=True)) as lock:
            lock.execute("PRAGMA schema_version")
    except sqlite3.Error as error:
        return error.sqlite_errorcode == sqlite3.SQLITE_BUSY
    return False
