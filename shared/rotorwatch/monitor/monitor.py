"""The one diagnosis path: measure, guard, examine, conclude. It holds no state and does no I/O once built."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import chain
from pathlib import Path
from typing import cast

from rotorwatch.errors import InputError
from rotorwatch.monitor.conclusion import joined, ranked, with_breach
from rotorwatch.monitor.guards.limits import Guard
from rotorwatch.monitor.measure.batch import Batch, Channels, Earlier, Row, batches
from rotorwatch.monitor.measure.channel import Channel
from rotorwatch.monitor.profile import ANALYSERS, PointProfile, Profile
from rotorwatch.monitor.readings import Watched, add_unjudged, first_readings, vector_of
from rotorwatch.monitor.usual import usual_of
from rotorwatch.monitor.wideband.analyser import WidebandAnalyser
from rotorwatch.plant.schema import Machine, Plant
from rotorwatch.signals.spectra import REVOLUTIONS
from rotorwatch.signals.waveform import Capture
from rotorwatch.verdicts.levels import PointLevels
from rotorwatch.verdicts.reading import Fault, Reading


class Monitor:
    """Diagnoses a plant's captures against `profiles`, one a machine.

    A machine with no profile is judged by absolute rules. A profile refuses a point that it does not hold,
    unless `learning` says that the point is being commissioned.
    """

    def __init__(
        self,
        plant: Plant,
        profiles: Mapping[str, Profile] | None = None,
        *,
        learning: bool = False,
        rotor_model: Path | None = None,
        bearing_model: Path | None = None,
    ) -> None:
        self._machines: dict[str, Channels] = {}
        self._learned: dict[Channel, PointProfile | None] = {}
        for machine in plant.machines:
            profile = (profiles or {}).get(machine.name)
            self._machines[machine.name], learned = channels_of(
                machine, profile, learning=learning, mains_hz=plant.mains_hz
            )
            self._learned |= learned
        self._watched = {
            channel: Watched(
                Guard(channel),
                usual_of(channel, point) if point else (),
                "baseline" if channel.profile_id else "learning" if learning else "absolute",
            )
            for channel, point in self._learned.items()
        }
        models = {"rotor": rotor_model, "bearing": bearing_model}
        self._analysers = {
            name: analyser(
                {channel: getattr(point, name, ()) for channel, point in self._learned.items()},
                models.get(name),
            )
            for name, analyser in ANALYSERS.items()
        }
        self._review = cast(WidebandAnalyser, self._analysers["wideband"]).review
        self.model = "+".join(
            analyser.model.id for analyser in reversed(self._analysers.values()) if analyser.model
        )

    def diagnose(self, captures: Iterable[Capture]) -> list[Reading]:
        """A reading a waveform, in order. After a capture's come its points with only a status."""
        return list(chain.from_iterable(self.by_capture(captures)))

    def by_capture(self, captures: Iterable[Capture], earlier: Earlier | None = None) -> list[list[Reading]]:
        """The same readings, in a list a capture. `earlier` stands in for baselines that are missing."""
        grouped: list[list[Reading]] = []
        for some in batches(captures):
            batch = Batch(some, self._machines, earlier)
            readings, first, start = self._diagnose(batch), len(grouped), 0
            for capture in some:
                grouped.append(readings[start : (start := start + len(capture.waveforms))])
            for index in range(start, len(readings)):
                grouped[first + batch.rows[index].capture_index].append(readings[index])
        return grouped

    def levels(self, machine: str) -> dict[str, PointLevels]:
        """Each point's limits and, at the speed it ran most, its baseline."""
        levels: dict[str, PointLevels] = {}
        for name, channel in self._machines[machine].items():
            learned, own = self._learned[channel], levels.setdefault(name, PointLevels())
            own.limits, own.limits_from = self._watched[channel].guard.shown() or (None, None)
            if learned and learned.position and learned.position[0]:
                own.position = learned.position[0].mean
            if learned and learned.bands:
                rotor, own.rpm, own.overall = learned.rotor[0], learned.bands[0].rpm, learned.bands[0].overall
                own.one_x = vector_of(rotor.mean[REVOLUTIONS] * channel.gain, rotor.one_x)
                own.two_x = vector_of(rotor.mean[2 * REVOLUTIONS] * channel.gain, rotor.two_x)
        return levels

    def _diagnose(self, batch: Batch) -> list[Reading]:
        """One for each row."""
        readings = first_readings(batch, self._watched, self.model)
        found = {name: analyser.examine(batch) for name, analyser in self._analysers.items()}
        self._review(batch, found)
        faults: dict[int, Sequence[Fault]] = {at: () for at, reading in enumerate(readings) if reading.breach}
        for by_row in found.values():
            for index, (own, not_assessed, note) in by_row.items():
                if own:
                    faults[index] = [*faults[index], *own] if index in faults else own
                if not_assessed or note:
                    add_unjudged(readings[index], not_assessed, note)
        for index, own in faults.items():
            self._conclude(readings[index], batch.rows[index], own)
        return readings

    def _conclude(self, reading: Reading, row: Row, faults: Sequence[Fault]) -> None:
        if len(faults) == 1 and faults[0].grade > 1:
            reading.faults = tuple(faults)
        else:
            risen = 1 in [fault.grade for fault in faults] and self._watched[row.channel].guard.has_risen(row)
            reading.faults = ranked(joined(faults), 2 * risen)
        if reading.breach:
            reading.faults = with_breach(reading.faults, reading.breach, passing=row.ramping)
        if reading.faults:
            reading.state = "fault"
            if reading.not_assessed:
                named = [fault.type for fault in reading.faults]
                reading.not_assessed = tuple([kind for kind in reading.not_assessed if kind not in named])


def channels_of(
    machine: Machine, profile: Profile | None, *, learning: bool = False, mains_hz: int | None = None
) -> tuple[Channels, dict[Channel, PointProfile | None]]:
    """A machine's channels, and what the profile holds of each, in its unit."""
    strict, profile_id = profile is not None and not learning, profile.id if profile else None
    learned: dict[Channel, PointProfile | None] = {}
    for point in machine.points:
        if known := profile and profile.points.get(point.name):
            if not known.fits(point):
                raise InputError(
                    f"{point.name}: its profile is for a {known.role} point in {known.unit}, "
                    f"not a {point.acts_as} point in {point.unit}; commission it again"
                )
            known = known.in_unit(point.unit)
            spectra = [baseline.mean for baseline in known.rotor]
            channel = Channel(
                machine, point, known.bands, known.slow_roll, profile_id, mains_hz=mains_hz, spectra=spectra
            )
            learned[channel] = known
        elif not strict:
            learned[Channel(machine, point, mains_hz=mains_hz)] = None
    refusal = "the profile holds no point" if strict else f"machine {machine.name} has no point"
    return Channels({channel.name: channel for channel in learned}, refusal), learned
