"""Sends the outbox to the broker until each message is receipted, and hears what the cloud wants."""

import logging
import math
import threading
import time
from collections import Counter
from collections.abc import Callable, Sequence
from itertools import groupby
from uuid import UUID

from rotorwatch.protocol.client import MqttClient
from rotorwatch.protocol.inbox import Delivery
from rotorwatch.protocol.messages import DesiredState, Receipt, Status, pack, unpack
from rotorwatch.protocol.topics import Topic
from rotorwatch_edge.config import EdgeConfig
from rotorwatch_edge.delivery.outbox import Outbox
from rotorwatch_edge.delivery.send_window import SendWindow
from rotorwatch_edge.host.clock import TOLERANCE_S, Clock
from rotorwatch_edge.host.notices import Notices

log = logging.getLogger(__name__)

MAX_HEARTBEAT_S = 60.0
MIN_STATUS_GAP_S = 5.0
"""A changed problem is told this soon, and no sooner, however it flickers."""
_TICK_S = 0.25


class Uplink:
    """Only a receipt releases a report: a broker acknowledges messages that it then drops."""

    def __init__(
        self,
        config: EdgeConfig,
        outbox: Outbox,
        clock: Clock,
        notices: Notices,
        instance: UUID,
        status: Callable[[], Status],
    ) -> None:
        self._config, self._outbox, self._clock, self._notices = config, outbox, clock, notices
        self._status = status
        self._window = SendWindow(config.outbox.resend_after_s)
        self._sending = threading.Lock()
        self._connection = 0
        self._told_connection = 0
        self._told_problems: tuple[str, ...] = ()
        self._told_s = self._looked_s = -math.inf
        self.heartbeat_s = min(config.reporting.summary_interval_s, MAX_HEARTBEAT_S)
        self.desired: DesiredState | None = None
        """The cloud's latest word."""
        self.counts: Counter[str] = Counter()
        """Messages `sent`, `overdue`, `stored` and `rejected`."""
        will = Status(online=False, instance=instance, heartbeat_s=self.heartbeat_s)
        self.client = MqttClient(
            config.broker,
            client_id=config.name,
            subscriptions=[str(Topic(config.name, "receipts")), str(Topic(config.name, "commands"))],
            will=(str(Topic(config.name, "status")), pack(will)),
            inbox_bytes=4_000_000,
        )

    def run(self, stop: threading.Event) -> None:
        with self.client:
            while not stop.is_set():
                if self.client.wait_until_connected(_TICK_S):
                    self.send()
                    self._tell_status()
                deliveries = self.client.receive(timeout_s=_TICK_S * self.client.connected)
                receipts = [receipt for delivery in deliveries if (receipt := self._hear(delivery))]
                for epoch, run in groupby(receipts, key=lambda receipt: receipt.epoch):
                    self._settle(epoch, list(run))

    def send(self, fresh: int = 0) -> None:
        """Fill the window. The `fresh` messages that were just added go even if it is full."""
        with self._sending:
            if not self.client.connected:
                return
            if self._connection != self.client.connections:  # what was on the old connection may be lost
                self._connection = self.client.connections
                self._window = SendWindow(self._config.outbox.resend_after_s)
            self.counts["overdue"] += self._window.expire(time.monotonic())
            if (room := self._window.room(fresh)) <= 0:
                return
            topic = str(Topic(self._config.name, "reports"))
            for message_id, payload in self._outbox.next_to_send(room, self._window.in_flight):
                if not self.client.publish(topic, payload):
                    break
                self._window.in_flight[message_id] = time.monotonic()
                self.counts["sent"] += 1

    def _tell_status(self) -> None:
        now_s, connection = time.monotonic(), self.client.connections
        due = connection != self._told_connection or now_s - self._told_s >= self.heartbeat_s - _TICK_S
        if not due and now_s - self._looked_s < MIN_STATUS_GAP_S:
            return
        self._looked_s, status = now_s, self._status()
        if due or status.problems != self._told_problems:
            self.client.publish(str(Topic(self._config.name, "status")), pack(status), qos=1, retain=True)
            self._told_s, self._told_connection, self._told_problems = now_s, connection, status.problems

    def _hear(self, delivery: Delivery) -> Receipt | None:
        try:
            if delivery.topic == str(Topic(self._config.name, "commands")):
                if delivery.payload:  # an empty one only clears the broker's copy
                    self.desired = DesiredState.model_validate_json(unpack(delivery.payload))
            elif not delivery.retained:  # an old epoch or time would mislead
                return Receipt.model_validate_json(unpack(delivery.payload))
        except ValueError:
            self._notices.post("unreadable", f"A message on {delivery.topic} could not be read.", 3600)
        return None

    def _settle(self, epoch: str, receipts: Sequence[Receipt]) -> None:
        """Receipts that came together share one write to disk."""
        if cloud_time := receipts[-1].sent_at:
            if (leap_s := cloud_time.timestamp() - self._clock.timestamp()) > TOLERANCE_S:
                self._outbox.postpone_expiry(leap_s)
            self._clock.hear_cloud(cloud_time)
        stored = [message_id.bytes for receipt in receipts for message_id in receipt.stored]
        rejected = [rejection for receipt in receipts for rejection in receipt.rejected]
        ids = stored + [rejection.id.bytes for rejection in rejected]
        with self._sending:
            if self._outbox.settle(ids, epoch, self._clock.timestamp()):
                log.warning("the cloud's database was restored: resending delivered reports")
            if ids:  # the answer to a heartbeat does not show that reports are getting through
                self._window.receipted(ids, time.monotonic())
        self.counts.update(stored=len(stored), rejected=len(rejected))
        if rejected:
            reason = " ".join(rejected[-1].reason.split())[:200]
            self._notices.post("rejected", f"The cloud rejected a message: {reason}", 3600)
