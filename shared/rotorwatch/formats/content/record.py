"""What a reader finds in a file, before options fill the gaps."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

import numpy as np
from numpy.typing import NDArray

Values = NDArray[np.floating]


@dataclass(slots=True)
class FileChannel:
    """One column or array. `values` has shape (n,), or (records, n) for records alike in all else."""

    values: Values
    name: str | None = None
    unit: str | None = None
    """As written."""
    sample_rate_hz: float | None = None
    samples_per_rev: int | None = None
    rpm: float | None = None
    own_speed: bool = False
    """`rpm` is this channel's shaft's, and not one speed given for the whole record."""
    speed_lost: bool = False
    """The file says that there was no speed reading, which is not the same as not saying."""
    ok: bool = True


@dataclass(slots=True)
class Record:
    """Channels measured together."""

    channels: Sequence[FileChannel]
    machine: str | None = None
    measured_at: datetime | None = None
    point: str | None = None
    """The name of its signal, if it has only one."""
