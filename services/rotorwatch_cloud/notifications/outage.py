"""Telling people that the database takes no writes, by the routes last known.

No alert can open meanwhile. Replicas with no Redis to agree through each tell: twice is better than never.
"""

import logging
import time
from dataclasses import dataclass, field
from threading import Event, Thread
from typing import Any

import sqlalchemy as sql

from rotorwatch_cloud.notifications import events
from rotorwatch_cloud.notifications.delivery import deliver
from rotorwatch_cloud.notifications.destinations import Destination, destination_of
from rotorwatch_cloud.notifications.keys import Keys
from rotorwatch_cloud.notifications.message import Message
from rotorwatch_cloud.notifications.tables import progress, routes
from rotorwatch_cloud.notifications.wording import local_time
from rotorwatch_cloud.runtime.cloud import Cloud

log = logging.getLogger(__name__)

PROBE_S = 2.0
TELL_AFTER_S = 25.0
"""Longer than a restart of Postgres, or the longest write to SQLite."""
LEAD_S = 20.0
"""One replica tells. Another takes over so long after it has died, by when all have seen an outage end."""
RETRY_S = 30.0
LONGEST_RETRY_S = 600.0
_SILENT, _READ_ONLY = "does not answer", "takes no writes"


@dataclass
class _Outage:
    since: float
    began: float = field(default_factory=time.monotonic)
    cause: str = _SILENT
    until: float = 0.0
    over: Event = field(default_factory=Event)


class DatabaseWatch:
    """One thread probes, and hangs with a frozen database. Another keeps the time."""

    def __init__(self, cloud: Cloud, stop: Event) -> None:
        self._cloud, self._stop = cloud, stop
        self._routes: list[tuple[Any, Destination]] = []
        self._outage: _Outage | None = None
        """Every probe begins one, which stands until a probe succeeds."""

    def start(self) -> None:
        for job in (self._keep_probing, self._keep_time):
            Thread(target=job, name="database watch", daemon=True).start()

    def _keep_probing(self) -> None:
        while not self._stop.is_set():
            outage = self._outage = self._outage or _Outage(self._cloud.clock())
            cause = _SILENT
            try:
                self._learn_routes()
                cause = _READ_ONLY
                with self._cloud.write() as tx:  # a real write, which a full disk refuses too
                    tx.db.execute(progress.update().values(audit_id=progress.c.audit_id))
            except Exception:  # whatever it is, the other services meet it too, and log it
                outage.cause = cause
            else:
                self._outage, outage.until = None, self._cloud.clock()
                outage.over.set()
            self._stop.wait(PROBE_S)

    def _learn_routes(self) -> None:
        keys = Keys(self._cloud.settings)
        with self._cloud.read() as db:
            told = db.execute(sql.select(routes).where(routes.c.enabled, routes.c.alerts)).all()
            found = [(route, destination_of(db, keys, route)) for route in told]
        self._routes = [(route, to) for route, to in found if isinstance(to, Destination)]

    def _keep_time(self) -> None:
        announced = None
        while not self._stop.wait(PROBE_S / 4):
            outage = self._outage
            lasting = outage and time.monotonic() - outage.began >= TELL_AFTER_S
            if outage and lasting and self._cloud.bus.lead("outage", LEAD_S) and outage is not announced:
                announced = outage
                log.error("the database %s: telling %d routes", outage.cause, len(self._routes))
                for route, destination in self._routes:
                    Thread(target=self._tell, args=(outage, route, destination), daemon=True).start()

    def _tell(self, outage: _Outage, route: Any, destination: Destination) -> None:
        """Nobody can acknowledge it, so an escalation route is told after its wait."""
        if outage.over.wait(route.escalate_after_s):
            return
        if self._insist(destination, _message(outage, route), outage.over):
            outage.over.wait()
            self._insist(destination, _message(outage, route), self._stop)

    def _insist(self, destination: Destination, message: Message, until: Event) -> bool:
        """Returns whether anyone got it."""
        done: set[str] = set()
        wait_s = RETRY_S
        while (outcome := deliver(destination, message, done)).failure:
            log.warning("a notification was not delivered: %s", outcome.failure)
            done |= outcome.reached | outcome.refused.keys()
            if until.wait(wait_s) or self._stop.is_set():
                return bool(done)
            wait_s = RETRY_S if outcome.server_down else min(2 * wait_s, LONGEST_RETRY_S)
        return True


def _message(outage: _Outage, route: Any) -> Message:
    since = local_time(outage.since, route.time_zone)
    data = {"since": events.instant(outage.since), "cause": f"the database {outage.cause}"}
    if outage.over.is_set():
        body = (
            f"The database works again, after an outage from {since} to "
            f"{local_time(outage.until, route.time_zone)}.\n"
            "The edges now send what they kept, and any alert in it will follow."
        )
        event = events.event("database.restored", route.id, outage.until, **data)
        return Message("Monitoring: Rotorwatch can raise alerts again", body, 0, None, event)
    body = (
        f"The database {outage.cause}, since {since}. Until it is back, no machine can raise an alert here.\n"
        "The edges keep their reports, and will send them.\n\n"
        "Check now: Watch the machines on the racks' displays, and tell whoever runs the database."
    )
    event = events.event("database.unavailable", route.id, outage.since, **data)
    return Message(
        f"Act now: Rotorwatch cannot raise alerts, as its database {outage.cause}", body, 4, None, event
    )
