"""The notifications service. Each route is served on a thread of its own, so a dead one delays no other."""

import logging
from concurrent.futures import Future, ThreadPoolExecutor
from threading import Event
from typing import Any

from prometheus_client import Counter

from rotorwatch_cloud.notifications import queue
from rotorwatch_cloud.notifications.delivery import deliver
from rotorwatch_cloud.notifications.destinations import destination_of
from rotorwatch_cloud.notifications.facts import gather
from rotorwatch_cloud.notifications.keys import Keys
from rotorwatch_cloud.notifications.message import Outcome
from rotorwatch_cloud.notifications.outage import DatabaseWatch
from rotorwatch_cloud.notifications.routing import tend_routes
from rotorwatch_cloud.notifications.summary import queue_summaries, summarise
from rotorwatch_cloud.notifications.wording import compose, trial_message
from rotorwatch_cloud.runtime.cloud import Cloud
from rotorwatch_cloud.runtime.loops import Chore, run_when_woken
from rotorwatch_cloud.store import dialect

log = logging.getLogger(__name__)

ROUTES_AT_ONCE = 32
_ATTEMPTS = Counter("rotorwatch_notifications", "Attempts to deliver a notification.", ["outcome"])


def run(cloud: Cloud, stop: Event, dashboard: str | None = None) -> None:
    """`dashboard` is the address that links begin with."""
    sending: dict[int, Future[None]] = {}

    def drain(route_id: int) -> None:
        while not stop.is_set() and send_next(cloud, route_id, dashboard):
            pass

    def work() -> int:
        for route_id in [key for key, future in sending.items() if future.done()]:
            sending.pop(route_id).result()
        routed = queue.route_new_entries(cloud)
        for route_id in queue.routes_with_work(cloud, sending):
            sending[route_id] = pool.submit(drain, route_id)
        return routed

    DatabaseWatch(cloud, stop).start()
    with ThreadPoolExecutor(ROUTES_AT_ONCE, "notifications") as pool:
        run_when_woken(cloud, "audit", stop, work, Chore(tend_routes, 10.0), Chore(queue_summaries, 30.0))


def send_next(cloud: Cloud, route_id: int, dashboard: str | None) -> bool:
    """Try the route's most urgent due notification. False if it has none."""
    leased = queue.lease(cloud, route_id)
    if leased is None:
        return False
    notification, route = leased
    about = {"route": route.name, "alert": notification.alert_id}
    try:
        outcome = _attempt(cloud, notification, route, dashboard)
    except dialect.UNAVAILABLE:
        raise
    except Exception as error:
        log.exception("a notification could not be written", extra=about)
        outcome = Outcome(f"Rotorwatch failed with {type(error).__name__}")
    queue.settle(cloud, notification, route, outcome)
    _ATTEMPTS.labels("failed" if outcome.failure else "sent").inc()
    if outcome.failure:
        log.warning("a notification was not delivered: %s", outcome.failure, extra=about)
    else:
        log.info("a notification was delivered", extra=about)
    return True


def _attempt(cloud: Cloud, notification: Any, route: Any, dashboard: str | None) -> Outcome:
    with cloud.read() as db:
        destination = destination_of(db, Keys(cloud.settings), route)
        if isinstance(destination, str):
            return Outcome(destination)
        if notification.alert_id:
            message = compose(gather(db, notification, dashboard), route.time_zone, cloud.clock())
        elif notification.kind == "summary":
            message = summarise(db, notification, route, dashboard, cloud.clock())
        else:
            message = trial_message(notification, dashboard)
    return deliver(destination, message, {*(notification.reached or ()), *(notification.refused or ())})
