"""How much may be on its way unreceipted, and when it counts as lost. No I/O; it is told the time."""

import math
from collections.abc import Iterable

MIN_WINDOW = 4
MAX_WINDOW = 256
MAX_IN_FLIGHT = 512
"""With fresh reports, which do not wait for the window. Mosquitto drops what is queued past 1,000."""
SLOW_RECEIPT_S = 1.0
"""The window shrinks while receipts take longer, so a new fault never queues much longer than this."""
MAX_PATIENCE_FACTOR = 4


class SendWindow:
    """Grows while receipts come promptly, and falls to a small, ever rarer probe while none come."""

    def __init__(self, resend_after_s: float) -> None:
        self._resend_after_s = self._patience_s = resend_after_s
        self._size = MIN_WINDOW
        self._heard_s = self._newest_receipted_s = -math.inf
        self.in_flight: dict[bytes, float] = {}
        """When each was sent."""

    def room(self, fresh: int = 0) -> int:
        return min(max(self._size - len(self.in_flight), fresh), MAX_IN_FLIGHT - len(self.in_flight))

    def receipted(self, ids: Iterable[bytes], now_s: float) -> None:
        self._heard_s, self._patience_s = now_s, self._resend_after_s
        for message_id in ids:
            if (sent_s := self.in_flight.pop(message_id, None)) is not None:
                self._newest_receipted_s = max(self._newest_receipted_s, sent_s)
                step = 1 if now_s - sent_s < SLOW_RECEIPT_S else -1
                self._size = min(max(self._size + step, MIN_WINDOW), MAX_WINDOW)

    def expire(self, now_s: float) -> int:
        """Give up on overdue messages, so that they are sent again. A slow link that moves loses none."""
        silent = now_s - self._heard_s >= self._patience_s
        lost = [
            message_id
            for message_id, sent_s in self.in_flight.items()
            if now_s - sent_s >= self._patience_s and (silent or sent_s <= self._newest_receipted_s)
        ]
        for message_id in lost:
            del self.in_flight[message_id]
        if lost and silent:
            self._size = MIN_WINDOW
            self._patience_s = min(2 * self._patience_s, MAX_PATIENCE_FACTOR * self._resend_after_s)
        return len(lost)
