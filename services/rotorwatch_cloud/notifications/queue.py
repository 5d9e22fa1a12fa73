"""The durable queue: fill it from the audit trail, lease what is due, and record what became of it."""

from collections.abc import Collection
from typing import Any, Literal

import sqlalchemy as sql

from rotorwatch_cloud.notifications.message import Outcome, refusals
from rotorwatch_cloud.notifications.tables import notifications, progress, routes
from rotorwatch_cloud.runtime.cloud import Cloud, Transaction
from rotorwatch_cloud.runtime.uptime import STEP_S, lived_before
from rotorwatch_cloud.store.schema import alerts, audit

State = Literal["waiting", "sent", "dropped", "failed"]
Kind = Literal["alert", "update", "summary", "test"]

ROUTE_FAILING = "route_failing"
"""The condition of an alert whose subject id is a route's."""
ROUTE_REMOVED = "its route was removed"
ENTRIES_AT_ONCE = 2000
LEASE_S = 120.0
"""Twice what a delivery may take. After it, another replica takes over from one that died."""
FIRST_RETRY_S, LONGEST_RETRY_S = 15.0, 600.0
PROBE_S = 30.0
"""While a route's server is down, its worst message is tried this often, so that its return is soon seen."""
ROUND_GAP_S = 5.0
"""Attempts closer together than this are one round, which only begins with the worst message."""
GIVE_UP_AFTER_S = 3 * 86_400.0
"""A mail server that is down for a weekend still gets its messages."""

WAITING = notifications.c.state == "waiting"
RETRYING = WAITING & (notifications.c.attempts > 0) & ~notifications.c.leased
_WORST_FIRST = notifications.c.grade.desc(), notifications.c.id


def _due(now: float) -> sql.ColumnElement[bool]:
    return WAITING & (notifications.c.due_at <= now)


def follow_clock(tx: Transaction) -> None:
    """After the clock has gone back, every wait has as long to run as it had. A leap ahead cannot be told
    from an outage, and ends the waits that it passes."""
    back_s = tx.db.execute(sql.select(progress.c.clock_seen_at).with_for_update()).scalar_one() - tx.now
    tx.db.execute(progress.update().values(clock_seen_at=tx.now))
    if back_s > STEP_S:
        due_at = sql.case((notifications.c.leased, tx.now + LEASE_S), else_=notifications.c.due_at - back_s)
        tx.db.execute(notifications.update().where(WAITING).values(due_at=due_at))
        tx.db.execute(routes.update().values(failing_since=routes.c.failing_since - back_s))


def serves(route: Any, entry: Any) -> bool:
    """An alert of no site, such as the cloud's own, concerns every site."""
    if entry.condition == ROUTE_FAILING and entry.subject_id == route.id:
        return False
    everywhere = route.site_id is None or entry.site_id is None
    return bool(entry.grade >= route.min_grade and (everywhere or route.site_id == entry.site_id))


