"""Learning a profile from healthy captures. It takes seconds, and needs no training."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from math import isfinite
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from rotorwatch.errors import InputError
from rotorwatch.monitor import operating_state, quality
from rotorwatch.monitor.batch import Batch, batches, shaft_rpm, status_only
from rotorwatch.monitor.bearing import baseline as bearing_baseline
from rotorwatch.monitor.channel import Channel
from rotorwatch.monitor.learning import Record, learn_baseline, phasor, speed_bands, typical
from rotorwatch.monitor.monitor import Monitor, channels_of
from rotorwatch.monitor.profile import Baseline, PointProfile, Profile
from rotorwatch.monitor.reading import Reading
from rotorwatch.plant.schema import Machine, Plant
from rotorwatch.signals.spectra import REVOLUTIONS
from rotorwatch.signals.thinning import Thinned
from rotorwatch.signals.waveform import Capture, Waveform

MIN_RECORDS = 12
"""What a point should have. Fewer still give a profile, with wider limits and a warning."""
UNSTEADY = (0.12, 0.35)
"""The relative spread of the level, on a shaft probe and on a casing, above which a warning is given."""
FAULTY_SHARE = 0.25
"""Of records in which absolute rules find one fault, for a warning."""
_CHECKED_CAPTURES = 64
_KEPT_WAVEFORMS = 128


class Commissioned(NamedTuple):
    profile: Profile
    warnings: list[str]
    used: dict[str, int]
    dropped: dict[str, int]


@dataclass
class _Seen:
    """What one point's captures showed."""

    records: list[Record] = field(default_factory=list)
    slow: list[Record] = field(default_factory=list)
    positions: list[float] = field(default_factory=list)
    waveforms: Thinned[Waveform] = field(default_factory=lambda: Thinned(_KEPT_WAVEFORMS))
    dropped: Counter[str] = field(default_factory=Counter)


def commission(machine: Machine, captures: Iterable[Capture]) -> Commissioned:
    """Learn each point that the captures hold. Bad, stopped, transient and outlying records are left out."""
    channels = channels_of(machine, None)
    seen: defaultdict[str, _Seen] = defaultdict(_Seen)
    checked: Thinned[Capture] = Thinned(_CHECKED_CAPTURES)
    for some in batches(captures):
        if any(capture.waveforms for capture in some):
            _collect(Batch(some, {machine.name: channels}), seen)
        for capture in some:
            checked.offer(capture)
            for channel, position in status_only(capture, channels):
                rpm = shaft_rpm(capture, channels, channel)
                steady = rpm is None or (rpm > 0 and channel.regime(rpm)[0] == "steady")
                trusted = not quality.status_problem(capture.status[channel.name], channel.point)
                if position is not None and isfinite(position) and steady and trusted:
                    seen[channel.name].positions.append(position)

    points, warnings, used = {}, [], {}
    for name, point_seen in seen.items():
        learned, used[name] = _learn(channels[name], point_seen)
        if used[name]:
            points[name] = learned
        warnings += [
            f"{name}: {text}" for text in _doubts(channels[name], learned, used[name], point_seen.dropped)
        ]
    if not points:
        causes = sum((point_seen.dropped for point_seen in seen.values()), Counter[str]())
        raise InputError(f"no record can be learned from: {_listed(causes) or 'there are none'}")
    warnings += _faults_already(Monitor(Plant(machines=(machine,))).diagnose(checked.kept))
    dropped = {name: point_seen.dropped.total() for name, point_seen in seen.items()}
    return Commissioned(Profile(machine=machine, points=points), warnings, used, dropped)


def _collect(batch: Batch, seen: defaultdict[str, _Seen]) -> None:
    measured = batch.measured
    for row, (channel, plan) in enumerate(zip(batch.channels, batch.plans, strict=True)):
        point = seen[channel.name]
        if plan is None or plan.regime == "transient":
            point.dropped[batch.idle.get(row, "transient").replace("_", " ")] += 1
        elif channel.axial:
            point.positions += [batch.position(row)] if plan.regime == "steady" else []
        else:
            record = Record.of(measured, row, batch.overall(row))
            (point.slow if plan.regime == "slow_roll" else point.records).append(record)
            if channel.point.bearing and plan.regime == "steady":
                point.waveforms.offer(replace(batch.waveforms[row], rpm=record.rpm))


