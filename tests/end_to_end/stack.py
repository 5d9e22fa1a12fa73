"""The cloud as separate processes on real servers, and edges beside it. Benchmarks use it too."""

import json
import sqlite3
import sys
from contextlib import ExitStack, closing, contextmanager, suppress
from uuid import UUID

import httpx
import sqlalchemy as sql
import yaml

from rotorwatch_cloud import accounts
from rotorwatch_cloud.runtime.cloud import Cloud
from rotorwatch_cloud.settings import Settings
from rotorwatch_cloud.store import schema
from tests.servers.processes import Process, free_port, wait_until

ROTORWATCH = [sys.executable, "-m", "rotorwatch"]
APART = ("ingest", "detection", "diagnosis", "health", "alerts", "notifications", "api")


class Service(Process):
    def __init__(self, names, env):
        port = free_port()
        super().__init__([*ROTORWATCH, "serve", *names.split(), "--port", port], port=port, env=env)
        self.url = f"http://127.0.0.1:{port}"

    def ready(self):
        with suppress(httpx.TransportError):
            return _PROBE.get(f"{self.url}/readyz").is_success
        return False


_PROBE = httpx.Client(trust_env=False, timeout=30)


class Stack(ExitStack):
    """Each of `processes` names the services of one process. `settings` are further ROTORWATCH_* values."""

    def __init__(self, postgres, mosquitto, redis, processes=APART, **settings):
        super().__init__()
        self.broker_url = mosquitto.url
        urls = {"database_url": postgres.url, "broker_url": mosquitto.url, "redis_url": redis.url}
        # On a loaded machine a test may take longer over a restart than a plant would.
        settings = urls | {"edge_grace_s": 900} | settings
        settings.setdefault("secret_key", "the-key-of-this-stack-and-of-nothing-else")
        env = {f"ROTORWATCH_{key.upper()}": str(value) for key, value in settings.items()}
        self.services = [Service(names, env) for names in processes]
        self._names = [names.split() for names in processes]
        self.cloud = Cloud(Settings(database_url=postgres.url))

    def __enter__(self):
        with ExitStack() as starting:
            for service in self.services:  # all at once, so that they race to migrate
                starting.callback(service.close)
                service.start(wait=False)
            for service in self.services:
                service.start()
            starting.enter_context(self.cloud)
            with self.cloud.write() as tx:
                known = accounts.find_user(tx.db, "tester")  # in a restored database
                user_id = known.id if known else accounts.add_user(tx, "tester", "admin", None)
                token = accounts.issue_token(tx, user_id, "test").token
            if any("api" in names for names in self._names):
                self.api = starting.enter_context(api_client(self["api"].url, token))
            self.enter_context(starting.pop_all())
        return self

    def __getitem__(self, name):
        """The first process that runs this service."""
        return next(
            service for service, names in zip(self.services, self._names, strict=True) if name in names
        )

    def items(self, path, **params):
        return self.api.get(path, params=params).raise_for_status().json()["items"]

    def count(self, table, *where):
        with self.cloud.read() as db:
            return db.scalar(sql.select(sql.func.count()).select_from(table).where(*where))

    def stored(self):
        """The reports' ids."""
        with self.cloud.read() as db:
            return set(db.scalars(sql.select(schema.reports.c.id)))

    def wait_until_idle(self, timeout_s=90):
        wait_until(
            lambda: not self.count(schema.work, schema.work.c.since.is_not(None)), timeout_s, "the services"
        )

    def edge(self, folder, *options, **config):
        """An edge agent, not yet started, with its config and data in `folder`."""
        path = folder / "edge.yaml"
        base = {"name": "edge-1", "time_zone": "UTC", "broker": {"url": self.broker_url, "protocol": "5"}}
        path.write_text(yaml.safe_dump(base | {"outbox": {"resend_after_s": 1}} | config))
        edge = Process([*ROTORWATCH, "edge", "run", path, *options])
        self.callback(edge.close)
        return edge


def in_outbox(folder):
    """The ids of the reports that the edge in `folder` has made."""
    with closing(sqlite3.connect(folder / "data" / "outbox.sqlite", timeout=60)) as outbox:
        return {str(UUID(bytes=key)) for (key,) in outbox.execute("SELECT id FROM messages WHERE kind > 0")}


def api_client(url, token):
    headers = {"Authorization": f"Bearer {token}"}
    return httpx.Client(base_url=f"{url}/api/v1", headers=headers, timeout=90, trust_env=False)


@contextmanager
def live_stream(api, **request):
    """Yields an iterator of (event, id, data)."""

    def events(lines):
        fields = {}
        for line in lines:
            key, _, value = line.partition(": ")
            fields[key] = value
            if not line and "event" in fields:
                yield fields["event"], fields.get("id"), json.loads(fields["data"])
                fields = {}

    with api.stream("GET", "stream", **request) as response:
        yield events(response.raise_for_status().iter_lines())
