"""The table of services, and running any of them as threads of one process."""

import gc
import logging
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from functools import partial

from rotorwatch.errors import InputError
from rotorwatch.operation.server import OperationServer
from rotorwatch.protocol.broker import BrokerSettings, is_loopback
from rotorwatch.protocol.expiry import certificate_expiry
from rotorwatch_cloud.runtime.cloud import Cloud
from rotorwatch_cloud.runtime.loops import RETRY_S, Chore, run_stage
from rotorwatch_cloud.store import postgres

SHUTDOWN_S = 10.0

log = logging.getLogger(__name__)


@dataclass
class Host:
    """The process that services run in."""

    cloud: Cloud
    stop: threading.Event
    resources: ExitStack
    """Closed once every service has ended."""
    broker: BrokerSettings | None = None
    url: str | None = None
    """The API's, if it runs here."""
    readiness: list[Callable[[], bool]] = field(default_factory=list)
    threads: list[threading.Thread] = field(default_factory=list)

    def healthy(self) -> bool:
        return all(thread.is_alive() for thread in self.threads)

    def ready(self) -> bool:
        return self.healthy() and not self.stop.is_set() and all(check() for check in self.readiness)


Service = Callable[[Host], Callable[[], None]]
"""Imports what it needs and fails early, then returns the loop that runs until `host.stop`."""


def _ingest(host: Host) -> Callable[[], None]:
    from rotorwatch_cloud.ingest.service import Ingest
    from rotorwatch_cloud.runtime.embedded_broker import embedded_broker

    settings = host.cloud.settings
    host.broker = settings.broker or host.resources.enter_context(
        embedded_broker(settings.embedded_broker_port)
    )
    ingest = Ingest(host.cloud, host.broker, host.stop)
    host.readiness.append(lambda: ingest.client.connected)
    return ingest.run


def _detection(host: Host) -> Callable[[], None]:
    from rotorwatch_cloud.detection.service import detect

    return partial(run_stage, host.cloud, "detection", detect, host.stop)


def _diagnosis(host: Host) -> Callable[[], None]:
    from rotorwatch_cloud.diagnosis.service import diagnose

    return partial(run_stage, host.cloud, "diagnosis", diagnose, host.stop)


def _health(host: Host) -> Callable[[], None]:
    from rotorwatch_cloud.health.upkeep import run

    return partial(run, host.cloud, host.stop)


def _alerts(host: Host) -> Callable[[], None]:
    from rotorwatch_cloud.alerts.certificates import alert_expiries
    from rotorwatch_cloud.alerts.machines import alert_machines
    from rotorwatch_cloud.alerts.platform import alert_platform

    platform = Chore(partial(alert_platform, started_at=host.cloud.clock()), 3.0)
    return partial(
        run_stage, host.cloud, "alerts", alert_machines, host.stop, platform, Chore(alert_expiries, 10.0)
    )


def _notifications(host: Host) -> Callable[[], None]:
    from rotorwatch_cloud.notifications.service import run

    def dashboard() -> str | None:
        """An API that listens on loopback, as the demo's does, is reached at that very address."""
        own = host.url if is_loopback(host.cloud.settings.host) else None
        return host.cloud.settings.public_url or own

    return lambda: run(host.cloud, host.stop, dashboard())  # by then the API has its port


def _api(host: Host) -> Callable[[], None]:
    from rotorwatch_cloud.alerts.certificates import note_certificates
    from rotorwatch_cloud.api.app import create_app
    from rotorwatch_cloud.api.server import ApiServer

    server = ApiServer(create_app(host.cloud, host.healthy, host.ready, host.stop), host.cloud.settings)
    note_certificates(host.cloud, {"the API": certificate_expiry(host.cloud.settings.tls_cert_file)})
    host.url = server.url
    host.readiness.append(lambda: server.started)
    return partial(server.run_until, host.stop)


SERVICES: dict[str, Service] = {
    "ingest": _ingest,
    "detection": _detection,
    "diagnosis": _diagnosis,
    "health": _health,
    "alerts": _alerts,
    "notifications": _notifications,
    "api": _api,
}


def open_when_writable(cloud: Cloud, stop: threading.Event) -> bool:
    """Wait for a Postgres that is away or takes no writes, alive but not ready. False if stopped first."""
    settings, said = cloud.settings, None
    with ExitStack() as probes:
        while obstacle := _obstacle(cloud):
            if said is None and settings.port and not settings.tls_cert_file:
                probes.enter_context(OperationServer(settings.host, settings.port, ready=bool))
            if obstacle != said:
                log.warning("waiting for the database: %s", said := obstacle)
            if stop.wait(RETRY_S):
                return False
    return True


def _obstacle(cloud: Cloud) -> str | None:
    url = cloud.settings.database_url
    for last_try in (False, True):  # a server may have come up between the failure and the question
        try:
            cloud.open()
            return None if cloud.reachable() else "it takes no writes"
        except InputError as error:
            if url and postgres.worth_waiting_for(url):
                return str(error)
            if last_try:
                raise
    return None


@contextmanager
def hosting(cloud: Cloud, names: Sequence[str], stop: threading.Event) -> Iterator[Host]:
    """Run services until the block ends. Each finishes its transaction first."""
    with ExitStack() as resources:
        host = Host(cloud, stop, resources, readiness=[cloud.reachable])
        threads = [threading.Thread(target=SERVICES[name](host), name=name, daemon=True) for name in names]
        if "api" not in names:
            address = cloud.settings.host, cloud.settings.port or 0
            resources.enter_context(OperationServer(*address, healthy=host.healthy, ready=host.ready))
        _tune_interpreter()
        for thread in threads:
            thread.start()
        host.threads = threads
        try:
            yield host
        finally:
            stop.set()
            for thread in threads:
                thread.join(SHUTDOWN_S)


def _tune_interpreter() -> None:
    # A network thread lets go of the interpreter several times a message, and would wait 5 ms each time.
    sys.setswitchinterval(0.001)
    # A batch is many short-lived objects and no cycles. At its defaults the collector took 45 % of the time.
    gc.freeze()
    gc.set_threshold(100_000, 10, 10)
