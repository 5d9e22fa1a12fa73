"""From a payload to a message that the services can rely on, or to the reason why not."""

from contextlib import suppress
from dataclasses import dataclass
from typing import Any, get_args
from uuid import UUID

from pydantic import ValidationError
from pydantic_core import from_json, to_json

from rotorwatch.config import first_problem
from rotorwatch.protocol.messages import EARLIEST_MEASUREMENT, STORED, Manifest, Report, unpack
from rotorwatch.verdicts.catalogue import FAULTS
from rotorwatch.verdicts.reading import Basis, Ne107, Reason

CLOCK_TOLERANCE_S = 300.0
MAX_EDGE_POINTS = 20_000
LARGEST_LEVEL = 1e12
"""Beyond any sensor, and small enough to sum and square."""


@dataclass(slots=True)
class Arrival:
    """One message from an edge, and what became of it."""

    edge: str
    payload: bytes
    received_at: float
    id: UUID | None = None
    message: Report | Manifest | None = None
    problem: str | None = None
    waits_for: str | None = None
    """The version of a manifest that has not arrived yet."""


def plausible(time: float, received_at: float) -> bool:
    return EARLIEST_MEASUREMENT.timestamp() <= time <= received_at + CLOCK_TOLERANCE_S


def points_in(manifest: Manifest) -> int:
    return sum(len(machine.points) for machine in manifest.plant.machines)


def decode(edge: str, payload: bytes, received_at: float) -> Arrival:
    arrival = Arrival(edge, payload, received_at)
    try:
        text = unpack(payload)
        try:
            message = STORED.validate_json(text)
        except ValidationError:
            content = from_json(text)
            with suppress(TypeError, KeyError, ValueError, AttributeError):
                arrival.id = UUID(content["id"])
                for reading in content["readings"]:
                    _in_our_words(reading)
            message = STORED.validate_json(to_json(content), extra="ignore")
        arrival.id = message.id
        _check(message)
        arrival.message = message
    except ValidationError as error:
        arrival.problem = first_problem(error)
    except (ValueError, TypeError) as error:
        arrival.problem = str(error)
    return arrival


def _in_our_words(reading: dict[str, Any]) -> None:
    """A newer edge may name what this cloud does not know. Its fault must still raise an alert."""
    for fault in reading.get("faults", ()):
        if isinstance(fault["type"], str) and fault["type"] not in FAULTS:
            fault.update(
                type="unknown", note=f"The edge calls this {fault['type']!r:.60}: upgrade the cloud."
            )
    reading["not_assessed"] = [name for name in reading.get("not_assessed", ()) if name in tuple(FAULTS)]
    for key, known, instead in (
        ("reason", Reason, None),
        ("ne107", Ne107, None),
        ("basis", Basis, "absolute"),
    ):
        if isinstance(reading.get(key), str) and reading[key] not in get_args(known):
            reading[key] = instead


def _check(message: Report | Manifest) -> None:
    version = message.version if isinstance(message, Manifest) else message.manifest
    if not version.isprintable() or len(version) > 64:
        raise ValueError("the manifest's version is not a short line of text")
    if isinstance(message, Manifest):
        if points_in(message) > MAX_EDGE_POINTS:
            raise ValueError(f"one edge may declare at most {MAX_EDGE_POINTS} points")
        return
    if len({reading.point for reading in message.readings}) < len(message.readings):
        raise ValueError("a point is listed twice")
    for reading in message.readings:
        if bool(reading.faults) != (reading.state == "fault"):
            raise ValueError(
                f"{reading.point}: the state is {reading.state}, with {len(reading.faults)} faults"
            )
        if reading.faults and not all(1 <= fault.grade <= 4 for fault in reading.faults):
            raise ValueError(f"{reading.point}: a grade is not 1 to 4")
        size = abs(reading.rpm or 0) + abs(reading.position or 0)
        size += abs(reading.overall.value) if reading.overall else 0
        if not size < LARGEST_LEVEL:
            raise ValueError(f"{reading.point}: a level or speed is beyond {LARGEST_LEVEL:g}")
