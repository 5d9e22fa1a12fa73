"""One process at a time in a data folder. The lock dies with its process."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from rotorwatch.errors import InputError


@contextmanager
def held_alone(folder: Path, refusal: str, wait_s: float = 2.0) -> Iterator[None]:
    """Raises InputError, with `refusal` if another process holds the folder."""
    try:
        lock = FileLock(folder / "lock", wait_s, thread_local=False).acquire()
    except OSError as error:
        raise InputError(f"{folder}: {refusal if isinstance(error, Timeout) else error.strerror}") from error
    with lock:
        yield


def is_held(folder: Path) -> bool:
    if not (folder / "lock").exists():  # trying the lock would make the folder
        return False
    try:
        with held_alone(folder, "", 0):
            return False
    except InputError as error:
        return isinstance(error.__cause__, Timeout)
