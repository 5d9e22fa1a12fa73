"""The data folder: how things are named in it, and how full its disk is."""

import hashlib
import os
import re
import shutil
from pathlib import Path

RESERVE_BYTES = 50_000_000
"""Below this much free space the edge stops growing, since even deleting from SQLite needs some."""


def is_nearly_full(folder: Path, reserve_bytes: float = RESERVE_BYTES) -> bool:
    try:
        return shutil.disk_usage(folder).free < reserve_bytes
    except OSError:
        return True


def takes_writes(folder: Path) -> bool:
    """Or, if it is not there, whether it could be made."""
    nearest = next(each for each in (folder, *folder.parents) if os.path.lexists(each))
    return nearest.is_dir() and os.access(nearest, os.W_OK | os.X_OK)


def folder_name(name: str) -> str:
    """A machine's or source's name as a file name that is safe, readable and its own."""
    safe = re.sub(r"[^A-Za-z0-9_-]", "_", name)[:60]
    return name if safe == name else f"{safe}-{hashlib.sha256(name.encode()).hexdigest()[:8]}"
