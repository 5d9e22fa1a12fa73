"""Learning a profile from healthy captures. It takes seconds, and needs no training."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from math import inf
from typing import Any, NamedTuple

from rotorwatch.errors import InputError
from rotorwatch.monitor.measure.at_speed import at_speed
from rotorwatch.monitor.measure.bands import Phasor, SpeedBand
from rotorwatch.monitor.measure.batch import Batch, batches
from rotorwatch.monitor.measure.channel import Channel
from rotorwatch.monitor.measure.healthy import HealthyRunning, Record, band_of, by_speed
from rotorwatch.monitor.measure.measurement import MOST_FOR_ORDERS_ALONE
from rotorwatch.monitor.measure.speed_range import tiled
from rotorwatch.monitor.measure.tuning import SLOW_ROLL
from rotorwatch.monitor.monitor import Monitor, channels_of
from rotorwatch.monitor.profile import ANALYSERS, PointProfile, Profile
from rotorwatch.monitor.rotor.baseline import RotorBaseline
from rotorwatch.monitor.rotor.reference import Sensor, typical
from rotorwatch.plant.schema import Machine, Plant
from rotorwatch.signals.spectra import REVOLUTIONS
from rotorwatch.signals.thinning import Thinned
from rotorwatch.signals.waveform import Capture, Waveform
from rotorwatch.verdicts.reading import Reading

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
    channels, _ = channels_of(machine, None)
    seen: defaultdict[str, _Seen] = defaultdict(_Seen)
    checked: Thinned[Capture] = Thinned(_CHECKED_CAPTURES)
    for some in batches(captures):
        _collect(Batch(some, {machine.name: channels}), seen)
        for capture in some:
            checked.offer(capture)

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
    for index, row in enumerate(batch.rows):
        point = seen[row.channel.name]
        if row.regime not in ("steady", "slow_roll"):
            point.dropped[str(row.problem or row.regime).replace("_", " ")] += 1
        elif row.channel.axial:
            point.positions += [row.position] if row.regime == "steady" and row.position is not None else []
        elif row.waveform:
            record = Record.of(batch.measured, index, row)._replace(number=len(point.records))
            (point.slow if row.regime == "slow_roll" else point.records).append(record)
            wide = row.channel.casing or (row.waveform.samples_per_rev or inf) > MOST_FOR_ORDERS_ALONE
            if (wide or row.channel.point.bearing) and row.regime == "steady":
                point.waveforms.offer(replace(row.waveform, rpm=record.rpm))


def _learn(channel: Channel, seen: _Seen) -> tuple[PointProfile, int]:
    # Where the plant gives no rated speed, the records themselves show what is slow roll.
    slow_rpm = SLOW_ROLL * max((record.rpm for record in seen.records), default=0.0)
    slow = seen.slow + [record for record in seen.records if record.rpm < slow_rpm]
    turning = [record for record in seen.records if record.rpm >= slow_rpm]
    running = at_speed(turning, variable_speed=channel.variable_speed)
    seen.dropped["stopped, starting or of unsure speed"] += len(turning) - len(running)
    grouped = (tiled if channel.machine.varies_speed(channel.shaft) else by_speed)(running)
    bands = [typical(records, Sensor.of(channel)) for records in grouped]
    placed, used = (len({record.number for band in each for record in band}) for each in (grouped, bands))
    seen.dropped["at a passing speed"] += len(running) - placed
    seen.dropped["unlike the rest"] += placed - used
    runout = None if channel.casing else Phasor.of([record.one_x for record in slow])
    if runout is None:
        seen.dropped["slow roll"] += len(slow)
    healthy = HealthyRunning(bands, seen.waveforms.kept, seen.positions)
    parts: dict[str, Any] = {name: analyser.learn(channel, healthy) for name, analyser in ANALYSERS.items()}
    learned = PointProfile(
        unit=channel.unit,
        role=channel.point.acts_as,
        bands=tuple(map(band_of, bands)),
        slow_roll=runout,
        **parts,
    )
    return learned, used + len(seen.positions)


def _doubts(channel: Channel, learned: PointProfile, used: int, dropped: Counter[str]) -> Iterable[str]:
    if dropped.total():
        yield f"left out {_listed(dropped)}"
    if not used:
        yield "no usable record, so the profile does not hold it"
    elif used < MIN_RECORDS:
        yield f"only {used} usable record{'s' * (used > 1)}; {MIN_RECORDS} or more give tighter limits"
    for band, baseline in zip(learned.bands, learned.rotor, strict=True):
        if is_unsteady(channel, band, baseline):
            yield (
                f"unsteady at {band.rpm:.0f} rpm: the level varies by {_scatter(band, baseline):.0%}, "
                "so small faults will be missed"
            )


def is_unsteady(channel: Channel, band: SpeedBand, baseline: RotorBaseline) -> bool:
    return _scatter(band, baseline) > UNSTEADY[channel.casing]


def _scatter(band: SpeedBand, baseline: RotorBaseline) -> float:
    """The relative spread of the RMS or, where 1X is most of it, of 1X."""
    one_x = baseline.mean[REVOLUTIONS]
    of_one_x = baseline.spread[REVOLUTIONS] / one_x if one_x > band.rms else 0.0
    return max(band.rms_spread / band.rms, of_one_x)


def _shown(reading: Reading) -> Iterable[tuple[str, str]]:
    """What a reading shows, and what becomes of that."""
    if reading.breach and reading.breach.source == "rack":
        yield "a level over its setpoint", "no baseline lifts a setpoint, so it will alert"
    elif reading.breach:
        yield "a level in ISO zone C or D", "it is exempt from the zones until that level rises"
    for fault in reading.faults:
        if fault.found_by != "limit":
            yield fault.type, "a baseline learned now takes that for healthy"


def _faults_already(readings: Sequence[Reading]) -> list[str]:
    """What absolute rules find in data that was said to be healthy."""
    running = Counter(reading.point for reading in readings if reading.state in ("healthy", "fault"))
    faults = Counter((reading.point, doubt) for reading in readings for doubt in _shown(reading))
    reverse = Counter(
        r.point for r in readings if r.orbit and r.orbit.precession == "reverse" and r.state == "healthy"
    )
    return [
        f"{point}: already shows {what} in {count / max(running[point], 1):.0%} of the records checked; "
        f"{outcome}"
        for (point, (what, outcome)), count in faults.items()
        if count >= FAULTY_SHARE * running[point]
    ] + [
        f"{point}: 1X precesses against the rotation; check the rotation, and that X and Y are not swapped"
        for point, count in reverse.items()
        if count > running[point] / 2
    ]


def _listed(causes: Counter[str]) -> str:
    return ", ".join(f"{count} {cause}" for cause, count in causes.most_common() if count)