def enqueue(tx: Transaction, route: Any, kind: Kind, entry: Any = None) -> int:
    """`entry` is the audit trail's, for an alert or an update."""
    raised_at = min(entry.at, tx.now) if entry else tx.now
    wait_s = route.escalate_after_s if kind == "alert" else 0
    row = notifications.insert().values(
        route_id=route.id,
        route=route.name,
        kind=kind,
        alert_id=entry and entry.alert_id,
        audit_id=entry and entry.id,
        grade=entry.grade if kind == "alert" else 0,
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
        follow_clock(tx)
        entries = tx.db.execute(
            sql.select(
                *audit.c["id", "alert_id", "at", "grade", "page"],
                *alerts.c["site_id", "condition", "subject_id"],
            )
            .join(alerts, alerts.c.id == audit.c.alert_id)
            .where(audit.c.id > tx.db.scalar(routed))
            .order_by(audit.c.id)
            .limit(ENTRIES_AT_ONCE)
        ).all()
        for route in tx.db.execute(sql.select(routes).where(routes.c.enabled, routes.c.alerts)).all():
            for entry in entries:
                if entry.page and serves(route, entry):
                    enqueue(tx, route, "alert", entry)
                elif route.updates and _was_told(tx, route, entry.alert_id):
                    enqueue(tx, route, "update", entry)
        if entries:
            tx.db.execute(progress.update().values(audit_id=entries[-1].id))
    return len(entries)


def _was_told(tx: Transaction, route: Any, alert_id: int) -> bool:
    told = sql.exists().where(
        notifications.c.alert_id == alert_id,
        notifications.c.route_id == route.id,
        ~notifications.c.escalation | (notifications.c.attempts > 0),
    )
    return bool(tx.db.scalar(sql.select(told)))


def routes_with_work(cloud: Cloud, busy: Collection[int]) -> list[int]:
    query = sql.select(notifications.c.route_id).where(_due(cloud.clock()))
    with cloud.read() as db:
        return [key for key in db.scalars(query.distinct()) if key not in busy]


def lease(cloud: Cloud, route_id: int) -> tuple[Any, Any] | None:
    """The route's most urgent due notification, with the route. Those no longer wanted are dropped.

    A round on a failing route begins with its worst message, due or not: the route may have been mended.
    """
    with cloud.write() as tx:
        route = tx.db.execute(sql.select(routes).where(routes.c.id == route_id)).first()
        new_round = route and route.error and abs(tx.now - (route.tried_at or 0)) > ROUND_GAP_S
        due = (
            sql.select(notifications)
            .where(
                notifications.c.route_id == route_id, (_due(tx.now) | RETRYING) if new_round else _due(tx.now)
            )
            .order_by(*_WORST_FIRST)
            .limit(1)
            .with_for_update(skip_locked=True)
        )
        while row := tx.db.execute(due).first():
            if reason := _unwanted(tx, row, route):
                _set(tx, row, state="dropped", reason=reason)
            else:
                _set(tx, row, due_at=tx.now + LEASE_S, leased=True, attempts=row.attempts + 1)
                return row, route
    return None


def _unwanted(tx: Transaction, row: Any, route: Any) -> str | None:
    def any_row(*where: Any) -> bool:
        return bool(tx.db.scalar(sql.select(sql.exists().where(*where))))

    if route is None:
        return ROUTE_REMOVED
    if row.kind == "test":
        return None
    if not route.enabled or (row.alert_id and not route.alerts):
        return "its route was switched off"
    later = notifications.c.route_id == row.route_id, notifications.c.id > row.id
    if row.kind == "summary":
        replaced = any_row(*later, notifications.c.kind == "summary")
        return "a later summary took its place" if replaced else None
    if row.escalation and any_row(
        audit.c.alert_id == row.alert_id,
        audit.c.id > row.audit_id,
        audit.c.state.not_in(("unacknowledged", "returned_unacknowledged")),
    ):
        return "the alert was acknowledged in time"
    first = (notifications.c.state == "sent") & (notifications.c.grade >= row.grade)
    if row.kind == "update":  # each gives the alert as it then stands
        first |= notifications.c.kind == "update"
    overtaken = any_row(*later, notifications.c.alert_id == row.alert_id, first)
    return "a later message about the alert went first" if overtaken else None


def settle(cloud: Cloud, row: Any, route: Any, outcome: Outcome) -> None:
    """Record how the attempt on a leased notification went."""
    failure, refused = outcome.failure, (row.refused or {}) | outcome.refused
    reason = "; ".join(filter(None, (failure, refusals(refused)))) or None
    known = {
        "reached": sorted({*(row.reached or ()), *outcome.reached}),
        "refused": refused,
        "reason": reason,
    }
    with cloud.write() as tx:
        since = sql.func.coalesce(routes.c.failing_since, tx.now) if reason else None
        state = {"failing_since": since, "error": reason, "refused": None if failure else sorted(refused)}
        # What became of an address that has since been changed says nothing of the new one.
        same = routes.update().where(routes.c.id == route.id, routes.c.url == route.url)
        changed = not tx.db.execute(same.values(**state, tried_at=tx.now)).rowcount
        if failure is None:
            _set(tx, row, **known, state="sent", sent_at=tx.now)
            if route.error:
                retry_now(tx, route.id)
        elif row.kind == "test" or _tried_long_enough(tx, row):
            _set(tx, row, **known, state="failed")
        else:
            _set(
                tx, row, **known, leased=False, due_at=tx.now + (0 if changed else _wait_s(tx, row, outcome))
            )


def _tried_long_enough(tx: Transaction, row: Any) -> bool:
    """Only time in which the cloud ran counts, so no outage and no leap of the clock loses a message."""
    overdue = tx.now - row.raised_at > GIVE_UP_AFTER_S
    return bool(overdue and row.raised_at < lived_before(tx, GIVE_UP_AFTER_S))


def _wait_s(tx: Transaction, row: Any, outcome: Outcome) -> float:
    tried = WAITING, notifications.c.route_id == row.route_id, notifications.c.attempts > 0
    worst = sql.select(notifications.c.id).where(*tried).order_by(*_WORST_FIRST).limit(1)
    longest_s = PROBE_S if outcome.server_down and tx.db.scalar(worst) == row.id else LONGEST_RETRY_S
    return float(min(FIRST_RETRY_S * 2 ** min(row.attempts, 16), longest_s))


def retry_now(tx: Transaction, route_id: int) -> int:
    """For a route that may have been mended. Returns how many messages were waiting to be tried again."""
    held_back = notifications.update().where(RETRYING, notifications.c.route_id == route_id)
    tx.wake.add("audit")
    return tx.db.execute(held_back.values(due_at=tx.now)).rowcount


def _set(tx: Transaction, row: Any, **values: object) -> None:
    tx.db.execute(notifications.update().where(notifications.c.id == row.id, WAITING).values(values))
