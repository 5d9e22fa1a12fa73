"""The alerts stage: a machine's faults are one alert, and its sensors' problems a few more."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import sqlalchemy as sql

from rotorwatch_cloud.alerts.alert import Alert, Condition, Key
from rotorwatch_cloud.alerts.faults import FAULT, present_faults
from rotorwatch_cloud.alerts.ledger import Ledger, may_matter
from rotorwatch_cloud.alerts.lifecycle import BACKLOG_WAIT_S
from rotorwatch_cloud.alerts.past import past_faults, record_past
from rotorwatch_cloud.detection.events import BAD_SIGNAL, SENSOR_CONDITIONS, SILENT, Event, open_events
from rotorwatch_cloud.diagnosis.conclusion import calls_for_an_alert
from rotorwatch_cloud.health.assessment import SENSORS_ALONE, Health, SensorProblem, leave_unwatched
from rotorwatch_cloud.runtime.cloud import Transaction
from rotorwatch_cloud.runtime.work import Changes, by_machine
from rotorwatch_cloud.store import dialect
from rotorwatch_cloud.store.schema import alerts, detections, edges, health, machines

_SENSOR_WORDS = {
    BAD_SIGNAL: (
        "Bad signal from",
        "Check the sensor, its cable and its gap voltage. Until then it is not watched.",
    ),
    SILENT: ("No data from", "The edge is running: check its source and the link to the rack."),
}


def alert_machines(tx: Transaction, changes: Changes) -> Mapping[int, float]:
    query = (
        sql.select(
            machines.c.id,
            machines.c.name,
            machines.c.edge_id,
            machines.c.site_id,
            machines.c.retired,
            machines.c.layout,
            edges.c.retired.label("edge_retired"),
            health.c.silent_since,
            health.c.body,
        )
        .join(edges, edges.c.id == machines.c.edge_id)
        .join(health, health.c.machine_id == machines.c.id)
        .where(dialect.among(tx.db, machines.c.id, list(changes)))
    )
    found = {row.id: row for row in tx.db.execute(query).all()}
    past = past_faults(tx, changes, found)
    faulty = by_machine(tx, detections.c.body, [key for key, row in found.items() if row.body["conclusion"]])
    conditions = [
        condition
        for key, row in found.items()
        if not row.retired
        for condition in _conditions(row, open_events(faulty[key]) if key in faulty else [], tx.now)
    ]
    onsets = [condition.onset_at for condition in conditions + past]
    seen_since = min([tx.now, *onsets]) - tx.settings.reopen_within_s
    own = dialect.among(tx.db, alerts.c.machine_id, list(changes)), alerts.c.subject != "edge"
    ledger = Ledger(tx, *own, may_matter(seen_since))
    for condition in past:
        record_past(tx, ledger, condition)
    held = _held(ledger.alerts, found, {condition.key for condition in conditions})
    grouped = {(key.subject_id, key.condition) for key in held if key.subject == "machine"}
    ledger.reconcile(
        (
            c
            for c in conditions
            if (c.machine_id, c.key.condition) not in grouped or c.key.subject == "machine"
        ),
        held,
    )
    ledger.save()

    due: dict[int, float] = {}
    for alert in ledger.alerts:
        waits_until = alert.alarmed_at + BACKLOG_WAIT_S if alert.active and alert.owes_page else None
        for time in (alert.shelved_until, waits_until):
            if time and time > tx.now and alert.machine_id:
                due[alert.machine_id] = min(time, due.get(alert.machine_id, time))
    return due


def _conditions(machine: Any, present: Sequence[Event], now: float) -> Iterator[Condition]:
    body: Health = machine.body
    if body["conclusion"] and calls_for_an_alert(machine.layout, [e for e in present if e["finding"]]):
        yield present_faults(machine, body["conclusion"], present)
    # A machine that is silent as a whole is in its edge's alert, with any others that the same failure took.
    for name in (BAD_SIGNAL,) if machine.silent_since else SENSOR_CONDITIONS:
        problems = [problem for problem in body["sensors"] if problem["condition"] == name]
        unwatched = name == BAD_SIGNAL and problems and leave_unwatched(machine.layout, body["sensors"])
        if unwatched or len(problems) > SENSORS_ALONE:
            yield _sensor_condition(machine, Key("machine", machine.id, name), problems, now)
        else:
            yield from (
                _sensor_condition(machine, Key("point", p["point_id"], name), [p], now) for p in problems
            )


def _sensor_condition(machine: Any, key: Key, problems: Sequence[SensorProblem], now: float) -> Condition:
    heading, advice = _SENSOR_WORDS[key.condition]
    which = problems[0]["point"] if len(problems) == 1 else f"{len(problems)} points"
    reasons = sorted({problem["reason"].replace("_", " ") for problem in problems if problem["reason"]})
    return Condition(
        key=key,
        title=f"{machine.name}: {heading} {which}" + (f" ({', '.join(reasons)})" if reasons else ""),
        # Spikes leave the level proven, and one bolt of lightning reaches every cable.
        grade=1 if key.subject == "point" or reasons == ["spikes"] else 2,
        blind=key.subject == "machine" and leave_unwatched(machine.layout, machine.body["sensors"]),
        onset_at=min(problem["onset_at"] for problem in problems),
        last_seen_at=now if key.condition == SILENT else max(problem["last_seen_at"] for problem in problems),
        recovering=all(problem["recovering"] for problem in problems),
        detail={"points": [problem["point"] for problem in problems], "advice": advice},
        machine_id=machine.id,
        edge_id=machine.edge_id,
        site_id=machine.site_id,
    )


def _held(known: Sequence[Alert], found: Mapping[int, Any], present: set[Key]) -> set[Key]:
    """Active alerts that must not return to normal although their own condition is absent."""
    unbacked = [
        alert for alert in known if alert.active and alert.key not in present and alert.machine_id in found
    ]
    held = set()
    for alert in unbacked:
        machine = found[alert.machine_id or 0]
        # Taking a point out of the config is not healthy running, but retiring an edge is a person's word.
        if alert.condition == FAULT:
            lead = str(alert.detail["diagnosis"]["evidence"][0]["point_id"])
            stays = not machine.edge_retired and (machine.retired or lead not in machine.layout["points"])
        else:  # its points now count under another key
            stays = not machine.retired and any(
                problem["condition"] == alert.condition
                and (alert.subject == "machine" or problem["point_id"] == alert.subject_id)
                for problem in machine.body["sensors"]
            )
        if stays:
            held.add(alert.key)
    return held
