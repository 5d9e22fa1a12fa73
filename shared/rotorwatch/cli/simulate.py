"""`rotorwatch simulate`: a simulated machine's recordings, for `commission` and `diagnose` to read."""

import shlex
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from itertools import chain
from pathlib import Path
from typing import Annotated

import numpy as np
import typer
import yaml
from pydantic import ValidationError

from rotorwatch.cli.signal_options import PlantFile, command_app
from rotorwatch.config import first_problem, load_config
from rotorwatch.errors import InputError
from rotorwatch.formats.packed import pack
from rotorwatch.plant.schema import Casing, Machine, Plant, Point, Shaft
from rotorwatch.signals.waveform import Capture, Waveform
from rotorwatch.simulation.demo_plant import DEMO_PLANT
from rotorwatch.simulation.plant import SimulatedFault, SimulatedMachine

MAX_RECORDS = 100_000
_FIRST_TIME = datetime(2026, 1, 1, tzinfo=UTC)
_DEFAULT_RPM = 10600.0
_FAULTY_FROM_S = 600.0
"""Later than a default healthy file ends, so that the two do not share their noise."""

app = command_app()


@app.command()
def simulate(
    out: Annotated[
        Path, typer.Option(metavar="FILE", help=".npy or .csv: one point, a record a row. .rwc: every point.")
    ],
    fault: Annotated[
        list[str] | None, typer.Option(metavar="TYPE", help="Such as oil_whirl. May be repeated.")
    ] = None,
    size: Annotated[float, typer.Option(help="Each fault's main line over the healthy 1X.")] = 0.8,
    order: Annotated[float | None, typer.Option(help="Of whirl, surge, rub or unknown.")] = None,
    records: Annotated[int, typer.Option(help="One a second.")] = 100,
    rpm: Annotated[float | None, typer.Option(help="Of the default compressor.  [default: 10600]")] = None,
    machine: Annotated[
        str | None, typer.Option(metavar="NAME", help="A machine of the demo plant, or of --plant.")
    ] = None,
    plant: PlantFile = None,
    point: Annotated[str | None, typer.Option(metavar="NAME", help="Default: the first.")] = None,
    seed: Annotated[int, typer.Option(help="The same seed is the same machine, healthy or not.")] = 0,
    start: Annotated[
        float | None,
        typer.Option(metavar="SECONDS", help="Of the first record.  [default: 0; 600 with a fault]"),
    ] = None,
) -> None:
    """Write simulated rotor recordings, and print the options that read them."""
    suffix = out.suffix.lower()
    if suffix not in (".npy", ".csv", ".rwc"):
        raise InputError(f"{out}: the name must end in .npy, .csv or .rwc")
    if not 1 <= records <= MAX_RECORDS:
        raise InputError(f"--records: must be from 1 to {MAX_RECORDS:,}, got {records}")
    start_s = _FAULTY_FROM_S * bool(fault) if start is None else start
    if not 0 <= start_s <= 1e9:
        raise InputError(f"--start: must be from 0 to 1e9, got {start}")
    described = _machine(machine, plant, rpm)
    simulated = SimulatedMachine(
        described, seed=seed, faults=[_fault(kind, size, order) for kind in fault or ()]
    )
    captures = (
        simulated.capture(start_s + i, _FIRST_TIME + timedelta(seconds=start_s + i)) for i in range(records)
    )
    try:
        out.parent.mkdir(parents=True, exist_ok=True)
        if suffix == ".rwc":
            if point:
                raise InputError("a .rwc file holds every point: leave out --point")
            options = _write_machine(out, captures, described, plant)
        else:
            options = _write_point(out, captures, records, described, _point(described, point))
    except OSError as error:
        raise InputError(f"{error.filename or out}: {error.strerror}") from error
    print(f"Wrote {records} synthetic records ({', '.join(fault or ['healthy'])}) to {out}. Read them with:")
    print(shlex.join(options))


def _machine(name: str | None, plant_file: Path | None, rpm: float | None) -> Machine:
    if name is None and plant_file is None:
        if rpm is not None and not 100 <= rpm <= 100_000:
            raise InputError(f"--rpm: must be from 100 to 100,000, got {rpm:g}")
        casing = Casing(name="compressor", type="compressor", bearing_type="tilting_pad")
        shaft = Shaft(rpm=rpm or _DEFAULT_RPM)
        return Machine(name="simulated", shafts=(shaft,), casings=(casing,), points=(Point(name="VT-1X"),))
    if rpm is not None:
        raise InputError("--rpm: a machine of a plant turns at its rated speed")
    machines = {m.name: m for m in (load_config(plant_file, Plant) if plant_file else DEMO_PLANT).machines}
    if name is None and len(machines) == 1:
        return next(iter(machines.values()))
    if name not in machines:
        raise InputError(f"--machine: choose one of {', '.join(machines):.300}")
    return machines[name]


def _point(machine: Machine, name: str | None) -> Point:
    points = {point.name: point for point in machine.points if point.acts_as != "axial"}
    if not points:
        raise InputError(f"{machine.name} has only axial points, which need a .rwc file")
    if name is not None and name not in points:
        raise InputError(f"--point: choose one of {', '.join(points):.300}")
    return points[name or next(iter(points))]


def _fault(kind: str, size: float, order: float | None) -> SimulatedFault:
    try:
        return SimulatedFault.model_validate(
            {"type": kind.lower().replace("-", "_"), "size": size, "order": order}
        )
    except ValidationError as error:
        raise InputError(f"--fault {kind}: {first_problem(error)}") from error


def _write_machine(
    out: Path, captures: Iterator[Capture], machine: Machine, plant_file: Path | None
) -> list[str]:
    with out.open("wb") as file:
        file.writelines(pack([capture]) for capture in captures)
    if plant_file is None:
        plant_file = out.with_suffix(".plant.yaml")
        described = Plant(machines=(machine,)).model_dump(mode="json", exclude_defaults=True)
        plant_file.write_text(yaml.safe_dump(described, sort_keys=False), encoding="utf-8")
    return ["--plant", str(plant_file)]


def _write_point(
    out: Path, captures: Iterator[Capture], records: int, machine: Machine, point: Point
) -> list[str]:
    waveforms = (w for capture in captures for w in capture.waveforms if w.point == point.name)
    first = next(waveforms)
    rows = (waveform.samples for waveform in chain([first], waveforms))
    with out.open("wb") as file:
        if out.suffix.lower() == ".npy":
            header = {"descr": "<f4", "fortran_order": False, "shape": (records, len(first.samples))}
            np.lib.format.write_array_header_1_0(file, header)
            file.writelines(row.astype("<f4").tobytes() for row in rows)
        else:
            for row in rows:
                np.savetxt(file, row[None], fmt="%.6g", delimiter=",")
    return _signal_options(first, machine, point)


def _signal_options(waveform: Waveform, machine: Machine, point: Point) -> list[str]:
    casing, bearing = machine.casing_of(point), point.bearing
    options = {
        "--rpm": f"{waveform.rpm:g}",
        "--samples-per-rev": waveform.samples_per_rev,
        "--sample-rate": waveform.sample_rate_hz and f"{waveform.sample_rate_hz:g}",
        "--unit": point.unit,
        "--role": point.role,
        "--machine-type": casing and casing.type,
        "--bearing-type": machine.bearing_type_of(point),
        "--bearing-orders": bearing and f"{bearing.bpfo:g},{bearing.bpfi:g},{bearing.bsf:g},{bearing.ftf:g}",
    }
    return [word for name, value in options.items() if value for word in (name, str(value))]
