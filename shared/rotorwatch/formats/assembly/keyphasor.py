"""Once-a-turn marks from a keyphasor's pulses, for files and live streams alike."""

import numpy as np
from numpy.typing import NDArray

from rotorwatch.formats.content.record import Values

Marks = NDArray[np.float64]

HYSTERESIS = 0.15
"""Either side of half the pulse's height: noise on an edge smaller than twice this cannot trigger again."""
TIMING_TOLERANCE = 0.1
"""How far from its expected instant, in turns, a pulse is still the mark. It widens after a miss."""
MAX_MISSED_IN_A_ROW = 3
MIN_GOOD_SHARE = 0.7
"""Of the pulses seen and of the turns made. Below it the channel is noise."""
NOMINAL_TOLERANCE = 0.15
"""How far a running speed may be from the stated one, for it to show the pulses a turn."""
MIN_MARKS = 3
_NO_MARKS: Marks = np.empty(0)


def find_marks(signal: Values, min_height: float = 0.0) -> Marks:
    """One fractional sample index a turn, at the pulse's leading edge. Empty if there is no steady train.

    The pulse may point either way: a notch gives a negative one, a projection or a TTL tachometer a positive.
    """
    return once_a_turn(_leading_edges(signal, min_height))


def mean_rpm(marks: Marks, sample_rate_hz: float) -> float:
    return float(60 * sample_rate_hz * (len(marks) - 1) / (marks[-1] - marks[0]))


def pulses_a_turn(pulse_rpm: float, nominal_rpm: float | None) -> int:
    """No shaft runs at twice its stated speed, so pulses at a multiple of it are from several notches."""
    ratio = pulse_rpm / nominal_rpm if nominal_rpm else 1.0
    return round(ratio) if ratio > 1.5 and abs(ratio / round(ratio) - 1) < NOMINAL_TOLERANCE else 1


def rpm_per_second(marks: Marks, sample_rate_hz: float) -> float:
    middle = len(marks) // 2
    change = mean_rpm(marks[middle:], sample_rate_hz) - mean_rpm(marks[: middle + 1], sample_rate_hz)
    return float(change * 2 * sample_rate_hz / (marks[-1] - marks[0]))


def _leading_edges(signal: Values, min_height: float) -> Marks:
    finite = np.sort(signal[np.isfinite(signal)])
    if len(finite) < 4 * MIN_MARKS:
        return _NO_MARKS
    # The third most extreme samples set the levels, so that a spike or two does not.
    low, high = float(finite[MIN_MARKS - 1]), float(finite[-MIN_MARKS])
    if high - low <= min_height:
        return _NO_MARKS
    height = (signal - low) / (high - low)
    if np.mean(height > 0.5) > 0.6:
        height = 1 - height
    decided = np.flatnonzero(np.abs(height - 0.5) > HYSTERESIS)
    is_up = height[decided] > 0.5
    triggers = decided[1:][is_up[1:] & ~is_up[:-1]]
    crossings = np.flatnonzero(~(height[:-1] > 0.5) & (height[1:] > 0.5))
    before = crossings[np.searchsorted(crossings, triggers) - 1]
    fraction = (0.5 - height[before]) / (height[before + 1] - height[before])
    return np.asarray(before + np.nan_to_num(fraction, nan=0.5), dtype=np.float64)


def _steady(pulses: Marks) -> NDArray[np.bool_]:
    """For each interval but the last, whether the next is as long."""
    intervals = np.diff(pulses)
    return np.abs(intervals[1:] / intervals[:-1] - 1) < TIMING_TOLERANCE


def once_a_turn(pulses: Marks) -> Marks:
    """The pulses with extra ones dropped and missed ones put back, following the speed as it changes."""
    if len(pulses) < MIN_MARKS:
        return _NO_MARKS
    if len(pulses) >= 2 * MIN_MARKS and _steady(pulses).mean() < 0.2:
        # A scratch or a ringing edge pulses twice on every turn. The mark ends the longer wait.
        first, second = np.diff(pulses[:3])
        pulses = pulses[int(first > second) :: 2]
    steady = _steady(pulses)
    if steady.all():
        return pulses
    if not steady.any():
        return _NO_MARKS
    marks, seen = _follow(pulses, int(steady.argmax()))
    return np.array(marks) if seen >= MIN_GOOD_SHARE * max(len(pulses), len(marks)) else _NO_MARKS


def _follow(pulses: Marks, start: int) -> tuple[list[float], int]:
    """Marks from `start` until the train is lost, and how many of them were really seen."""
    marks: list[float] = pulses[start : start + 2].tolist()
    period, seen = marks[1] - marks[0], 2
    while True:
        for turns in range(1, MAX_MISSED_IN_A_ROW + 2):
            expected = marks[-1] + turns * period
            after = int(np.searchsorted(pulses, expected))
            nearest = float(min(pulses[after - 1 : after + 1], key=lambda pulse: abs(pulse - expected)))
            if abs(nearest - expected) < TIMING_TOLERANCE * period * (1 + turns) / 2:
                break
        else:
            return marks, seen
        period = (nearest - marks[-1]) / turns
        marks += [nearest - missed * period for missed in reversed(range(turns))]
        seen += 1