def _learn(channel: Channel, seen: _Seen) -> tuple[PointProfile, int]:
    point = channel.point
    if channel.axial:
        positions: NDArray[np.float64] = np.array(seen.positions or [0.0])
        learned = PointProfile(
            unit=point.unit,
            role="axial",
            position=float(positions.mean()),
            position_spread=float(positions.std()),
        )
        return learned, len(seen.positions)
    # Where the plant gives no rated speed, the records themselves show what is slow roll.
    slow_rpm = operating_state.SLOW_ROLL * max((record.rpm for record in seen.records), default=0.0)
    slow = seen.slow + [record for record in seen.records if record.rpm < slow_rpm]
    running = [record for record in seen.records if record.rpm >= slow_rpm]
    baselines = []
    bands = speed_bands(running)
    seen.dropped["at a passing speed"] += len(running) - sum(map(len, bands))
    for band in bands:
        kept = typical(band, channel.sensor)
        seen.dropped["unlike the rest"] += len(band) - len(kept)
        baseline = learn_baseline(kept)
        if point.bearing:
            waveforms = [
                w for w in seen.waveforms.kept if baseline.lowest_rpm <= (w.rpm or 0) <= baseline.highest_rpm
            ]
            learned_bearing = bearing_baseline.learn(waveforms, point.bearing) if waveforms else None
            baseline = baseline.model_copy(update={"bearing": learned_bearing})
        baselines.append(baseline)
    runout = phasor([record.one_x for record in slow]) if point.acts_as == "radial" else None
    if runout is None:
        seen.dropped["slow roll"] += len(slow)
    learned = PointProfile(unit=point.unit, role=point.acts_as, baselines=tuple(baselines), slow_roll=runout)
    return learned, sum(baseline.records for baseline in baselines)


def _doubts(channel: Channel, learned: PointProfile, used: int, dropped: Counter[str]) -> Iterable[str]:
    if dropped.total():
        yield f"left out {_listed(dropped)}"
    if not used:
        yield "no usable record, so the profile does not hold it"
    elif used < MIN_RECORDS:
        yield f"only {used} usable record{'s' * (used > 1)}; {MIN_RECORDS} or more give tighter limits"
    for baseline in learned.baselines:
        if (scatter := _scatter(baseline)) > UNSTEADY[channel.sensor.casing]:
            yield (
                f"unsteady at {baseline.rpm:.0f} rpm: the level varies by {scatter:.0%}, "
                "so small faults will be missed"
            )


def _scatter(baseline: Baseline) -> float:
    """The relative spread of the RMS or, where 1X is most of it, of 1X."""
    one_x = baseline.mean[REVOLUTIONS]
    of_one_x = baseline.spread[REVOLUTIONS] / one_x if one_x > baseline.rms else 0.0
    return max(baseline.rms_spread / baseline.rms, of_one_x)


def _faults_already(readings: Sequence[Reading]) -> list[str]:
    """What absolute rules find in data that was said to be healthy."""
    running = Counter(reading.point for reading in readings if reading.state in ("healthy", "fault"))
    faults = Counter((reading.point, fault.type) for reading in readings for fault in reading.faults)
    reverse = Counter(
        r.point for r in readings if r.orbit and r.orbit.precession == "reverse" and r.state == "healthy"
    )
    return [
        f"{point}: already shows {'a level over its limit' if kind == 'unknown' else kind} in "
        f"{count / running[point]:.0%} of the records checked; a baseline learned now takes that for healthy"
        for (point, kind), count in faults.items()
        if count >= FAULTY_SHARE * running[point]
    ] + [
        f"{point}: 1X precesses against the rotation; check the rotation, and that X and Y are not swapped"
        for point, count in reverse.items()
        if count > running[point] / 2
    ]


def _listed(causes: Counter[str]) -> str:
    return ", ".join(f"{count} {cause}" for cause, count in causes.most_common() if count)
