"""How many reports the outbox holds, noted beside it: a file that is damaged cannot say what it has lost."""

import os
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple


class Counts(NamedTuple):
    waiting: int = 0
    shed: int = 0


class Headcount:
    """Overwritten in place and never synced, so it costs no room and no time. It may lag a power cut."""

    def __init__(self, path: Path) -> None:
        self._path, self.last = path, Counts()
        with suppress(OSError, ValueError, TypeError):
            self.last = Counts(*map(int, path.read_bytes().split()))

    def note(self, counts: Counts) -> None:
        if counts != self.last:
            self.last = counts
            with (
                suppress(OSError),
                os.fdopen(os.open(self._path, os.O_WRONLY | os.O_CREAT, 0o644), "wb") as file,
            ):
                file.write(b"%20d %20d\n" % counts)
