"""Storing reports once each, under the machine that their edge owns."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import sqlalchemy as sql

from rotorwatch.protocol.messages import PointReport, Report
from rotorwatch_cloud.detection.events import UNAPPROVED
from rotorwatch_cloud.history.search import already_packed
from rotorwatch_cloud.ingest.clock_steps import clear_the_future
from rotorwatch_cloud.ingest.decoding import Arrival, plausible
from rotorwatch_cloud.runtime.cloud import Transaction
from rotorwatch_cloud.snapshots.runs import run_rows
from rotorwatch_cloud.snapshots.tables import run_parts
from rotorwatch_cloud.store import dialect
from rotorwatch_cloud.store.hours import DAY_S
from rotorwatch_cloud.store.schema import bindings, edges, machines, readings, reports

READING_COLUMNS = [name for name in readings.c.keys() if name != "id"]  # noqa: SIM118
MANIFEST_LOST_S = 3600.0
"""Edges send manifests first. After this wait, a report is read by its edge's current one."""
_as_json = PointReport.__pydantic_serializer__.to_json


class Stored(NamedTuple):
    machine_id: int
    at: float
    is_change: bool


def store_reports(
    tx: Transaction, arrivals: Sequence[tuple[Arrival, Report]], edge_ids: Mapping[str, int]
) -> list[Stored]:
    """Returns the new ones, oldest first. One that cannot be stored gets a `problem`."""
    bound = _bindings(
        tx, [edge_ids[arrival.edge] for arrival, _ in arrivals], {r.manifest for _, r in arrivals}
    )
    rows: dict[str, tuple[dict[str, Any], list[tuple[Any, ...]]]] = {}
    runs: list[dict[str, Any]] = []
    named = {(edge_ids[arrival.edge], report.manifest, report.machine) for arrival, report in arrivals}
    ahead = clear_the_future(tx, {bound[key].machine_id for key in named if key in bound})
    # Where the edge's times cannot be used, they still give the order.
    for turn, (arrival, report) in enumerate(sorted(arrivals, key=lambda pair: pair[1].measured_at)):
        edge_id = edge_ids[arrival.edge]
        binding = bound.get((edge_id, report.manifest, report.machine))
        if binding is None and arrival.received_at < tx.now - MANIFEST_LOST_S:
            binding = _present_binding(tx, edge_id, report.machine)
        claimed_at = measured_at = report.measured_at.timestamp()
        if not plausible(claimed_at, arrival.received_at):
            measured_at = arrival.received_at + turn * 1e-6
        if binding and binding.machine_id in ahead and measured_at > tx.now - DAY_S:
            measured_at = max(measured_at, ahead[binding.machine_id] + (turn + 1) * 1e-6)
        if binding is None:
            _explain_unbound(tx, arrival, report, edge_id)
        elif not (problem := _problem(report, measured_at, edge_id, binding)):
            row, lines = _rows(report, binding, measured_at, arrival.received_at)
            row["claimed_at"] = None if claimed_at == measured_at else claimed_at
            rows.setdefault(row["id"], (row, lines))
            runs += run_rows(report, binding.machine_id, binding.point_ids) if report.runs else ()
        else:
            arrival.problem = problem

    in_lock_order = [rows[key][0] for key in sorted(rows)]
    new = dialect.upsert(tx.db, reports, in_lock_order, update=False, returning=("id",))
    fresh = [rows[key] for (key,) in new]
    # Only now: a report that was being packed meanwhile has held up the insert until its block was there.
    if repeats := already_packed(tx.db, [row for row, _ in fresh]):
        tx.db.execute(reports.delete().where(dialect.among(tx.db, reports.c.id, list(repeats))))
        fresh = [pair for pair in fresh if pair[0]["id"] not in repeats]
    fresh.sort(key=lambda pair: pair[0]["measured_at"])
    dialect.append(tx.db, readings, READING_COLUMNS, [line for _, lines in fresh for line in lines])
    dialect.upsert(tx.db, run_parts, runs, update=False)
    changes = {str(report.id) for _, report in arrivals if report.kind == "change"}
    return [Stored(row["machine_id"], row["measured_at"], row["id"] in changes) for row, _ in fresh]


