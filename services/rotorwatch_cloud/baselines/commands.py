"""Keeps each edge's desired state retained on the broker, which may forget it at any restart."""

import math
import time
from collections import defaultdict
from collections.abc import Mapping
from datetime import UTC, datetime

import sqlalchemy as sql

from rotorwatch.protocol.client import MqttClient
from rotorwatch.protocol.messages import DesiredState, KnownBaseline, StandingFault, pack
from rotorwatch.protocol.topics import Topic
from rotorwatch_cloud.baselines.approved import Approved
from rotorwatch_cloud.baselines.decisions import intent_of
from rotorwatch_cloud.detection.events import Detection
from rotorwatch_cloud.runtime.cloud import Cloud
from rotorwatch_cloud.snapshots.tables import capture_requests
from rotorwatch_cloud.store.schema import (
    bindings,
    decisions,
    detections,
    edges,
    health,
    intents,
    machines,
    points,
)

REREAD_S = 30.0
"""A machine may be moved or renamed, or a fault come to stand, with no new decision."""
_OF_A_COURSE = ("imbalance", "misalignment", "shaft_position", "shaft_crack")
_LATEST = sql.select(
    sql.select(sql.func.max(decisions.c.id)).scalar_subquery(),
    sql.select(sql.func.sum(points.c.id)).where(points.c.baseline_missing).scalar_subquery(),
    sql.select(sql.func.sum(capture_requests.c.at)).scalar_subquery(),
)
"""Changes with a decision, a request for a capture, or with the points whose baseline is missing."""


def desired_states(db: sql.Connection) -> dict[str, DesiredState]:
    """By edge, with each machine under the name that its edge knows it by."""
    current = (bindings.c.edge_id == edges.c.id) & (bindings.c.version == edges.c.manifest)
    query = (
        sql.select(edges.c.name.label("edge"), bindings.c.name, intents.c.intent)
        .select_from(intents)
        .join(machines, machines.c.id == intents.c.machine_id)
        .join(edges, edges.c.id == machines.c.edge_id)
        .join(bindings, current & (bindings.c.machine_id == machines.c.id))
    )
    states: dict[str, DesiredState] = defaultdict(DesiredState)
    for row in db.execute(query):
        states[row.edge].machines[row.name] = intent_of(row)
    asked = (
        sql.select(edges.c.name.label("edge"), bindings.c.name, capture_requests.c.at)
        .select_from(
            machines.join(edges).join(capture_requests, capture_requests.c.machine_id == machines.c.id)
        )
        .join(bindings, current & (bindings.c.machine_id == machines.c.id))
    )
    for row in db.execute(asked):
        states[row.edge].captures[row.name] = datetime.fromtimestamp(row.at, UTC)
    missing = (
        sql.select(
            edges.c.name.label("edge"),
            *bindings.c["name", "point_ids"],
            *points.c["id", "baseline", "definition"],
        )
        .select_from(points.join(machines).join(edges))
        .join(bindings, current & (bindings.c.machine_id == machines.c.id))
        .where(points.c.baseline_missing, ~points.c.retired)
    )
    for row in db.execute(missing.order_by(points.c.id)):
        approved = Approved.model_validate(row.baseline)
        known = states[row.edge].baselines.setdefault(row.name, KnownBaseline(profile=approved.profile))
        known.levels |= {
            name: approved.in_unit(row.definition["unit"])
            for name, key in row.point_ids.items()
            if key == row.id
        }
    faulty = (
        sql.select(edges.c.name.label("edge"), *bindings.c["name", "point_ids"], detections.c.body)
        .select_from(machines.join(edges).join(health, health.c.machine_id == machines.c.id))
        .join(detections, detections.c.machine_id == machines.c.id)
        .join(bindings, current & (bindings.c.machine_id == machines.c.id))
        .where(health.c.grade > 0)
    )
    for machine in db.execute(faulty):
        if standing := _standing(machine.point_ids, machine.body):
            states[machine.edge].standing[machine.name] = standing
    return states


def _standing(point_ids: Mapping[str, int], detection: Detection) -> list[StandingFault]:
    return [
        StandingFault(point=name, type=kind, since=datetime.fromtimestamp(event["started_at"], UTC))
        for name, key in point_ids.items()
        for kind, event in detection["open"].get(str(key), {}).items()
        if kind in _OF_A_COURSE and event["finding"] and event["finding"].get("found_by") == "rule"
    ]


class Commands:
    """Every ingest replica publishes. An edge ignores an intent older than its own, so they may race."""

    def __init__(self, client: MqttClient) -> None:
        self._client = client
        self._published: dict[str, DesiredState] = {}
        self._connection = 0
        self._seen: object = None
        self._read_s = -math.inf

    def publish(self, cloud: Cloud) -> None:
        if self._connection != self._client.connections:
            self._connection, self._published, self._read_s = self._client.connections, {}, -math.inf
        with cloud.read() as db:
            seen = db.execute(_LATEST).one()
            if seen == self._seen and time.monotonic() - self._read_s < REREAD_S:
                return
            states = desired_states(db)
        for edge in states.keys() | self._published.keys():
            state = states.get(edge, DesiredState())
            if state != self._published.get(edge):
                if not self._client.publish(str(Topic(edge, "commands")), pack(state), qos=1, retain=True):
                    return
                self._published[edge] = state
        self._seen, self._read_s = seen, time.monotonic()
