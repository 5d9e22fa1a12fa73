"""Deep surge, at 0.3-3 Hz, is slower than a record: it shows as the rotor swinging from one to the next."""

from collections import deque

from rotorwatch.monitor.reading import Evidence, Fault

SWINGS = 4
"""Two whole cycles. A load step is one swing, and a passing upset two."""
WITHIN_S = 8.0
"""Two cycles at 0.3 Hz, with room for the records' spacing."""
HOLD_S = 30.0
"""A compressor that has just surged is not healthy between cycles."""
AXIAL_SWING_UM = 30.0
RADIAL_SWING_UM = 12.0
"""Well above what load and temperature move a shaft within seconds."""
BURST_RATIO = 2.0
"""Of the overall level."""
BURST_SHARE = 0.2
"""Of 1X: a line in the surge range that comes and goes by this much."""
GAP_V_PER_UM = 0.00787
GRADE = 3


class Swings:
    """Counts a value's reversals of more than a threshold."""

    __slots__ = ("_high", "_low", "_rising", "_threshold", "_turns")

    def __init__(self, threshold: float) -> None:
        self._threshold = threshold
        self._low, self._high = float("inf"), float("-inf")
        self._rising: bool | None = None
        self._turns: deque[float] = deque(maxlen=SWINGS)

    def moved(self, value: float) -> float:
        """The size of the swing that this value completes, or 0."""
        if value < self._low:
            self._low = value
        if value > self._high:
            self._high = value
        size = self._high - self._low
        if size < self._threshold:
            return 0.0
        rising = value == self._high
        self._low = self._high = value
        if rising is self._rising:
            return 0.0
        self._rising = rising
        return size

    def cycling_hz(self, time_s: float) -> float | None:
        """Note a swing at this time. Returns the frequency once enough of them have come close together."""
        self._turns.append(time_s)
        span_s = time_s - self._turns[0]
        return (SWINGS - 1) / (2 * span_s) if len(self._turns) == SWINGS and 0 < span_s < WITHIN_S else None


def surge_fault(hz: float, rpm: float | None, swing: float, what: str) -> Fault:
    evidence = Evidence("trend", round(60 * hz / rpm, 4) if rpm else 0.0, round(hz, 2), swing, None)
    return Fault("surge", 0.9, GRADE, (evidence,), f"Deep surge: the {what} swings from record to record.")