def _rows(
    report: Report, binding: Any, measured_at: float, received_at: float
) -> tuple[dict[str, Any], list[tuple[Any, ...]]]:
    """The report's row, with the fields of each `Verdict`, and its readings' rows in `READING_COLUMNS`."""
    report_id, machine_id, verdicts, lines = str(report.id), binding.machine_id, [], []
    point_ids, axial, unapproved = binding.point_ids, binding.axial, binding.unapproved or ()
    for reading in report.readings:
        point_id, faults = point_ids[reading.point], reading.faults
        level = _level(reading, reading.point in axial)
        verdicts.append((
            str(point_id), reading.state, UNAPPROVED if reading.point in unapproved else reading.basis,
            reading.rpm, level, faults, reading.not_assessed, reading.reason, reading.operating,
            reading.tentative,
        ))  # fmt: skip
        lines.append((
            report_id, machine_id, point_id, measured_at, received_at, report.kind, reading.state,
            max(fault.grade for fault in faults) if faults else 0, faults[0].type if faults else None,
            reading.count, reading.rpm, level,
            reading.one_x and reading.one_x.amplitude, reading.two_x and reading.two_x.amplitude,
            _as_json(reading, exclude_none=True).decode(), reading.overall and reading.overall.unit,
        ))  # fmt: skip
    row = {
        "id": report_id,
        "machine_id": machine_id,
        "measured_at": measured_at,
        "received_at": received_at,
        "verdicts": verdicts,
        "process": report.process or None,
    }
    return row, lines


def _level(reading: PointReport, axial: bool) -> float | None:
    """What is trended and read against limits: an axial point's position, or else the overall level."""
    if reading.state == "bad_signal":
        return None
    if axial:
        return reading.position
    return reading.overall.value if reading.overall else None


def _bindings(
    tx: Transaction, edge_ids: Sequence[int], versions: set[str]
) -> dict[tuple[int, str, str], Any]:
    query = (
        sql.select(bindings, machines.c.edge_id.label("owner_id"), machines.c.pruned_before)
        .join(machines, machines.c.id == bindings.c.machine_id)
        .where(dialect.among(tx.db, bindings.c.edge_id, list(set(edge_ids))))
        .where(dialect.among(tx.db, bindings.c.version, list(versions)))
    )
    return {(row.edge_id, row.version, row.name): row for row in tx.db.execute(query).all()}


def _present_binding(tx: Transaction, edge_id: int, machine: str) -> Any:
    version = tx.db.scalar(sql.select(edges.c.manifest).where(edges.c.id == edge_id))
    return _bindings(tx, [edge_id], {version}).get((edge_id, version, machine)) if version else None


def _explain_unbound(tx: Transaction, arrival: Arrival, report: Report, edge_id: int) -> None:
    known = sql.select(bindings.c.name).where(
        bindings.c.edge_id == edge_id, bindings.c.version == report.manifest
    )
    names = tx.db.scalars(known).all()
    lost = arrival.received_at < tx.now - MANIFEST_LOST_S and tx.db.scalar(
        sql.select(edges.c.manifest).where(edges.c.id == edge_id)
    )
    if lost and not names:
        arrival.problem = f"manifest {report.manifest} never came, and {lost} has no {report.machine}"
    elif names and report.machine not in names:
        arrival.problem = f"manifest {report.manifest} has no machine named {report.machine}"
    else:
        arrival.problem, arrival.waits_for = f"manifest {report.manifest} has not arrived", report.manifest


def _problem(report: Report, measured_at: float, edge_id: int, binding: Any) -> str | None:
    if binding.owner_id != edge_id:
        return f"{report.machine} belongs to another edge; `rotorwatch admin move-machine` hands it over"
    if measured_at < binding.pruned_before:
        return "older than the readings that are kept, so it may already be counted in a roll-up"
    point_ids = binding.point_ids
    for reading in report.readings:
        if reading.point not in point_ids:
            return f"{report.machine} has no point named {reading.point}"
    return None
