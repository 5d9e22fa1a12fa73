"""Faults that were already over when their reports arrived."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import sqlalchemy as sql

from rotorwatch_cloud.alerts.alert import Condition
from rotorwatch_cloud.alerts.faults import at_their_worst
from rotorwatch_cloud.alerts.ledger import Ledger
from rotorwatch_cloud.alerts.lifecycle import DANGER, keep_peak, open_alert, return_to_normal
from rotorwatch_cloud.alerts.news import QUIET_RETURN_S
from rotorwatch_cloud.detection.events import SENSOR_CONDITIONS, Event
from rotorwatch_cloud.diagnosis.conclusion import calls_for_an_alert
from rotorwatch_cloud.runtime.cloud import Transaction
from rotorwatch_cloud.runtime.work import Changes
from rotorwatch_cloud.store import dialect
from rotorwatch_cloud.store.dialect import Selection
from rotorwatch_cloud.store.schema import events


def past_faults(tx: Transaction, changes: Changes, found: Mapping[int, Any]) -> list[Condition]:
    """Faults that ended within the changed time, oldest first. One in a backlog was never active."""
    ended = dialect.for_each(tx.db, changes, _settled_since)
    episodes: dict[int, list[list[Event]]] = defaultdict(list)
    for key, event in sorted(ended, key=lambda row: row.body["started_at"]):
        if not episodes[key] or event["started_at"] > max(e["last_seen_at"] for e in episodes[key][-1]):
            episodes[key].append([])
        episodes[key][-1].append(event)
    return [
        replace(peak, last_seen_at=max(event["last_seen_at"] for event in episode), peak=peak)
        for key, own in episodes.items()
        for episode in own
        if key in found
        and calls_for_an_alert(found[key].layout, episode)
        and (peak := at_their_worst(found[key], episode))
    ]


def _settled_since(machine_id: Any, since: Any) -> Selection:
    faults = (events.c.condition != name for name in SENSOR_CONDITIONS)
    own = sql.select(events.c.machine_id, events.c.body).where(events.c.machine_id == machine_id)
    return own.where(events.c.settled_at >= since, *faults)


def record_past(tx: Transaction, ledger: Ledger, condition: Condition) -> None:
    """A fault that is already over is put on record. It pages nobody, unless it was a danger."""
    within_s, danger = tx.settings.reopen_within_s, condition.grade == DANGER
    near = [
        alert
        for alert in ledger.alerts
        if alert.key == condition.key
        and alert.onset_at - within_s <= condition.last_seen_at
        and condition.onset_at <= alert.last_seen_at + (within_s if alert.closed_at is None else 0)
        and (alert.closed_at is None or condition.grade <= alert.peak_grade)
    ]
    said = {"title": condition.title, "fault": condition.fault}
    if not near:
        alert = open_alert(condition, tx.now, condition)
        alert.owes_page = not danger
        alert.record("opened", tx.now, page=danger, **said)
        return_to_normal(alert, tx.now)
        ledger.alerts.append(alert)
        return
    alert, grade = near[-1], condition.grade
    apart_s = max(condition.onset_at - alert.last_seen_at, alert.onset_at - condition.last_seen_at)
    # It may also have peaked and ended since the alert last followed it.
    unseen = apart_s > 0 or (condition.peak or condition).last_seen_at > alert.last_seen_at
    worse = grade > alert.peak_grade or (unseen and grade > alert.alarmed_grade)
    if (worse or apart_s > 0) and alert.closed_at is None:
        page = danger and (worse or apart_s > QUIET_RETURN_S) and not alert.out_of_service
        if worse or page:
            alert.acknowledged, alert.shelved_until, alert.owes_page = False, None, not danger
            alert.fault, alert.title, alert.grade = condition.fault, condition.title, grade
            alert.alarmed_grade, alert.alarmed_grade_seen_at, alert.alarmed_at = grade, tx.now, tx.now
            alert.detail = alert.detail | {"advice": condition.detail["advice"]}
        alert.record("recurred_unseen", tx.now, page=page, peak_grade=grade, **said)
    keep_peak(alert, condition)
    alert.onset_at = min(alert.onset_at, condition.onset_at)
    alert.last_seen_at = max(alert.last_seen_at, condition.last_seen_at)
