"""The messages on the wire: zlib-compressed JSON, with no samples and no full spectrum in any of them."""

import zlib
from datetime import UTC, datetime
from typing import Annotated, Literal
from uuid import UUID

from pydantic import AwareDatetime, BaseModel, ConfigDict, Field, TypeAdapter

from rotorwatch.plant.schema import Name, Plant
from rotorwatch.verdicts.catalogue import FaultType
from rotorwatch.verdicts.levels import PointLevels
from rotorwatch.verdicts.reading import Basis, Fault, Level, Ne107, Orbit, Reason, State, Vector
from rotorwatch.verdicts.runs import Step

MAX_PACKET_BYTES = 1_000_000
MAX_MESSAGE_BYTES = 16_000_000
"""After decompression."""
EARLIEST_MEASUREMENT = datetime(2002, 1, 1, tzinfo=UTC)
"""Clocks that lose power restart in 1970 or 2000; recordings worth replaying are younger."""


class Message(BaseModel):
    """Unknown fields are ignored, so an edge may be newer than its cloud."""

    model_config = ConfigDict(allow_inf_nan=False)


class PointReport(Message):
    """A point's current smoothed verdict, and what its waveforms showed since it was last reported."""

    point: Name
    state: State
    basis: Basis
    rpm: float | None = None
    faults: tuple[Fault, ...] = ()
    not_assessed: tuple[FaultType, ...] = ()
    reason: Reason | None = None
    ne107: Ne107 | None = None
    operating: State | None = None
    """Beside a fault, the state apart from it, unless that is steady running."""
    tentative: tuple[str, ...] | None = None
    """Fault types, or `bad_signal`, that open no event until the edge has seen them again."""
    count: int = Field(default=1, ge=0, lt=2**31)
    counts: dict[str, int] = Field(default_factory=dict)
    """Waveforms by verdict: the leading fault's type, or else the state."""
    overall: Level | None = None
    """The worst level."""
    overall_mean: float | None = None
    one_x: Vector | None = None
    two_x: Vector | None = None
    orbit: Orbit | None = None
    position: float | None = None
    gap_v: float | None = None
    model: str | None = None
    profile: str | None = None


class RunPart(Message):
    """The next steps of a start or stop."""

    began_at: AwareDatetime
    """The same in all its parts."""
    steps: tuple[Step, ...] = Field(min_length=1, max_length=2000)


class Report(Message):
    """A change lists the points whose verdict changed; a summary lists every point that was heard."""

    kind: Literal["change", "summary"]
    id: UUID
    machine: Name
    manifest: str
    """The `version` of the manifest that describes the machine."""
    measured_at: AwareDatetime
    readings: tuple[PointReport, ...] = Field(max_length=1024)
    process: dict[str, float] = Field(default_factory=dict)
    runs: tuple[RunPart, ...] | None = Field(default=None, max_length=2000)


class Proposal(Message):
    """That a period of running, or one line in it, is normal. The edge makes a candidate of it."""

    at: AwareDatetime
    since: AwareDatetime
    until: AwareDatetime
    order: float | None = None
    """Of the line, on the shaft of `point`. None is all that the period shows."""
    point: Name | None = None
    refusal: str | None = None
    """In `Manifest.applied`: why the edge could make no candidate."""


class MachineIntent(Message):
    """What people have decided about a machine. Hearing it again changes nothing."""

    overhauled_at: AwareDatetime | None = None
    """The end of its latest overhaul."""
    profile: str | None = None
    """The id of the profile to use: a candidate to approve, or a past one to restore."""
    chosen_at: AwareDatetime | None = None
    """When `profile` was chosen, so that choosing the same one again is a new choice."""
    proposal: Proposal | None = None
    decided_at: AwareDatetime | None = None
    """When any of this last changed, so that a late message or a restored cloud undoes nothing."""

    def supersedes(self, other: "MachineIntent") -> bool:
        return self.decided_at is not None and (
            other.decided_at is None or self.decided_at > other.decided_at
        )


class KnownBaseline(Message):
    """What the cloud knows of the approved baseline of some points, for an edge that has lost it."""

    profile: str | None = None
    levels: dict[str, PointLevels] = Field(default_factory=dict)


class StandingFault(Message):
    """One that took days of history to find, for an edge that has none."""

    point: Name
    type: str
    since: AwareDatetime


