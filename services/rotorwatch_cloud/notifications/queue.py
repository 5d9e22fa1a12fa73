"""The durable queue: fill it from the audit trail, lease what is due, and record what became of it."""

from collections.abc import Collection
from typing import Any, Literal

import sqlalchemy as sql

from rotorwatch_cloud.notifications.tables import notifications, progress, routes
from rotorwatch_cloud.runtime.cloud import Cloud, Transaction
from rotorwatch_cloud.store.schema import alerts, audit

State = Literal["waiting", "sent", "dropped", "failed"]

ROUTE_FAILING = "route_failing"
"""The condition of an alert whose subject id is a route's."""
ENTRIES_AT_ONCE = 2000
LEASE_S = 120.0
"""Twice what a delivery may take. After it, another replica takes over from one that died."""
FIRST_RETRY_S, LONGEST_RETRY_S = 15.0, 600.0
GIVE_UP_AFTER_S = 3 * 86_400.0
"""A mail server that is down for a weekend still gets its messages."""

_WAITING = notifications.c.state == "waiting"
_ROUTES = sql.select(*(column for column in routes.c if column.name != "url"))


def serves(route: Any, entry: Any) -> bool:
    """An alert of no site, such as the cloud's own, concerns every site."""
    if entry.condition == ROUTE_FAILING and entry.subject_id == route.id:
        return False
    everywhere = route.site_id is None or entry.site_id is None
    return bool(entry.grade >= route.min_grade and (everywhere or route.site_id == entry.site_id))


def enqueue(tx: Transaction, route: Any, entry: Any = None) -> int:
    """A notification of an entry of the audit trail, or without one a test message."""
    raised_at, wait_s = (entry.at, route.escalate_after_s) if entry else (tx.now, 0)
    row = notifications.insert().values(
        route_id=route.id,
        route=route.name,
        alert_id=entry and entry.alert_id,
        audit_id=entry and entry.id,
        grade=entry.grade if entry else 0,
        escalation=wait_s > 0,
        state="waiting",
        raised_at=raised_at,
        due_at=raised_at + wait_s,
        attempts=0,
    )
    return int(tx.db.execute(row.returning(notifications.c.id)).scalar_one())


def route_new_entries(cloud: Cloud) -> int:
    """Replicas take turns on the one row of `progress`, so each entry is routed exactly once."""
    routed = sql.select(progress.c.audit_id)
    with cloud.read() as db:
        if not db.scalar(sql.select(sql.exists().where(audit.c.id > routed.scalar_subquery()))):
            return 0
    with cloud.write() as tx:
        entries = tx.db.execute(
            sql.select(
                *audit.c["id", "alert_id", "at", "grade", "page"],
                *alerts.c["site_id", "condition", "subject_id"],
            )
            .join(alerts, alerts.c.id == audit.c.alert_id)
            .where(audit.c.id > tx.db.scalar(routed.with_for_update()))
            .order_by(audit.c.id)
            .limit(ENTRIES_AT_ONCE)
        ).all()
        for route in tx.db.execute(_ROUTES.where(routes.c.enabled)).all():
            for entry in entries:
                if entry.page and serves(route, entry):
                    enqueue(tx, route, entry)
        if entries:
            tx.db.execute(progress.update().values(audit_id=entries[-1].id))
    return len(entries)


def routes_with_work(cloud: Cloud, busy: Collection[int]) -> list[int]:
    query = sql.select(notifications.c.route_id).where(_WAITING, notifications.c.due_at <= cloud.clock())
    with cloud.read() as db:
        return [key for key in db.scalars(query.distinct()) if key not in busy]


def lease(cloud: Cloud, route_id: int) -> tuple[Any, Any] | None:
    """The route's most urgent due notification, with the route. Those no longer wanted are dropped."""
    with cloud.write() as tx:
        route = tx.db.execute(sql.select(routes).where(routes.c.id == route_id)).first()
        due = (
            sql.select(notifications)
            .where(_WAITING, notifications.c.route_id == route_id, notifications.c.due_at <= tx.now)
            .order_by(notifications.c.grade.desc(), notifications.c.id)
            .limit(1)
            .with_for_update(skip_locked=True)
        )
        while row := tx.db.execute(due).first():
            if reason := _unwanted(tx, row, route):
                _set(tx, row, state="dropped", reason=reason)
            else:
                _set(tx, row, due_at=tx.now + LEASE_S, attempts=row.attempts + 1)
                return row, route
    return None


def _unwanted(tx: Transaction, row: Any, route: Any) -> str | None:
    if route is None:
        return "its route was removed"
    if row.alert_id is None:
        return None
    if not route.enabled:
        return "its route was switched off"
    answered = sql.exists().where(
        audit.c.alert_id == row.alert_id,
        audit.c.id > row.audit_id,
        audit.c.state.not_in(("unacknowledged", "returned_unacknowledged")),
    )
    if row.escalation and tx.db.scalar(sql.select(answered)):
        return "the alert was acknowledged in time"
    overtaken = sql.exists().where(
        notifications.c.alert_id == row.alert_id,
        notifications.c.route_id == row.route_id,
        notifications.c.id > row.id,
        notifications.c.grade >= row.grade,
        notifications.c.state == "sent",
    )
    return "a later message about the alert went first" if tx.db.scalar(sql.select(overtaken)) else None


def settle(cloud: Cloud, row: Any, failure: str | None) -> None:
    """Record how the attempt on a leased notification went."""
    with cloud.write() as tx:
        route = routes.update().where(routes.c.id == row.route_id)
        since = sql.func.coalesce(routes.c.failing_since, tx.now) if failure else None
        tx.db.execute(route.values(failing_since=since, error=failure))
        if failure is None:
            _set(tx, row, state="sent", sent_at=tx.now, reason=None)
        elif row.alert_id is None or tx.now - row.raised_at > GIVE_UP_AFTER_S:
            _set(tx, row, state="failed", reason=failure)
        else:
            wait_s = min(FIRST_RETRY_S * 2 ** min(row.attempts, 16), LONGEST_RETRY_S)
            _set(tx, row, due_at=tx.now + wait_s, reason=failure)


def _set(tx: Transaction, row: Any, **values: object) -> None:
    tx.db.execute(notifications.update().where(notifications.c.id == row.id, _WAITING).values(values))
