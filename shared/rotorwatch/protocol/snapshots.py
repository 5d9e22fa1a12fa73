"""A snapshot as an edge that shares them uploads it over HTTPS: a line of JSON, then a `.rwc` file."""

import hashlib
from typing import Annotated, Literal

from pydantic import AwareDatetime, Field, NonNegativeFloat, PositiveFloat

from rotorwatch.plant.schema import Name
from rotorwatch.protocol.messages import Message
from rotorwatch.signals.spectra import LINES
from rotorwatch.signals.units import Unit

UPLOAD_PATH = "/api/v1/uploads/{edge}"
MAX_SNAPSHOT_BYTES = 16_000_000
MAX_SNAPSHOT_CAPTURES = 64
SnapshotKind = Literal["alert", "reference", "request"]


class BaselineSpectrum(Message):
    """A point's learned order spectrum at one speed, as peak amplitudes."""

    rpm: PositiveFloat
    unit: Unit
    lines: Annotated[list[NonNegativeFloat], Field(min_length=LINES, max_length=LINES)]


class SnapshotHeader(Message):
    machine: Name
    kind: SnapshotKind
    key: Name
    """A later upload of the same machine, kind and key replaces this one, as a recording grows."""
    at: AwareDatetime
    """Of the change of verdict, the healthy capture or the request."""
    baselines: dict[Name, BaselineSpectrum] = Field(default_factory=dict, max_length=1024)


def upload_key(secret: str) -> str:
    """The edge states this in its status, and the broker lets no other edge write there."""
    return hashlib.sha256(secret.encode()).hexdigest()
