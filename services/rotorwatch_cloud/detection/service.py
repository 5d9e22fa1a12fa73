"""The detection stage. A report that is late rewinds its machine to the checkpoint before it."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from copy import deepcopy
from typing import Any

import sqlalchemy as sql

from rotorwatch_cloud.detection.events import SILENT, Detection, Event, advance, blank, open_events
from rotorwatch_cloud.detection.revision import keep_state, revise, state_at
from rotorwatch_cloud.detection.silence import allowed_silence_s, silent_points
from rotorwatch_cloud.runtime.cloud import Transaction
from rotorwatch_cloud.runtime.uptime import STEP_S
from rotorwatch_cloud.runtime.work import NO_NEW_REPORTS, Changes, by_machine, mark, mark_hours, take_hours
from rotorwatch_cloud.store import dialect
from rotorwatch_cloud.store.dialect import Selection
from rotorwatch_cloud.store.hours import HOUR_S, bucket, hour_of
from rotorwatch_cloud.store.schema import (
    checkpoints,
    detections,
    edges,
    events,
    installation,
    machines,
    reports,
)

CHECKPOINT_S = HOUR_S
"""A checkpoint holds the state before any report at or after its time."""
REPORTS_AT_ONCE = 200
"""A machine with more new reports than this is streamed by itself."""
SILENCE_RECHECK_S = 15.0


def detect(tx: Transaction, changes: Changes) -> Mapping[int, float]:
    stored: dict[int, Detection] = by_machine(tx, detections.c.body, changes)
    states = {key: stored.get(key) or blank() for key in changes}
    sound = {key for key, state in stored.items() if not state["open"]}
    starts = {key: since for key, since in changes.items() if since < NO_NEW_REPORTS}
    late = {key: since for key, since in starts.items() if since <= states[key]["through"]}
    hours, changes = take_hours(tx, "detection", changes), dict(changes)
    event_rows: list[dict[str, Any]] = []
    for key, since in late.items():
        if since < (open_hour := hour_of(states[key]["through"])):
            ended = _revise(tx, key, since, hours[key], open_hour)
            event_rows += [_event_row(key, event) for event in ended]
            late[key] = open_hour
            changes[key] = min([open_hour, *(event["settled_at"] or open_hour for event in ended)])
    starts |= _rewind(tx, late, states)

    new_reports = defaultdict(list)
    for row in dialect.for_each(tx.db, starts, _first_reports):
        new_reports[row[0]].append(row)
    checkpoint_rows: list[dict[str, Any]] = []
    for key, start in starts.items():
        rows: Iterable[Any] = new_reports[key]
        if len(new_reports[key]) == REPORTS_AT_ONCE:
            rows = tx.db.execute(_reports(key, start), execution_options={"yield_per": 1000})
        state, touched = states[key], []
        for _, at, received_at, verdicts in rows:
            if at // CHECKPOINT_S > state["through"] // CHECKPOINT_S:
                checkpoint_rows.append(
                    {"machine_id": key, "at": at - at % CHECKPOINT_S, "body": _snapshot(state)}
                )
            touched += advance(state, at, received_at, verdicts, tx.settings)
        event_rows += [_event_row(key, event) for event in touched + open_events(state)]

    due = _watch_silence(tx, states, event_rows)
    dialect.upsert(tx.db, checkpoints, checkpoint_rows)
    dialect.upsert(tx.db, events, list({row["id"]: row for row in event_rows}.values()))
    dialect.upsert(tx.db, detections, [{"machine_id": key, "body": state} for key, state in states.items()])
    sound = {key for key in sound if not states[key]["open"]}  # there was and is nothing to conclude
    mark(tx, "diagnosis", {key: since for key, since in changes.items() if key not in sound})
    mark(tx, "health", {key: changes[key] for key in sound}, routine=sound)
    return due


def _revise(tx: Transaction, key: int, since: float, hours: set[float], open_hour: float) -> list[Event]:
    if hour_of(since) not in hours:  # whoever marked it did not say which
        own = reports.c.machine_id == key, reports.c.measured_at >= since
        hours |= set(tx.db.scalars(sql.select(bucket(reports.c.measured_at, HOUR_S)).where(*own).distinct()))
    pruned_before = by_machine(tx, machines.c.pruned_before, [key])[key]
    closed = [hour for hour in hours if pruned_before <= hour < open_hour]
    mark_hours(tx, "health", [(key, hour) for hour in closed])
    return revise(tx, key, closed, open_hour)


def forget_from(tx: Transaction, machine_id: int, hour: float) -> None:
    """Go back to the state at the start of an hour, because the reports after it have changed their times."""
    if found := state_at(tx.db, machine_id, hour):
        keep_state(tx.db, machine_id, hour, found)
        states = by_machine(tx, detections.c.body, [machine_id])
        _rewind(tx, {machine_id: hour}, states)
        dialect.upsert(tx.db, detections, [{"machine_id": machine_id, "body": states[machine_id]}])


def _reports(machine_id: Any, start: Any) -> Selection:
    return (
        sql.select(reports.c.machine_id, reports.c.measured_at, reports.c.received_at, reports.c.verdicts)
        .where(reports.c.machine_id == machine_id, reports.c.measured_at >= start)
        .order_by(reports.c.measured_at, reports.c.id)
    )


def _first_reports(machine_id: Any, start: Any) -> Selection:
    return _reports(machine_id, start).limit(REPORTS_AT_ONCE)


def _checkpoint_before(machine_id: Any, time: Any) -> Selection:
    earlier = sql.select(checkpoints).where(checkpoints.c.machine_id == machine_id, checkpoints.c.at <= time)
    return earlier.order_by(checkpoints.c.at.desc()).limit(1)


def _snapshot(state: Detection) -> Detection:
    return {**state, "open": deepcopy(state["open"]), "latest": dict(state["latest"]), "silent": {}}


def _rewind(tx: Transaction, late: Changes, states: dict[int, Detection]) -> dict[int, float]:
    """Forget what followed each machine's last checkpoint, and return the times to go on from."""
    if not late:
        return {}
    pruned_before = by_machine(tx, machines.c.pruned_before, late)
    targets = {key: max(since, pruned_before[key]) for key, since in late.items()}
    found = dialect.for_each(tx.db, targets, _checkpoint_before)
    earlier = {row.machine_id: (row.at, row.body) for row in found}
    starts = {}
    for key in late:
        starts[key], state = earlier.get(key) or (0.0, blank())
        states[key] = {**state, "silent": states[key]["silent"]}
    pairs = [{"key": key, "start": start} for key, start in starts.items()]
    key_is, start_is = sql.bindparam("key", type_=sql.BigInteger), sql.bindparam("start", type_=sql.Double)
    tx.db.execute(
        checkpoints.delete().where(checkpoints.c.machine_id == key_is, checkpoints.c.at > start_is), pairs
    )
    unsettled = events.c.settled_at.is_(None) | (events.c.settled_at >= start_is)
    tx.db.execute(
        events.delete().where(events.c.machine_id == key_is, events.c.condition != SILENT, unsettled), pairs
    )
    return starts


