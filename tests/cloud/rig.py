"""The services, stepped by hand on a clock that the test moves, and an edge that says what it is told."""

import gc
import threading
import uuid
from datetime import UTC, datetime
from functools import cached_property

import sqlalchemy as sql

from rotorwatch.plant.schema import Casing, Limits, Machine, Plant, Point
from rotorwatch.protocol.inbox import Delivery
from rotorwatch.protocol.messages import Manifest, PointReport, Report, Status, pack
from rotorwatch.protocol.topics import Topic
from rotorwatch.verdicts.levels import PointLevels
from rotorwatch.verdicts.reading import Evidence, Fault, Level, Vector
from rotorwatch_backtest.cloud import STAGES
from rotorwatch_cloud import accounts
from rotorwatch_cloud.alerts.platform import alert_platform
from rotorwatch_cloud.history.packing import pack_due
from rotorwatch_cloud.ingest.service import ingest
from rotorwatch_cloud.ingest.statuses import note_listening
from rotorwatch_cloud.ingest.storing import release_waiting
from rotorwatch_cloud.runtime.cloud import Cloud
from rotorwatch_cloud.runtime.uptime import watch_clock
from rotorwatch_cloud.runtime.work import work_once
from rotorwatch_cloud.settings import Settings
from rotorwatch_cloud.store import schema

START = 1_767_225_600.0
"""Midnight on 1 January 2026."""
MINUTE, HOUR, DAY = 60, 3600, 86_400
LIMITS = Limits(alert=50, danger=70)
BASELINE = 20.0
SECRET_KEY = "the-key-of-the-tests-and-of-nothing-else"


def utc(time):
    return datetime.fromtimestamp(time, UTC)


