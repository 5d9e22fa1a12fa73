"""The ingest service: a receipt is sent only after the commit, and again for every duplicate."""

import hashlib
import time
import uuid
from collections import defaultdict, deque
from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from datetime import UTC, datetime
from functools import lru_cache
from threading import Event
from typing import NamedTuple

from prometheus_client import Counter
from pydantic import TypeAdapter, ValidationError

from rotorwatch.protocol.broker import BrokerSettings
from rotorwatch.protocol.client import MqttClient
from rotorwatch.protocol.expiry import certificate_expiry
from rotorwatch.protocol.inbox import Delivery
from rotorwatch.protocol.messages import Manifest, Receipt, Rejection, Status, pack, unpack
from rotorwatch.protocol.topics import EdgeName, Topic, every_edge, parse_topic
from rotorwatch_cloud.alerts.certificates import note_certificates
from rotorwatch_cloud.baselines.commands import Commands
from rotorwatch_cloud.ingest.decoding import Arrival, decode, points_in
from rotorwatch_cloud.ingest.statuses import note_listening, store_statuses
from rotorwatch_cloud.ingest.storing import release_waiting, store_arrivals, trim_dead_letters
from rotorwatch_cloud.runtime.cloud import Cloud, epoch
from rotorwatch_cloud.runtime.loops import Chore, Chores, keep_going, pace
from rotorwatch_cloud.store.dialect import UNAVAILABLE

BATCH_MESSAGES = 500
EDGE_BUDGET_S = 0.25
"""Decoding time that one edge may take of a batch. The rest of its messages are dropped, and it resends."""
DECLARED_POINT_S = 1e-4
"""What storing a manifest will cost, which counts against that budget too."""
MAX_STATUS_BYTES = 256_000

_MESSAGES = Counter("rotorwatch_ingest_messages", "Messages from edges, by what became of them.", ["outcome"])
_EDGE_NAME: TypeAdapter[str] = TypeAdapter(EdgeName)


@lru_cache(maxsize=65_536)
def _sender(topic: str) -> Topic | None:
    """The broker lets an edge publish only under its own name, so the topic is its identity."""
    parsed = parse_topic(topic)
    try:
        return parsed if parsed and _EDGE_NAME.validate_python(parsed.edge) else None
    except ValidationError:
        return None


def ingest(cloud: Cloud, deliveries: Sequence[Delivery]) -> dict[str, Receipt]:
    """Commit a batch, and return the receipts that may then be sent, by edge."""
    return _commit(cloud, *_decode(deliveries, cloud.clock()))


def _commit(cloud: Cloud, arrivals: list[Arrival], statuses: list[tuple[str, Status]]) -> dict[str, Receipt]:
    if statuses:
        with cloud.write() as tx:
            store_statuses(tx, statuses)
    if arrivals:
        store_arrivals(cloud, arrivals)
    # An edge that has nothing to report still learns the epoch and the time, at each heartbeat.
    by_edge: dict[str, list[Arrival]] = {name: [] for name, status in statuses if status.online}
    for arrival in arrivals:
        by_edge.setdefault(arrival.edge, []).append(arrival)
    rejected = sum(bool(arrival.problem) and not arrival.waits_for for arrival in arrivals)
    _MESSAGES.labels("rejected").inc(rejected)
    _MESSAGES.labels("stored").inc(len(arrivals) - rejected)
    if not by_edge:
        return {}
    with cloud.read() as db:
        current, sent_at = epoch(db), datetime.fromtimestamp(cloud.clock(), UTC)
    return {edge: _receipt(own, current, sent_at) for edge, own in by_edge.items()}


def _decode(deliveries: Sequence[Delivery], now: float) -> tuple[list[Arrival], list[tuple[str, Status]]]:
    arrivals, statuses = [], []
    spent_s: dict[str, float] = defaultdict(float)
    for delivery in deliveries:
        sender = _sender(delivery.topic)
        if sender is None or not delivery.payload or spent_s[sender.edge] > EDGE_BUDGET_S:
            _MESSAGES.labels("dropped").inc()
            continue
        started = time.thread_time()
        if sender.channel == "reports":
            arrivals.append(decode(sender.edge, delivery.payload, now))
            if isinstance(manifest := arrivals[-1].message, Manifest):
                spent_s[sender.edge] += DECLARED_POINT_S * points_in(manifest)
        elif status := _status(delivery.payload):
            statuses.append((sender.edge, status))
        spent_s[sender.edge] += time.thread_time() - started
    return arrivals, statuses


