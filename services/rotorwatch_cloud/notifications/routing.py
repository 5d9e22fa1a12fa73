"""Keeping routes: their secrets, what stands in their way, and the alert about one that fails."""

import secrets
from base64 import b64encode
from typing import Any

import sqlalchemy as sql

from rotorwatch_cloud.alerts.alert import Condition, Key, minute_of
from rotorwatch_cloud.alerts.ledger import Ledger, may_matter
from rotorwatch_cloud.notifications import queue
from rotorwatch_cloud.notifications.destinations import SETUP_FAULTS, destination_of
from rotorwatch_cloud.notifications.keys import Keys
from rotorwatch_cloud.notifications.tables import mail_server, notifications, routes
from rotorwatch_cloud.runtime.cloud import Cloud, Transaction
from rotorwatch_cloud.store import dialect
from rotorwatch_cloud.store.schema import alerts

FAILING_AFTER_S = 300.0
"""A mail server's restart is not an alert."""
_ROUTE_ALERTS = alerts.c.subject == "cloud", alerts.c.condition == queue.ROUTE_FAILING


def lock(tx: Transaction) -> None:
    """Held by whoever changes routes or their alerts."""
    dialect.lock(tx.db, "routes")


def new_signing_secret() -> str:
    return f"whsec_{b64encode(secrets.token_bytes(32)).decode()}"


def update(tx: Transaction, route_id: int, **values: Any) -> None:
    tx.db.execute(routes.update().where(routes.c.id == route_id).values(values))


def remove(tx: Transaction, route_id: int) -> None:
    """With it go its retries, its alert, and what others were yet to be told of that alert."""
    lock(tx)
    tx.db.execute(routes.delete().where(routes.c.id == route_id))
    its_alerts = sql.select(alerts.c.id).where(*_ROUTE_ALERTS, alerts.c.subject_id == route_id)
    for which, reason in (
        (notifications.c.route_id == route_id, queue.ROUTE_REMOVED),
        (notifications.c.alert_id.in_(its_alerts), "the failing route was removed"),
    ):
        tx.db.execute(
            notifications.update().where(queue.WAITING, which).values(state="dropped", reason=reason)
        )
    _alert_failing(tx)


def review(tx: Transaction, *which: Any) -> None:
    """Show a fault in the set-up before an alert has to find it."""
    keys = Keys(tx.settings)
    for route in tx.db.execute(sql.select(routes).where(*which).order_by(routes.c.id)).all():
        found = destination_of(tx.db, keys, route)
        if isinstance(found, str):
            if found != route.error:
                update(tx, route.id, error=found, refused=None, failing_since=route.failing_since or tx.now)
        elif route.error in SETUP_FAULTS and not queue.retry_now(tx, route.id):
            update(tx, route.id, error=None, failing_since=None)


def tend_routes(cloud: Cloud) -> None:
    with cloud.write() as tx:
        queue.follow_clock(tx)
        lock(tx)
        _renew_encryption(tx)
        review(tx, routes.c.enabled)
        _alert_failing(tx)


def _renew_encryption(tx: Transaction) -> None:
    """Of what an earlier version stored in clear, or an earlier key encrypted."""
    keys = Keys(tx.settings)
    for column in (routes.c.url, routes.c.signing_secret, mail_server.c.account):
        for stored in tx.db.scalars(sql.select(column)).all():
            if (renewed := keys.renewed(stored)) != stored:
                tx.db.execute(sql.update(column.table).where(column == stored).values({column: renewed}))


def _alert_failing(tx: Transaction) -> None:
    """A route that has stopped working would otherwise look like a quiet plant."""
    failing = sql.select(routes).where(routes.c.enabled, routes.c.failing_since <= tx.now - FAILING_AFTER_S)
    conditions = [
        Condition(
            key=Key("cloud", route.id, queue.ROUTE_FAILING),
            title=f"Notifications to {route.name} are not "
            + ("reaching everyone" if route.refused else "getting through"),
            grade=2,
            onset_at=route.failing_since,
            last_seen_at=minute_of(tx.now),
            detail={"advice": f"Mend the route, then send it a test message. Last time, {route.error}."},
            site_id=route.site_id,
        )
        for route in tx.db.execute(failing)
    ]
    ledger = Ledger(tx, *_ROUTE_ALERTS, may_matter(tx.now - tx.settings.reopen_within_s))
    ledger.reconcile(conditions)
    ledger.save()
