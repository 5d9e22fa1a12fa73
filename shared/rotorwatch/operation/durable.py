"""Writing a file so that a crash cannot leave half of it."""

import os
from pathlib import Path


def write_whole(path: Path, content: bytes) -> None:
    """After a crash or power cut, the file is the old one or the new one."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{path.name}.partial")
    with partial.open("wb") as file:
        file.write(content)
        file.flush()
        os.fsync(file.fileno())
    partial.replace(path)
