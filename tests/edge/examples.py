"""Small readings, reports and plants for the edge's tests."""

from datetime import UTC, datetime, timedelta
from uuid import uuid4

from rotorwatch.plant.schema import Plant
from rotorwatch.protocol.messages import STORED, Manifest, PointReport, Report, unpack
from rotorwatch.verdicts.reading import Evidence, Fault, Level, Reading, Vector

T0 = datetime(2026, 6, 1, tzinfo=UTC)

MACHINE = {
    "name": "K-1",
    "shafts": [{"rpm": 6000, "rotation": "ccw"}],
    "casings": [{"name": "compressor", "type": "compressor", "bearing_type": "tilting_pad"}],
    "points": [{"name": "X", "angle_deg": -45}, {"name": "Y", "angle_deg": 45}],
    "pairs": [{"x": "X", "y": "Y"}],
}
PLANT = Plant(machines=[MACHINE])


def at(seconds):
    return T0 + timedelta(seconds=seconds)


def reading(verdict="healthy", seconds=0.0, *, point="X", level=20.0):
    """`verdict` is a state, or faults with grades such as "rub:2 oil_whirl:1"."""
    evidence = (Evidence("direct", 0.4412345, 44.12345, 6.123456, 0.2),)
    pairs = [word.split(":") for word in verdict.split() if ":" in word]
    faults = tuple(Fault(name, 0.987654, int(grade), evidence) for name, grade in pairs)
    return Reading(
        "K-1", point, at(seconds), 6000.0, "fault" if faults else verdict, "baseline",
        faults=faults, overall=Level(level, "um", "pp"), one_x=Vector(18.0, 40.0),
        operating="healthy" if faults else verdict, reason="flat_line" if verdict == "bad_signal" else None,
    )  # fmt: skip


def report(kind="summary", seconds=0.0, *, machine="K-1", points=("X",), state="healthy", manifest="v1"):
    readings = [PointReport(point=point, state=state, basis="baseline") for point in points]
    return Report(
        kind=kind, id=uuid4(), machine=machine, manifest=manifest, measured_at=at(seconds), readings=readings
    )


def manifest(version="v1"):
    return Manifest(id=uuid4(), version=version, issued_at=T0, plant=PLANT, levels={})


def decoded(payload):
    return STORED.validate_json(unpack(payload))
