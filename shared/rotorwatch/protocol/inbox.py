"""Received messages waiting for a worker: bounded, and fair between topics."""

import threading
from collections import OrderedDict, deque
from typing import NamedTuple

_OVERHEAD_BYTES = 200
"""What holding a message costs beyond its payload, so that empty ones fill the inbox too."""


class Delivery(NamedTuple):
    topic: str
    payload: bytes
    retained: bool = False
    """The broker kept it from before we subscribed."""


class Inbox:
    """Topics take turns, and overflow falls on a topic that holds more than its share.

    So a flooding edge delays only itself. Dropping is safe, because reports are resent until receipted.
    """

    def __init__(self, max_bytes: int) -> None:
        self._max_bytes = max_bytes
        self._queues: OrderedDict[str, deque[Delivery]] = OrderedDict()
        self._bytes: dict[str, int] = {}
        self._total_bytes = 0
        self._arrived = threading.Condition()
        self.dropped = 0

    def put(self, delivery: Delivery) -> None:
        topic, size = delivery.topic, len(delivery.payload) + _OVERHEAD_BYTES
        with self._arrived:
            held = self._bytes.get(topic, 0)
            over_share = held * len(self._queues) >= self._total_bytes
            if self._total_bytes + size > self._max_bytes * (1 if over_share else 2):
                self.dropped += 1
                return
            self._queues.setdefault(topic, deque()).append(delivery)
            self._bytes[topic] = held + size
            self._total_bytes += size
            self._arrived.notify()

    def take(self, max_count: int, timeout_s: float) -> list[Delivery]:
        """Up to `max_count` messages, each topic's in order. Waits only while there are none."""
        taken: list[Delivery] = []
        with self._arrived:
            self._arrived.wait_for(lambda: self._queues, timeout_s)
            while self._queues and len(taken) < max_count:
                topic, queue = next(iter(self._queues.items()))
                taken.append(queue.popleft())
                size = len(taken[-1].payload) + _OVERHEAD_BYTES
                self._total_bytes -= size
                self._bytes[topic] -= size
                if queue:
                    self._queues.move_to_end(topic)
                else:
                    del self._queues[topic], self._bytes[topic]
        return taken