class DesiredState(Message):
    """Retained on the `commands` channel. A machine that it leaves out stays as it is."""

    machines: dict[str, MachineIntent] = Field(default_factory=dict)
    baselines: dict[str, KnownBaseline] = Field(default_factory=dict)
    standing: dict[str, list[StandingFault]] = Field(default_factory=dict)
    captures: dict[str, AwareDatetime] = Field(default_factory=dict)
    """By machine, when someone asked for a snapshot. Only an edge that shares them answers."""


class ProfileSummary(Message):
    """A profile that an edge holds: enough to compare it with another, and never a spectrum."""

    id: str
    status: Literal["active", "candidate", "past"]
    origin: Literal["file", "learned", "overhaul", "proposal"]
    """From the edge's config; learned in place; or, for approval, after an overhaul or a `Proposal`."""
    created_at: AwareDatetime
    levels: dict[str, PointLevels]
    warnings: tuple[str, ...] = ()
    used: bool | None = None
    """False for one that was never approved."""
    void_as: str | None = None
    """The id that readings name while an overhaul voids this profile's slow-roll and phase references."""


class Manifest(Message):
    kind: Literal["manifest"] = "manifest"
    id: UUID
    version: str = Field(max_length=64)
    """A hash of everything but `id` and `issued_at`."""
    issued_at: AwareDatetime
    plant: Plant
    levels: dict[str, dict[str, PointLevels]]
    """By machine, then point."""
    summary_interval_s: float = Field(default=60.0, gt=0)
    stale_after_s: dict[str, float] = Field(default_factory=dict)
    """By machine, for those whose source is slow, such as an hourly export: how long silence is normal."""
    profiles: dict[str, tuple[ProfileSummary, ...]] = Field(default_factory=dict)
    """By machine, the newest first."""
    applied: dict[str, MachineIntent] = Field(default_factory=dict)
    """By machine, the desired state that the edge has taken in."""


class Rejection(Message):
    id: UUID
    reason: str


class Receipt(Message):
    """Sent after the commit. A new `epoch` means a restored database: resend what was delivered."""

    epoch: str
    stored: tuple[UUID, ...] = ()
    rejected: tuple[Rejection, ...] = ()
    sent_at: AwareDatetime | None = None
    """The cloud's clock, which an edge trusts over its own."""


class Status(Message):
    """Retained and repeated as a heartbeat. The last will is the same with `online` false."""

    online: bool
    instance: UUID
    """New at every start, so that two edges under one name show."""
    sent_at: AwareDatetime | None = None
    heartbeat_s: float = Field(default=60.0, gt=0)
    version: str | None = None
    model: str | None = None
    certificate_expires_at: AwareDatetime | None = None
    backlog: int = 0
    oldest_unreceipted_s: float | None = None
    shed: int = 0
    problems: tuple[str, ...] = ()
    """Failing sources, a full disk, a wrong clock: a sentence each."""
    failed_sources: tuple[str, ...] = ()
    """Those of `problems` that say that a source delivers nothing."""
    learning: dict[str, float] = Field(default_factory=dict)
    """Commissioning progress, 0-1, by machine."""
    upload_key: str | None = Field(default=None, max_length=64)
    """Of an edge that shares snapshots: the SHA-256 of the secret that it uploads them with."""
    recordings: str | None = Field(default=None, max_length=4096)
    """The folder in which it records waveforms, if it does."""


Stored = Annotated[Report | Manifest, Field(discriminator="kind")]
"""What travels through the outbox on the `reports` channel."""
STORED: TypeAdapter[Stored] = TypeAdapter(Stored)


def pack(message: Message) -> bytes:
    return zlib.compress(message.model_dump_json(exclude_none=True).encode())


def unpack(payload: bytes) -> bytes:
    """The JSON inside a payload. Raises ValueError for one that is damaged or too large."""
    if len(payload) > MAX_PACKET_BYTES:
        raise ValueError(f"payload is over {MAX_PACKET_BYTES} bytes")
    inflater = zlib.decompressobj()
    try:
        text = inflater.decompress(payload, MAX_MESSAGE_BYTES)
    except zlib.error as error:
        raise ValueError(f"payload is not zlib data: {error}") from error
    if not inflater.eof:
        raise ValueError(f"payload is cut short, or over {MAX_MESSAGE_BYTES} bytes unpacked")
    return text
