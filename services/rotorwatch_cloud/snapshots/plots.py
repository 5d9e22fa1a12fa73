"""From what is stored to the library's plots."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import sqlalchemy as sql

from rotorwatch.plant.schema import Machine, Point
from rotorwatch.plots.figures import Chart
from rotorwatch.plots.record import HealthySpectrum, Record, waveform_in
from rotorwatch.plots.record_charts import record_charts
from rotorwatch.plots.spectra import waterfall
from rotorwatch.signals.units import Unit, conversion, quantity
from rotorwatch.signals.waveform import Capture
from rotorwatch.verdicts.reading import Evidence
from rotorwatch_cloud.refusals import found
from rotorwatch_cloud.store.schema import machines, points

WATERFALL_ROWS = 24


class Subject(NamedTuple):
    """The point whose plots are wanted."""

    machine: Machine
    point: Point
    unit: Unit
    """To show."""


def subject_of(db: sql.Connection, machine_id: int, point_id: int, unit: Unit | None) -> Subject:
    """`unit` holds where it is of the point's quantity."""
    row = found(list(db.execute(sql.select(machines).where(machines.c.id == machine_id))), "machine")
    own = db.execute(sql.select(points).where(points.c.machine_id == machine_id, ~points.c.retired)).all()
    names = {each.name for each in own}
    name = found([each.name for each in own if each.id == point_id], "point on this machine")
    described = [each.definition | {"name": each.name} for each in own]
    # A point that was renamed here keeps its old name in its pair until the edge is told too.
    pairs = [pair for pair in row.definition["pairs"] if {pair["x"], pair["y"]} <= names]
    machine = Machine.model_validate(
        row.definition | {"name": row.name, "points": described, "pairs": pairs}, extra="ignore"
    )
    point = machine.point(name)
    return Subject(machine, point, unit if unit and quantity(unit) == quantity(point.unit) else point.unit)


def snapshot_charts(
    subject: Subject,
    captures: Sequence[Capture],
    shown: int,
    baselines: dict[str, Any],
    evidence: Sequence[Evidence],
    healthy: Capture | None,
    *,
    in_hz: bool,
) -> tuple[dict[str, Chart], float | None]:
    """The charts of one capture with the waterfall of all, and the speed of the point's shaft in Hz."""
    machine, point, unit = subject

    def record(capture: Capture | None) -> Record | None:
        waveform = capture and waveform_in(capture, point.name, unit)
        return Record(machine, point, capture, waveform, in_hz=in_hz) if capture and waveform else None

    if (chosen := record(captures[shown])) is None:
        return {}, None
    factor, learned = conversion(point.unit, unit), baselines.get(point.name)
    chosen = replace(chosen, evidence=[replace(line, amplitude=factor * line.amplitude) for line in evidence])
    if learned and quantity(learned["unit"]) == quantity(unit):
        lines = np.array(learned["lines"], np.float32) * conversion(learned["unit"], unit)
        chosen = replace(chosen, baseline=HealthySpectrum(learned["rpm"], lines))
    charts = record_charts(chosen, record(healthy))

    at = [capture.measured_at.timestamp() if capture.measured_at else 0.0 for capture in captures]
    rows = [
        (f"{at[index] - at[shown]:+.0f} s", each.axis[0], each.amplitudes)
        for index in range(len(captures))[:: -(-len(captures) // WATERFALL_ROWS)]
        if (each := record(captures[index])) and each.turning
    ]
    if len(rows) > 1:
        charts["waterfall"] = waterfall(rows, chosen.amplitude_title, chosen.axis[1], "from this capture")
    return charts, chosen.shaft_hz or None
