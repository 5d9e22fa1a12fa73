"""The edge's time, which holds steady when the system clock does not."""

import math
import threading
import time
from collections.abc import Callable
from datetime import UTC, datetime

TOLERANCE_S = 120.0
"""Clocks closer than this agree: it allows for drift and for a receipt's journey."""
EARLIEST = datetime(2026, 1, 1, tzinfo=UTC)
"""Before this software existed, so a system clock that reads earlier has been reset."""
MAX_STEP_S = 366 * 86_400.0
"""NTP may step a clock forward by as long as the edge was switched off, but hardly by more than this."""


class Clock:
    """Follows the system clock while that is believable, and otherwise counts on from the last good time.

    The cloud's time, which receipts carry, settles any doubt.
    """

    def __init__(
        self,
        last_known: float | None = None,
        *,
        wall: Callable[[], float] = time.time,
        monotonic: Callable[[], float] = time.monotonic,
    ) -> None:
        self._wall, self._monotonic = wall, monotonic
        self._guessing = wall() < EARLIEST.timestamp()
        self._vouched = False
        start = max(last_known or 0.0, EARLIEST.timestamp()) if self._guessing else wall()
        self._offset = start - monotonic()
        self._lock = threading.Lock()
        self.problem: str | None = None

    def timestamp(self) -> float:
        with self._lock:
            wall, monotonic = self._wall(), self._monotonic()
            step_s = wall - (monotonic + self._offset)
            plausible = wall >= EARLIEST.timestamp() and (self._guessing or step_s < MAX_STEP_S)
            if abs(step_s) <= TOLERANCE_S or (plausible and not self._vouched):
                self._offset, self._guessing, self.problem = wall - monotonic, False, None
            elif self.problem is None:
                reads = datetime.fromtimestamp(wall, UTC)
                self.problem = f"The system clock is wrong ({reads:%Y-%m-%d %H:%M} UTC) and is being ignored."
            return monotonic + self._offset

    def now(self) -> datetime:
        return datetime.fromtimestamp(self.timestamp(), UTC)

    def may_be_behind_s(self) -> float:
        """How far ahead of this clock another may be, and still be the one that is right."""
        return TOLERANCE_S if self._vouched else math.inf if self._guessing else MAX_STEP_S

    def hear_cloud(self, cloud_time: datetime) -> None:
        if cloud_time < EARLIEST:
            return
        with self._lock:
            offset = cloud_time.timestamp() - self._monotonic()
            if abs(offset - self._offset) > TOLERANCE_S:
                self._offset = offset
            self._vouched, self._guessing = True, False
