"""Reading back what the recorder kept."""

from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

from rotorwatch.errors import InputError
from rotorwatch.formats.packed import read_packs
from rotorwatch.signals.waveform import Capture
from rotorwatch_edge.host.storage import folder_name


class Recording(NamedTuple):
    path: Path
    changed_at: datetime
    verdict: str
    size: int

    def captures(self) -> Iterator[Capture]:
        """As far as it is whole: it may be growing, or have been cut short or deleted."""
        with suppress(OSError, InputError), self.path.open("rb") as file:
            yield from read_packs(file, self.size)


def recordings_folder(data_dir: Path) -> Path:
    return data_dir / "recordings"


def recordings_of(data_dir: Path, machine: str) -> list[Recording]:
    """The newest first."""
    found = []
    for path in (recordings_folder(data_dir) / folder_name(machine)).glob("*.rwc"):
        with suppress(OSError, ValueError):
            time, verdict, _ = path.name.split("-")
            found.append(
                Recording(path, datetime.fromisoformat(time).astimezone(UTC), verdict, path.stat().st_size)
            )
    return sorted(found, key=lambda recording: recording.changed_at, reverse=True)
