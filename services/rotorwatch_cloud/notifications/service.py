"""The notifications service. Each route is served on a thread of its own, so a dead one delays no other."""

import logging
from concurrent.futures import Future, ThreadPoolExecutor
from threading import Event

import sqlalchemy as sql
from prometheus_client import Counter

from rotorwatch_cloud.alerts.alert import Condition, Key, minute_of
from rotorwatch_cloud.alerts.ledger import Ledger, may_matter
from rotorwatch_cloud.notifications import queue
from rotorwatch_cloud.notifications.delivery import deliver
from rotorwatch_cloud.notifications.facts import gather
from rotorwatch_cloud.notifications.tables import routes
from rotorwatch_cloud.notifications.wording import TEST_MESSAGE, compose
from rotorwatch_cloud.runtime.cloud import Cloud
from rotorwatch_cloud.runtime.loops import Chore, run_when_woken
from rotorwatch_cloud.store import dialect
from rotorwatch_cloud.store.schema import alerts

log = logging.getLogger(__name__)

ROUTES_AT_ONCE = 32
FAILING_AFTER_S = 300.0
"""A mail server's restart is not an alert."""
_ATTEMPTS = Counter("rotorwatch_notifications", "Attempts to deliver a notification.", ["outcome"])


def run(cloud: Cloud, stop: Event) -> None:
    sending: dict[int, Future[None]] = {}

    def drain(route_id: int) -> None:
        while not stop.is_set() and send_next(cloud, route_id):
            pass

    def work() -> int:
        for route_id in [key for key, future in sending.items() if future.done()]:
            sending.pop(route_id).result()
        routed = queue.route_new_entries(cloud)
        for route_id in queue.routes_with_work(cloud, sending):
            sending[route_id] = pool.submit(drain, route_id)
        return routed

    with ThreadPoolExecutor(ROUTES_AT_ONCE, "notifications") as pool:
        run_when_woken(cloud, "audit", stop, work, Chore(alert_failing_routes, 10.0))


def send_next(cloud: Cloud, route_id: int) -> bool:
    """Try the route's most urgent due notification. False if it has none."""
    leased = queue.lease(cloud, route_id)
    if leased is None:
        return False
    notification, route = leased
    try:
        message = TEST_MESSAGE
        if notification.alert_id:
            with cloud.read() as db:
                facts = gather(db, notification, cloud.settings.public_url)
            message = compose(facts, route.time_zone, cloud.clock())
        failure = deliver(route.url, message)
    except dialect.UNAVAILABLE:
        raise
    except Exception as error:  # its text may quote the URL
        failure = f"Rotorwatch failed with {type(error).__name__}"
    queue.settle(cloud, notification, failure)
    _ATTEMPTS.labels("failed" if failure else "sent").inc()
    about = {"route": route.name, "alert": notification.alert_id}
    if failure:
        log.warning("a notification was not delivered: %s", failure, extra=about)
    else:
        log.info("a notification was delivered", extra=about)
    return True


def alert_failing_routes(cloud: Cloud) -> None:
    """A route that has stopped working would otherwise look like a quiet plant."""
    with cloud.write() as tx:
        dialect.lock(tx.db, "route alerts")
        failing = sql.select(*routes.c["id", "name", "site_id", "failing_since", "error"]).where(
            routes.c.enabled, routes.c.failing_since <= tx.now - FAILING_AFTER_S
        )
        conditions = [
            Condition(
                key=Key("cloud", route.id, queue.ROUTE_FAILING),
                title=f"Notifications to {route.name} are not getting through",
                grade=2,
                onset_at=route.failing_since,
                last_seen_at=minute_of(tx.now),
                detail={"advice": f"Mend the route, then send it a test message. Last time, {route.error}."},
                site_id=route.site_id,
            )
            for route in tx.db.execute(failing)
        ]
        own = alerts.c.subject == "cloud", alerts.c.condition == queue.ROUTE_FAILING
        ledger = Ledger(tx, *own, may_matter(tx.now - tx.settings.reopen_within_s))
        ledger.reconcile(conditions)
        ledger.save()