def train(name="K-1", points=4):
    """A turbine and a compressor. Points P0, P1, ... alternate between them, two to a bearing."""
    casings = (Casing(name="turbine", type="turbine"), Casing(name="compressor", type="compressor"))
    probes = tuple(
        Point(
            name=f"P{i}",
            casing=casings[i % 2].name,
            location=("drive end", "free end")[i // 2 % 2],
            limits=LIMITS,
        )
        for i in range(points)
    )
    return Machine(name=name, casings=casings, points=probes)


def verdict(point="P0", what="healthy", grade=2, *, level=None, rpm=6000.0, confidence=0.95, **more):
    """`what` is a state or a fault type."""
    faulty = what not in ("healthy", "stopped", "transient", "bad_signal")
    level = level or (30.0 if faulty else BASELINE)
    line = Evidence("direct", 0.44, 44.0, level - BASELINE, 0.2)
    fields = {
        "state": "fault" if faulty else what,
        "basis": "baseline",
        "faults": (Fault(what, confidence, grade, (line,)),) if faulty else (),
        "reason": "flat_line" if what == "bad_signal" else None,
        "overall": Level(level, "um", "pp"),
        "one_x": Vector(15.0, 40.0),
    }
    return PointReport(point=point, rpm=rpm, **fields | more)


class Edge:
    """Builds one edge's messages."""

    def __init__(self, name="edge-1", machines=None, site="works"):
        self.name, self.instance = name, uuid.uuid4()
        self.plant = Plant(site=site, machines=machines or (train(),))

    def manifest(self, at=START, version="v1", **more):
        levels = PointLevels(limits=LIMITS, limits_from="rack", overall=BASELINE, rpm=6000)
        by_point = {m.name: {point.name: levels for point in m.points} for m in self.plant.machines}
        fields = {"version": version, "issued_at": utc(at), "plant": self.plant, "levels": by_point}
        return Manifest(id=uuid.uuid4(), **fields | more)

    def report(self, at, *verdicts, machine=None, kind="summary", version="v1"):
        """A summary lists the machine's other points as healthy."""
        watched = self.plant.machine(machine) if machine else self.plant.machines[0]
        given = {reading.point for reading in verdicts}
        others = [verdict(p.name) for p in watched.points if p.name not in given and kind == "summary"]
        fields = {
            "kind": kind,
            "machine": watched.name,
            "manifest": version,
            "readings": (*verdicts, *others),
        }
        return Report(id=uuid.uuid4(), measured_at=utc(at), **fields)

    def status(self, at, online=True, **more):
        return Status(
            **{"online": online, "instance": self.instance, "sent_at": utc(at) if online else None} | more
        )

    def delivery(self, message):
        channel = "status" if isinstance(message, Status) else "reports"
        return Delivery(
            str(Topic(self.name, channel)), message if isinstance(message, bytes) else pack(message)
        )


def new_token(cloud, role="admin", name=None):
    with cloud.write() as tx:
        return accounts.issue_token(tx, accounts.add_user(tx, name or role, role, None), "test").token


class Rig:
    def __init__(self, **settings):
        self.now = START
        if "database_url" in settings:
            settings.setdefault("secret_key", SECRET_KEY)
        self.cloud = Cloud(Settings(**settings), lambda: self.now)
        self.edge = Edge()

    def __enter__(self):
        if not self.cloud.settings.database_url:  # no test cuts the power
            sql.event.listen(
                self.cloud.engines.writer, "connect", lambda db, _: db.execute("PRAGMA synchronous=OFF")
            )
        self.cloud.__enter__()
        self.listen()
        return self

    def __exit__(self, *_):
        self.cloud.close()

    def listen(self, since=START):
        """As if ingest had been connected without a break."""
        with self.cloud.write() as tx:
            note_listening(tx)
            tx.db.execute(schema.installation.update().values(listening_since=since))

    def deliver(self, *messages, edge=None):
        """Returns the edge's receipt."""
        edge = edge or self.edge
        deliveries = [edge.delivery(message) for message in messages]
        # Collecting a whole test run's garbage would use up the edge's budget, and this edge never resends.
        gc.disable()
        try:
            return ingest(self.cloud, deliveries).get(edge.name)
        finally:
            gc.enable()

    def settle(self):
        release_waiting(self.cloud)
        while sum(work_once(self.cloud, stage, step) for stage, step in STAGES.items()):
            pass

    def send(self, *messages, edge=None):
        receipt = self.deliver(*messages, edge=edge)
        self.settle()
        return receipt

    def run(self, minutes, *verdicts, step=1):
        """The edge reports the same, as it happens."""
        for _ in range(0, minutes, step):
            self.now += step * MINUTE
            self.send(self.edge.report(self.now, *verdicts))

    def live(self, seconds):
        """Time passes while the cloud runs. Moving `now` alone is a leap of the clock."""
        with self.cloud.write() as tx:
            watch_clock(tx)
            self.now += seconds
            tx.db.execute(schema.installation.update().values(clock_seen_at=self.now))

    def pack(self):
        while pack_due(self.cloud):
            pass

    def watch_platform(self):
        alert_platform(self.cloud, started_at=START)

    def rows(self, table, *where):
        with self.cloud.read() as db:
            return db.execute(sql.select(table).where(*where).order_by(*table.primary_key)).all()

    def pages(self):
        """The actions that paged someone."""
        return [entry.action for entry in self.rows(schema.audit) if entry.page]

    @cached_property
    def app(self):
        from rotorwatch_cloud.api.app import create_app

        return create_app(self.cloud, lambda: True, self.cloud.reachable, threading.Event())

    def client(self, token=None):
        from fastapi.testclient import TestClient

        headers = {"Authorization": f"Bearer {token}"} if token else {}
        return TestClient(self.app, base_url="http://testserver/api/v1", headers=headers)

    @cached_property
    def api(self):
        return self.client(new_token(self.cloud))

    def get(self, path, **params):
        response = self.api.get(path, params=params)
        assert response.status_code == 200, response.text
        return response.json()

    def items(self, path, **params):
        return self.get(path, **params)["items"]

    def act(self, action, alert_id=1, **body):
        response = self.api.post(f"alerts/{alert_id}/{action}", json=body)
        assert response.status_code == 200, response.text
        return response.json()

    def alerts(self):
        """Oldest first, from the store, which is quicker than starting the API."""
        return self.rows(schema.alerts)

    @property
    def alert(self):
        (only,) = self.alerts()
        return only

    @property
    def health(self):
        return self.rows(schema.health)[0].body
