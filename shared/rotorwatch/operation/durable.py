"""Writing a file so that a crash cannot leave half of it."""

import os
from pathlib import Path


def write_whole(path: Path, content: bytes, mode: int | None = None) -> None:
    """A power cut leaves the old file or the new one, and never more readable than `mode`."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{path.name}.partial")
    if mode is not None:
        partial.unlink(missing_ok=True)
        partial.touch(mode)
        partial.chmod(mode)  # whatever the umask
    with partial.open("wb") as file:
        file.write(content)
        file.flush()
        os.fsync(file.fileno())
    partial.replace(path)
