"""One process at a time in a data folder. The lock dies with its process."""

import fcntl
import os
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from rotorwatch.errors import InputError

PATIENCE_S = 2.0
"""`is_held` takes the lock for a moment."""


def _take(folder: Path, held: ExitStack) -> bool:
    """False only if another process has it. It is on the folder itself, so a read-only one will do."""
    try:
        descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)
        held.callback(os.close, descriptor)
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except OSError as error:
        return not isinstance(error, BlockingIOError)
    return True


@contextmanager
def held_alone(folder: Path, refusal: str, wait_s: float = PATIENCE_S) -> Iterator[None]:
    """Makes the folder if it can. Raises InputError, with `refusal`, if another process holds it."""
    with suppress(OSError):
        folder.mkdir(parents=True, exist_ok=True)
    deadline = time.monotonic() + wait_s
    with ExitStack() as held:
        while not _take(folder, held):
            if time.monotonic() >= deadline:
                raise InputError(f"{folder}: {refusal}")
            held.close()
            time.sleep(0.05)
        yield


def is_held(folder: Path) -> bool:
    with ExitStack() as held:
        return not _take(folder, held)
