"""The alerts stage: a machine's faults are one alert, and its sensors' problems a few more."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import sqlalchemy as sql

from rotorwatch_cloud.alerts.alert import Alert, Condition, Key
from rotorwatch_cloud.alerts.ledger import Ledger, may_matter
from rotorwatch_cloud.alerts.lifecycle import BACKLOG_WAIT_S, open_alert, return_to_normal
from rotorwatch_cloud.detection.events import BAD_SIGNAL, SENSOR_CONDITIONS, SILENT, Event
from rotorwatch_cloud.diagnosis.conclusion import Conclusion, conclude
from rotorwatch_cloud.health.assessment import Health, SensorProblem, recommended_action
from rotorwatch_cloud.runtime.cloud import Transaction
from rotorwatch_cloud.runtime.work import Changes, by_machine
from rotorwatch_cloud.store import dialect
from rotorwatch_cloud.store.dialect import Selection
from rotorwatch_cloud.store.schema import alerts, events, health, machines

FAULT = "fault"
"""One condition for every fault type, so that `unknown`, then whirl, then whip is one alert."""
SENSORS_ALONE = 2
"""More points than this with one problem share a cause, such as the keyphasor, and share an alert."""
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
            health.c.body,
        )
        .join(health, health.c.machine_id == machines.c.id)
        .where(dialect.among(tx.db, machines.c.id, list(changes)))
    )
    found = {row.id: row for row in tx.db.execute(query).all()}
    past = _past_faults(tx, changes)
    conditions = [
        condition for row in found.values() if not row.retired for condition in _conditions(row, tx.now)
    ]
    onsets = [c.onset_at for c in conditions] + [c["onset_at"] for _, c in past]
    seen_since = min([tx.now, *onsets]) - tx.settings.reopen_within_s
    ledger = Ledger(tx, dialect.among(tx.db, alerts.c.machine_id, list(changes)), may_matter(seen_since))

    held = _held(tx, ledger.alerts, found, {condition.key for condition in conditions})
    grouped = {(key.subject_id, key.condition) for key in held if key.subject == "machine"}
    ledger.reconcile(
        (
            c
            for c in conditions
            if (c.machine_id, c.key.condition) not in grouped or c.key.subject == "machine"
        ),
        held,
    )
    for key, conclusion in past:
        _record_past(tx, ledger, _fault_condition(found[key], conclusion, None))
    ledger.save()

    due: dict[int, float] = {}
    for alert in ledger.alerts:
        waits_until = alert.alarmed_at + BACKLOG_WAIT_S if alert.active and alert.owes_page else None
        for time in (alert.shelved_until, waits_until):
            if time and time > tx.now and alert.machine_id:
                due[alert.machine_id] = min(time, due.get(alert.machine_id, time))
    return due


def _conditions(machine: Any, now: float) -> Iterator[Condition]:
    body: Health = machine.body
    if body["conclusion"]:
        yield _fault_condition(machine, body["conclusion"], body)
    for name in SENSOR_CONDITIONS if body["sensors"] else ():
        problems = [problem for problem in body["sensors"] if problem["condition"] == name]
        if len(problems) > SENSORS_ALONE:
            yield _sensor_condition(machine, Key("machine", machine.id, name), problems, now)
        else:
            yield from (
                _sensor_condition(machine, Key("point", p["point_id"], name), [p], now) for p in problems
            )


def _fault_condition(machine: Any, conclusion: Conclusion, body: Health | None) -> Condition:
    advice = recommended_action(conclusion)
    return Condition(
        key=Key("machine", machine.id, FAULT),
        title=f"{machine.name}: {conclusion['summary']}",
        grade=conclusion["grade"],
        fault=conclusion["fault"],
        onset_at=conclusion["onset_at"],
        last_seen_at=conclusion["last_seen_at"],
        recovering=conclusion["recovering"],
        detail={
            "diagnosis": conclusion,
            "also": conclusion["also"],
            "trend": body and body["trend"],
            "advice": advice,
        },
        machine_id=machine.id,
        edge_id=machine.edge_id,
        site_id=machine.site_id,
    )


def _sensor_condition(machine: Any, key: Key, problems: Sequence[SensorProblem], now: float) -> Condition:
    heading, advice = _SENSOR_WORDS[key.condition]
    which = problems[0]["point"] if key.subject == "point" else f"{len(problems)} points"
    reasons = sorted({problem["reason"].replace("_", " ") for problem in problems if problem["reason"]})
    return Condition(
        key=key,
        title=f"{machine.name}: {heading} {which}" + (f" ({', '.join(reasons)})" if reasons else ""),
        grade=1 if key.subject == "point" else 2,
        onset_at=min(problem["onset_at"] for problem in problems),
        last_seen_at=now if key.condition == SILENT else max(problem["last_seen_at"] for problem in problems),
        recovering=all(problem["recovering"] for problem in problems),
        detail={"points": [problem["point"] for problem in problems], "advice": advice},
        machine_id=machine.id,
        edge_id=machine.edge_id,
        site_id=machine.site_id,
    )


def _held(tx: Transaction, known: Sequence[Alert], found: Mapping[int, Any], present: set[Key]) -> set[Key]:
    """Active alerts that must not return to normal although their own condition is absent."""
    unbacked = [
        alert for alert in known if alert.active and alert.key not in present and alert.machine_id in found
    ]
    layouts = by_machine(tx, machines.c.layout, {alert.machine_id for alert in unbacked if alert.machine_id})
    held = set()
    for alert in unbacked:
        machine = found[alert.machine_id or 0]
        if alert.condition == FAULT:  # taking a point out of the config is not healthy running
            lead = str(alert.detail["diagnosis"]["evidence"][0]["point_id"])
            stays = machine.retired or lead not in layouts[machine.id]["points"]
        else:  # its points now count under another key
            stays = not machine.retired and any(
                problem["condition"] == alert.condition
                and (alert.subject == "machine" or problem["point_id"] == alert.subject_id)
                for problem in machine.body["sensors"]
            )
        if stays:
            held.add(alert.key)
    return held


def _past_faults(tx: Transaction, changes: Changes) -> list[tuple[int, Conclusion]]:
    """Faults that ended within the changed time, oldest first. One in a backlog was never active."""
    ended = dialect.for_each(tx.db, changes, _settled_since)
    episodes: dict[int, list[list[Event]]] = defaultdict(list)
    for key, event in sorted(ended, key=lambda row: row.body["started_at"]):
        if event["finding"]:
            event["finding"]["grade"] = event["peak_grade"]
        if not episodes[key] or event["started_at"] > max(e["last_seen_at"] for e in episodes[key][-1]):
            episodes[key].append([])
        episodes[key][-1].append(event)
    layouts = by_machine(tx, machines.c.layout, episodes)
    return [
        (key, c) for key, own in episodes.items() for episode in own if (c := conclude(layouts[key], episode))
    ]


def _settled_since(machine_id: Any, since: Any) -> Selection:
    faults = (events.c.condition != name for name in SENSOR_CONDITIONS)
    own = sql.select(events.c.machine_id, events.c.body).where(events.c.machine_id == machine_id)
    return own.where(events.c.settled_at >= since, *faults)


def _record_past(tx: Transaction, ledger: Ledger, condition: Condition) -> None:
    """A fault that is already over is put on record, and pages nobody."""
    within_s = tx.settings.reopen_within_s
    near = [
        alert
        for alert in ledger.alerts
        if alert.key == condition.key
        and alert.onset_at - within_s <= condition.last_seen_at
        and condition.onset_at <= alert.last_seen_at + (within_s if alert.closed_at is None else 0)
    ]
    if not near:
        alert = open_alert(condition, tx.now)
        alert.record("opened", tx.now, title=alert.title, fault=alert.fault)
        return_to_normal(alert, tx.now)
        ledger.alerts.append(alert)
        return
    alert = near[-1]
    unseen = condition.onset_at > alert.last_seen_at or condition.last_seen_at < alert.onset_at
    if (unseen or condition.grade > alert.alarmed_grade) and alert.closed_at is None:
        alert.acknowledged = alert.acknowledged and condition.grade <= alert.alarmed_grade
        alert.alarmed_grade = max(alert.alarmed_grade, condition.grade)
        alert.record(
            "recurred_unseen",
            tx.now,
            title=condition.title,
            fault=condition.fault,
            peak_grade=condition.grade,
        )
    alert.onset_at = min(alert.onset_at, condition.onset_at)
    alert.last_seen_at = max(alert.last_seen_at, condition.last_seen_at)
