"""What a source or a file delivers. These are made for every waveform, so they are plain slotted classes."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime

import numpy as np
from numpy.typing import NDArray

from rotorwatch.signals.units import Unit

Samples = NDArray[np.float32]


@dataclass(slots=True)
class Waveform:
    """One point's samples, shape (n,), at their native sampling.

    Synchronous records give `samples_per_rev`; asynchronous ones give `sample_rate_hz`. `rpm` is the speed
    of the point's own shaft: None when it is not known, and only nominal in an asynchronous record without
    `marks`. A radial or axial probe's signal is positive toward the probe, and may keep its DC part.
    """

    point: str
    samples: Samples
    unit: Unit
    rpm: float | None
    samples_per_rev: int | None = None
    sample_rate_hz: float | None = None
    keyphased: bool = True
    """Whether a synchronous record starts on the keyphasor mark, so that phase has a meaning."""
    marks: NDArray[np.float64] | None = None
    """An asynchronous record's once-a-turn keyphasor instants, as fractional sample indices."""
    rpm_per_s: float | None = None
    """The shaft's acceleration during the record, where the source can tell."""


@dataclass(slots=True)
class ChannelStatus:
    """What the rack says of one channel."""

    ok: bool = True
    gap_v: float | None = None
    position_um: float | None = None
    """Signed thrust position of an axial point."""
    direct: float | None = None
    """The rack's own overall level, in the point's unit."""
    stale: bool = False
    """The source's value has stopped updating, or its status is not good."""
    rpm: float | None = None
    """Of the point's shaft, for a point that has no waveform to carry it."""


@dataclass(slots=True)
class Capture:
    """A machine's simultaneous waveforms. An axial point may be present in `status` alone."""

    machine: str
    waveforms: Sequence[Waveform]
    measured_at: datetime | None = None
    """Source time. The agent gives it a zone; a file's time is kept as written."""
    status: Mapping[str, ChannelStatus] = field(default_factory=dict)
    process: Mapping[str, float] = field(default_factory=dict)
    """Context such as load and bearing temperature."""

    @property
    def duration_s(self) -> float:
        """How long it took to record: what parts it from the next, where records state no time."""
        for waveform in self.waveforms[:1]:
            if (
                rate_hz := waveform.sample_rate_hz
                or (waveform.samples_per_rev or 0) * (waveform.rpm or 0) / 60
            ):
                return min(len(waveform.samples) / rate_hz, 3600.0)
        return 1.0
