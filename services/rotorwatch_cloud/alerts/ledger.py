"""Alerts in the database: lock some, change them, and save what changed with its audit entries."""

from collections.abc import Collection, Iterable
from dataclasses import fields
from typing import Any

import sqlalchemy as sql

from rotorwatch_cloud.alerts.alert import Alert, Condition, Key
from rotorwatch_cloud.alerts.lifecycle import expire_shelf, follow, return_to_normal
from rotorwatch_cloud.runtime.cloud import Transaction
from rotorwatch_cloud.store import dialect
from rotorwatch_cloud.store.schema import alerts

_COLUMNS = [field.name for field in fields(Alert) if field.name != "entries"]


def _row(alert: Alert) -> dict[str, Any]:
    return {"state": alert.state, **{name: getattr(alert, name) for name in _COLUMNS}}


def may_matter(seen_since: float) -> sql.ColumnElement[bool]:
    """Leaves out alerts that are over and too old to be reopened."""
    parked = alerts.c.state.in_(("shelved", "out_of_service"))
    return sql.or_(alerts.c.active, parked, alerts.c.last_seen_at >= seen_since)


class Ledger:
    """The alerts that match `where`, locked until the transaction ends.

    Whoever may open alerts must also hold a lock of its own over their subjects, such as a row of `work`.
    """

    def __init__(self, tx: Transaction, *where: Any) -> None:
        self._tx = tx
        query = sql.select(*alerts.c[*_COLUMNS]).where(*where).order_by(alerts.c.id).with_for_update()
        self.alerts = [Alert(**row) for row in tx.db.execute(query).mappings()]
        self._loaded = {alert.id: _row(alert) for alert in self.alerts}

    def reconcile(self, conditions: Iterable[Condition], held: Collection[Key] = ()) -> None:
        """Follow each condition. Other alerts return to normal, unless `held` for want of evidence."""
        now, latest = self._tx.now, {}
        for alert in sorted(self.alerts, key=lambda alert: (alert.active, alert.last_seen_at)):
            expire_shelf(alert, now)
            latest[alert.key] = alert
        for condition in conditions:
            before = latest.pop(condition.key, None)
            if (after := follow(before, condition, now, self._tx.settings)) is not before:
                self.alerts.append(after)
        for key, alert in latest.items():
            if key not in held:
                return_to_normal(alert, now)

    def save(self) -> None:
        tx = self._tx
        changed = [
            row for alert in self.alerts if alert.id and (row := _row(alert)) != self._loaded[alert.id]
        ]
        dialect.upsert(tx.db, alerts, changed)
        if new := [alert for alert in self.alerts if alert.id is None]:
            rows = [{name: value for name, value in _row(alert).items() if name != "id"} for alert in new]
            ids = tx.db.scalars(alerts.insert().returning(alerts.c.id, sort_by_parameter_order=True), rows)
            for alert, alert_id in zip(new, ids, strict=True):
                alert.id = alert_id
        for alert in self.alerts:
            if alert.entries and alert.id:
                tx.audit += [
                    {"alert_id": alert.id, "at": tx.now, **entry._asdict()} for entry in alert.entries
                ]
                tx.updates.add(("alert", alert.id))
