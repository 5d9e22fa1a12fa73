"""What a record's partner and its shape say of its peaks: whether they are the rotor's at all."""

from cmath import phase
from collections.abc import Sequence
from math import degrees, inf, remainder

import numpy as np

from rotorwatch.monitor.measure.batch import Batch
from rotorwatch.monitor.rotor import tuning
from rotorwatch.monitor.rotor.baseline import RotorBaseline
from rotorwatch.monitor.rotor.peaks import Peak
from rotorwatch.monitor.rotor.reference import HARMONICS
from rotorwatch.signals.spectra import REVOLUTIONS, Lines
from rotorwatch.verdicts.reading import Evidence, Fault

_SCRATCH = "One sharp pulse a turn, too sharp for a shaft to follow, is a scratch on the probe track: runout."


def common_lines(batch: Batch, index: int, partner: int, peaks: Sequence[Peak]) -> dict[int, str]:
    """The lines that are the same on both probes, each with a sentence."""
    lines, foreign = batch.measured.lines, {}
    for peak in peaks:
        if peak.harmonic or abs(peak.precession) > 2 * tuning.CLEAR_PRECESSION:
            continue
        hz = peak.order * (batch.rows[index].rpm or 0) / 60
        on_mains = _off_the_mains(hz) < tuning.NEAR_MAINS_HZ
        if (on_mains or not _is_the_shafts(peak, peaks)) and _is_common(
            lines[index], lines[partner], peak.line
        ):
            foreign[peak.line] = (
                f"The line at {hz:.1f} Hz is the same on both probes, so it is no orbit: "
                "look for mains pickup or a neighbouring machine."
            )
    return foreign


def scratch_lines(batch: Batch, index: int, peaks: Sequence[Peak]) -> dict[int, str]:
    high = [peak for peak in peaks if peak.harmonic > 2]
    if batch.rows[index].channel.casing or len(high) < tuning.SCRATCH_HARMONICS:
        return {}
    if not _is_one_sharp_pulse(batch.measured.lines[index, HARMONICS][2:11]):
        return {}
    reach = 2 * max(peak.excess for peak in high)
    return {peak.line: _SCRATCH for peak in peaks if peak.harmonic and peak.excess < reach}


def _off_the_mains(hz: float) -> float:
    return abs(hz - (50 if hz < 55 else 60))


def _is_the_shafts(peak: Peak, peaks: Sequence[Peak]) -> bool:
    """A rotor that bounces or rattles straight up and down is the same on both probes too.

    Its lines are exact, or have a family, or lie all over the spectrum."""
    if sum(not each.harmonic for each in peaks) > tuning.MOST_FOREIGN_LINES:
        return True
    exact = min(abs(remainder(peak.order, 1 / divisor)) for divisor in (2, 3)) < tuning.EXACTLY_LOCKED
    return peak.locked and (exact or sum(each.locked and not each.harmonic for each in peaks) > 1)


def _is_common(own: Lines, other: Lines, line: int) -> bool:
    unlike = abs(own[line] - other[line]) - tuning.COMMON_WITHIN * abs(own[line])
    return bool(
        unlike < 0 or unlike < min(tuning.DEVIATIONS * np.median(np.abs(own - other)), abs(own[line]) / 4)
    )


def _is_one_sharp_pulse(harmonics: np.ndarray) -> bool:
    """Of 3X to 11X: phases that step evenly, and sizes that hardly fall. A rotor's mass would filter them."""
    steps, sizes = harmonics[1:] * harmonics[:-1].conj(), np.abs(harmonics)
    even = abs(steps.sum()) > tuning.SCRATCH_EVENNESS * np.abs(steps).sum()
    return bool(even and tuning.SCRATCH_FLATNESS < sizes[-3:].mean() / sizes[:3].mean() < 1.2)


def denial(batch: Batch, partner: int, baseline: RotorBaseline | None, fault: Fault) -> str | None:
    """A sentence, if the partner's line has stayed put while this probe's has grown greatly."""
    lead, channel = fault.evidence[0], batch.rows[partner].channel
    if baseline is None or lead.baseline is None or lead.spectrum != "direct":
        return None
    grown, usual = (lead.amplitude - lead.baseline) / channel.gain, baseline.mean
    if grown <= tuning.PLAN_RATIO * usual[REVOLUTIONS]:
        return None
    line = min(round(lead.order * REVOLUTIONS), len(usual) - 1)
    if abs(batch.measured.amplitudes.item(partner, line) - usual[line]) < tuning.DENIED_SHARE * grown:
        return (
            f"{channel.name}, at the same bearing, shows no such change: check this probe and its mounting."
        )
    return None


def impacts(batch: Batch, index: int) -> Fault | None:
    if index not in batch.measured.impacts or not (row := batch.rows[index]).channel.casing:
        return None
    usual = None if row.band is None else row.channel.bands[row.band].overall
    note = "Sharp impacts come more often than once a turn, as from a damaged bearing."
    return Fault.by_rule("unknown", 2, Evidence("overall", 0.0, 0.0, row.overall, usual), note)


def within_loads_reach(batch: Batch, index: int, baseline: RotorBaseline) -> bool:
    """Whether 1X has moved no further than a change of load may move it."""
    ratio = batch.measured.amplitudes.item(index, REVOLUTIONS) / (baseline.mean[REVOLUTIONS] or inf)
    if abs(ratio - 1) >= tuning.LOAD_SHARE:
        return False
    if not (baseline.one_x and batch.measured.phased[index]):
        return True
    turned = batch.measured.lines.item(index, REVOLUTIONS) * complex(baseline.one_x).conjugate()
    return abs(degrees(phase(turned))) < tuning.LOAD_DEG


def mains_on_one_x(
    batch: Batch, index: int, partner: int, own: RotorBaseline | None, other: RotorBaseline | None
) -> dict[int, str]:
    """1X, if pickup within its peak has moved it alike on both probes. X less Y, free of that, is sound."""
    hz = (batch.rows[index].rpm or 0.0) / 60
    if not own or _off_the_mains(hz) > 2 * hz / own.revolutions or not (other and own.one_x and other.one_x):
        return {}
    (x, y), usual = batch.measured.lines[[index, partner], REVOLUTIONS].tolist(), complex(own.one_x)
    ratio = (x - y) / (usual - complex(other.one_x) or inf)
    sound = abs(abs(ratio) - 1) < tuning.BEAT_SHARE and abs(degrees(phase(ratio))) < tuning.LOAD_DEG
    why = "1X has moved alike on both probes, and the mains lies on it: look for pickup."
    return {REVOLUTIONS: why} if sound and abs(x / usual - ratio) > tuning.LEAST_BEAT else {}
