"""The API's metrics: its requests, and the state of the whole installation. They name no machine or user."""

import time
from collections.abc import Iterator
from contextlib import suppress

import sqlalchemy as sql
from prometheus_client import Histogram
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from rotorwatch_cloud.alerts.alert import OPEN_STATES
from rotorwatch_cloud.runtime.cloud import Cloud
from rotorwatch_cloud.runtime.work import SET_ASIDE_AFTER_FAILURES
from rotorwatch_cloud.store.dialect import UNAVAILABLE
from rotorwatch_cloud.store.schema import alerts, dead_letters, edges, work

_SECONDS = Histogram("rotorwatch_api_seconds", "Time to the start of the response.", ["route", "status"])
_COUNTS = {
    "work_pending": ("Stages of machines that wait for a worker.", work, work.c.since.is_not(None)),
    "work_set_aside": ("Those that keep failing.", work, work.c.failures >= SET_ASIDE_AFTER_FAILURES),
    "dead_letters": ("Messages that could not be stored.", dead_letters, sql.true()),
    "edges_offline": ("Edges whose last will has come.", edges, ~edges.c.online & ~edges.c.retired),
    "alerts_open": ("Alerts in the operators' queue.", alerts, alerts.c.state.in_(OPEN_STATES)),
}


class InstallationCollector(Collector):
    def __init__(self, cloud: Cloud) -> None:
        self._cloud = cloud

    def collect(self) -> Iterator[GaugeMetricFamily]:
        with suppress(*UNAVAILABLE), self._cloud.read() as db:
            for name, (meaning, table, where) in _COUNTS.items():
                count = db.scalar(sql.select(sql.func.count()).select_from(table).where(where))
                yield GaugeMetricFamily(f"rotorwatch_{name}", meaning, count)


def timed(app: ASGIApp) -> ASGIApp:
    async def measure(scope: Scope, receive: Receive, send: Send) -> None:
        started = time.perf_counter()

        async def note(message: Message) -> None:
            if message["type"] == "http.response.start":
                route = getattr(scope.get("route"), "name", "other")
                _SECONDS.labels(route, message["status"]).observe(time.perf_counter() - started)
            await send(message)

        await app(scope, receive, note)

    return measure