def _status(payload: bytes) -> Status | None:
    try:
        if len(text := unpack(payload)) <= MAX_STATUS_BYTES:
            status = Status.model_validate_json(text)
            if abs(status.backlog) + abs(status.shed) < 2**53:
                return status
    except ValueError:
        pass
    _MESSAGES.labels("bad_status").inc()
    return None


def _receipt(arrivals: Sequence[Arrival], current_epoch: str, sent_at: datetime) -> Receipt:
    stored, rejected = [], []
    for arrival in arrivals:
        if arrival.id and arrival.problem and not arrival.waits_for:
            rejected.append(Rejection(id=arrival.id, reason=arrival.problem))
        elif arrival.id:
            stored.append(arrival.id)
    return Receipt(epoch=current_epoch, stored=tuple(stored), rejected=tuple(rejected), sent_at=sent_at)


class _Batch(NamedTuple):
    deliveries: list[Delivery]
    decoded: Future[tuple[list[Arrival], list[tuple[str, Status]]]]


class Ingest:
    def __init__(self, cloud: Cloud, broker: BrokerSettings, stop: Event) -> None:
        self._cloud, self._stop = cloud, stop
        self.client = MqttClient(
            broker,
            client_id=f"rotorwatch-ingest-{uuid.uuid4().hex[:12]}",
            subscriptions=[every_edge("status")],  # a shared subscription is given nothing retained
            shared_subscriptions=[every_edge("reports")],
            # Mosquitto lets anyone join a group, and drops what it then deals them, so the name is a secret.
            share_group=hashlib.sha256(str(cloud.settings.database_url).encode()).hexdigest()[:24],
        )
        self._expires_at, self._noted_connection = certificate_expiry(broker.cert_file), 0
        self._chores = Chores(
            cloud,
            Chore(self._note_listening, 2.0),
            Chore(release_waiting, 0.5),
            Chore(Commands(self.client).publish, 1.0),
            Chore(_trim, 10.0),
        )
        self._taken: deque[_Batch] = deque()
        self._decoder = ThreadPoolExecutor(1, "decoding")

    def run(self) -> None:
        with self.client, self._decoder:
            keep_going("ingest", self._stop, self._step)

    def _decoding(self, deliveries: list[Delivery]) -> _Batch:
        return _Batch(deliveries, self._decoder.submit(_decode, deliveries, self._cloud.clock()))

    def _step(self) -> None:
        if not self._taken:
            self._taken.append(self._decoding(self.client.receive(BATCH_MESSAGES, 0.25)))
        started, (batch, decoded) = time.monotonic(), self._taken.popleft()
        if len(batch) == BATCH_MESSAGES and not self._taken:  # decode the next while the database works
            self._taken.append(self._decoding(self.client.receive(BATCH_MESSAGES, 0)))
        try:
            receipts = _commit(self._cloud, *decoded.result())
        except UNAVAILABLE:
            # Reports would be resent, but a last will would not.
            self._taken.appendleft(self._decoding(batch))
            raise
        for edge, receipt in receipts.items():
            self.client.publish(str(Topic(edge, "receipts")), pack(receipt))
        self._chores.do_due()
        if 0 < len(batch) < BATCH_MESSAGES:
            pace(started, self._stop)

    def _note_listening(self, cloud: Cloud) -> None:
        if self.client.connected:
            with cloud.write() as tx:
                note_listening(tx)
            if (connection := self.client.connections) != self._noted_connection:
                broker = self.client.broker_certificate_expires_at
                note_certificates(cloud, {"ingest": self._expires_at, "the broker": broker})
                self._noted_connection = connection


def _trim(cloud: Cloud) -> None:
    with cloud.write() as tx:
        trim_dead_letters(tx)
