"""Whether a signal can be believed. A problem here is the instrument's, never the machine's."""

from typing import Literal

import numpy as np
from numpy.typing import NDArray

from rotorwatch.monitor.measure.tuning import (
    CLIPPED_SHARE,
    DROPOUT_SHARE,
    IMPACT_OF_LARGEST,
    IMPACT_OVER_MEDIAN,
    SPIKE_OVER_SHARPNESS,
)
from rotorwatch.plant.schema import Point
from rotorwatch.signals.waveform import ChannelStatus, Samples
from rotorwatch.verdicts.reading import Ne107, Reason

NE107: dict[Reason, Ne107] = {
    "not_finite": "failure",
    "flat_line": "failure",
    "frozen": "failure",
    "rack_not_ok": "failure",
    "no_keyphasor": "failure",
    "stale": "failure",
    "clipping": "out_of_specification",
    "gap_out_of_range": "out_of_specification",
    "too_short": "out_of_specification",
    "spikes": "maintenance_required",
}
_STRIDE = 16
_LARGEST = 1e9
"""Beyond any sensor, and small enough to square."""


def status_problem(status: ChannelStatus, point: Point) -> Reason | None:
    """What the rack's own status says against a channel."""
    if status.stale:
        return "stale"
    gap_v, (one, other) = status.gap_v, point.gap_range_v
    if gap_v is not None and not (one <= gap_v <= other or other <= gap_v <= one):
        return "gap_out_of_range"
    return None if status.ok else "rack_not_ok"


def suspects(centred: Samples, low: Samples, high: Samples, spike: Samples) -> NDArray[np.intp]:
    """The rows of (n, samples) that are worth `sample_problem`'s closer look. Cheap, and misses none."""
    at_rail = (centred == high[:, None]) | (centred == low[:, None])
    sparse = centred[:, :: max(min(_STRIDE, centred.shape[1] // 64), 1)]
    unchanged = sparse[:, 1:] == sparse[:, :-1]
    suspect = ~(np.maximum(high, -low) < spike)  # true of NaN too
    # Counting all rows at once is far quicker, and mostly enough. A finite row has two samples at its rails.
    clipped, dropped = CLIPPED_SHARE * centred.shape[1], DROPOUT_SHARE * sparse.shape[1] - 2
    if np.count_nonzero(suspect) or np.count_nonzero(at_rail) - 2 * (len(centred) - 1) >= clipped:
        suspect |= at_rail.sum(axis=1, dtype=np.int32) >= clipped
    if np.count_nonzero(unchanged) >= dropped:
        suspect |= unchanged.sum(axis=1, dtype=np.int32) >= dropped
    return suspect.nonzero()[0]


def sample_problem(centred: Samples, spike: float, revolutions: float) -> Reason | Literal["impacts"] | None:
    """What is wrong with one record's samples, if anything. `spike` is its RMS times `SPIKE_CREST`.

    Spikes that keep coming are `impacts`, which are the machine's.
    """
    if not np.isfinite(spike):
        return "not_finite"
    changed, flat = centred[1:] != centred[:-1], len(centred) * max(DROPOUT_SHARE, min(1 / revolutions, 1.0))
    if len(centred) - np.count_nonzero(changed) >= flat:  # few records repeat so many samples at all
        longest_run = np.diff(np.flatnonzero(changed), prepend=-1, append=len(centred) - 1).max()
        if longest_run >= flat:
            return "flat_line"
    if _clipped(centred) or _clipped(-centred):
        return "clipping"
    if np.abs(centred).max() < spike or len(centred) < 32:
        return None
    steps = np.abs(np.diff(centred))
    usual_step = np.median(steps[:: len(steps) // 2048 | 1])
    if _excursions(steps > max(IMPACT_OVER_MEDIAN * usual_step, IMPACT_OF_LARGEST * steps.max())) > max(
        revolutions, 8
    ):
        return "impacts"
    return "spikes" if _spiked(centred, revolutions) else None


def believable(samples: Samples, problem: Reason | None) -> Samples | None:
    """What is left of a doubtful record to prove a level with: the true one is no lower."""
    if problem in ("stale", "rack_not_ok", "gap_out_of_range"):
        return None
    if problem == "flat_line":  # the parts that hold a dropout's edges span the most
        return sorted(np.array_split(samples, 8), key=np.ptp)[4] if len(samples) >= 64 else None
    finite = samples[np.abs(samples) < _LARGEST]
    if len(finite) < max(len(samples) / 2, 16):
        return None
    around = np.lib.stride_tricks.sliding_window_view(np.pad(finite, 3, "reflect"), 7)
    smooth = np.median(around, axis=1)
    sharpness = np.abs(finite - smooth)
    usual = np.sort(sharpness)[-max(len(finite) // 50, 5)]
    return np.where(sharpness > SPIKE_OVER_SHARPNESS * usual, smooth, finite)


def _excursions(outside: NDArray[np.bool_]) -> int:
    return int(np.count_nonzero(outside[1:] & ~outside[:-1]))


def _clipped(samples: Samples) -> bool:
    """Whether samples pile up at exactly the highest value. A rub's flat top still carries noise."""
    at_top = samples == samples.max()
    count = np.count_nonzero(at_top)
    if count < max(CLIPPED_SHARE * len(samples), 4):
        return False
    levels = np.unique(samples)
    held = (at_top[2:] & at_top[1:-1] & at_top[:-2]).any()
    if not held and len(levels) < len(samples) / 4:
        return False  # a noise-free periodic signal repeats its peak too
    # Coarse rounding also flattens a peak, but leaves about as many samples on the next level down.
    next_down = np.count_nonzero(samples == levels[-2])
    return bool(
        count > 4 * next_down or (held and len(levels) < len(samples) / 4 and _cornered(samples, at_top))
    )


def _cornered(samples: Samples, at_top: NDArray[np.bool_]) -> bool:
    """Whether the signal runs into its flat top at a slope, instead of rounding off onto it."""
    entries = np.flatnonzero(at_top[2:] & ~at_top[1:-1])
    slopes = samples[entries + 1] - samples[entries]
    return len(entries) > 0 and bool(np.median(slopes) > 3 * np.diff(np.unique(samples)).min())


def _spiked(samples: Samples, revolutions: float) -> bool:
    """Whether the largest sample stands alone. An impact rings on, and a scratch returns every revolution."""
    size = np.abs(samples)
    at = int(size.argmax())
    # What a five-sample median leaves over: all of a spike of one or two samples, none of smooth motion.
    around = samples[len(samples) - 1 - np.abs(len(samples) - 1 - np.abs(np.arange(at - 10, at + 11)))]
    sharp = np.abs(around[2:-2] - np.median(np.lib.stride_tricks.sliding_window_view(around, 5), axis=1))
    height = sharp[8]
    ringing = np.sort(np.r_[sharp[:7], sharp[10:]])[-3]
    if height < 0.5 * size[at] or ringing > 0.1 * height:
        return False
    return _excursions(size > 0.6 * size[at]) < 0.75 * revolutions and bool(
        size[at] > 10 * np.median(np.abs(np.diff(samples)))
    )