def _watch_silence(
    tx: Transaction, states: Mapping[int, Detection], event_rows: list[dict[str, Any]]
) -> dict[int, float]:
    listening_since = tx.db.execute(sql.select(installation.c.listening_since)).scalar_one()
    query = (
        sql.select(
            machines.c.id, machines.c.layout, machines.c.retired, edges.c.heard_at, edges.c.link_changed_at
        )
        .join(edges, edges.c.id == machines.c.edge_id)
        .where(dialect.among(tx.db, machines.c.id, list(states)))
    )
    due = {}
    for key, layout, retired, heard_at, link_changed_at in tx.db.execute(query).all():
        state, allowed_s = states[key], allowed_silence_s(layout, tx.settings)
        silent, deadline = silent_points(
            _heard_by(state, tx.now),
            () if retired else layout["points"],
            allowed_s=allowed_s,
            watched_since=max(listening_since, link_changed_at),
            edge_heard_at=min(heard_at, tx.now),
        )
        for point, since in silent.items() ^ state["silent"].items():
            ended_at = None if silent.get(point) == since else tx.now
            event_rows.append(_row(key, point, SILENT, since, since, ended_at, ended_at, 0, {}))
        state["silent"] = silent
        if deadline is not None:
            due[key] = max(deadline, tx.now + min(SILENCE_RECHECK_S, allowed_s))
    return due


def _heard_by(state: Detection, now: float) -> Detection:
    """A point that was heard while the clock was ahead must still be able to fall silent, and to return."""
    for point, (name, at, heard_at, rpm, level) in state["latest"].items():
        if heard_at > now + STEP_S:
            state["latest"][point] = name, at, now, rpm, level
    return {**state, "silent": {point: at for point, at in state["silent"].items() if at <= now + STEP_S}}


def _event_row(machine_id: int, event: Event) -> dict[str, Any]:
    settled_at = event["settled_at"]
    span = event["started_at"], event["last_seen_at"], settled_at and event["clear_since"], settled_at
    return _row(machine_id, event["point"], event["condition"], *span, event["peak_grade"], event)


def _row(machine_id: int, point: str, condition: str, started_at: float, *rest: Any) -> dict[str, Any]:
    """An event's id follows from what it is, so it is the same however often it is worked out."""
    values = (
        f"{point}-{condition}-{started_at * 1e6:.0f}",
        machine_id,
        int(point),
        condition,
        started_at,
        *rest,
    )
    return dict(zip(events.c.keys(), values, strict=True))
