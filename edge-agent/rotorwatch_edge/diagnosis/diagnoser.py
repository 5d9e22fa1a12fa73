"""The library's Monitor and History, kept in step with each machine's baseline, and the manifest of both."""

import hashlib
import logging
from collections.abc import Callable, Iterator, Sequence
from datetime import datetime
from uuid import uuid4

from rotorwatch.errors import InputError
from rotorwatch.monitor.history.history import History
from rotorwatch.monitor.monitor import Monitor
from rotorwatch.monitor.profile import Profile
from rotorwatch.plant.changes import Change, changes
from rotorwatch.plant.schema import Plant
from rotorwatch.protocol.messages import MAX_MESSAGE_BYTES, MAX_PACKET_BYTES, MachineIntent, Manifest, pack
from rotorwatch.signals.waveform import Capture
from rotorwatch.verdicts.reading import Reading
from rotorwatch_edge.baselines.courses import KeptCourses
from rotorwatch_edge.baselines.keeper import BaselineKeeper
from rotorwatch_edge.baselines.renamed import adopt_renamed
from rotorwatch_edge.config import EdgeConfig, ModelFiles
from rotorwatch_edge.host.notices import Notices

log = logging.getLogger(__name__)


class Diagnoser:
    monitor: Monitor
    """Made by `renew`, which is due whenever `outdated` is true, as it is at first."""

    def __init__(self, config: EdgeConfig, notices: Notices, now: datetime) -> None:
        self._config, self._notices, self._models = config, notices, config.models
        adopt_renamed(config.data_dir, config.plant)
        self.baselines = {m.name: BaselineKeeper(m, config, notices, now) for m in config.plant.machines}
        self._earlier = {name: baseline.earlier for name, baseline in self.baselines.items()}
        self._histories: dict[tuple[str, bool], History] = {}
        """By machine, and whether it is of late captures."""
        self.courses = KeptCourses(lambda: self.baselines, notices)
        self.failed_captures = 0
        self._post_detectors()
        for path in (config.models.rotor, config.models.bearing):
            if path and not path.is_file():
                raise InputError(f"{path}: no such model file")

    def diagnose(
        self, captures: Sequence[Capture], late: Sequence[bool], now: datetime, renew: Callable[[], object]
    ) -> Iterator[tuple[list[Reading], list[Reading]]]:
        """Each capture's smoothed readings, and the verdicts that stand after them.

        A baseline learned on the way serves from the next capture on, so verdicts do not depend on how
        captures fall into batches. `renew` is called then, and must call `self.renew`.
        """
        raw = self._readings(captures)
        for index, capture in enumerate(captures):
            baseline = self.baselines[capture.machine]
            if baseline.changed or self._earlier[capture.machine] != baseline.earlier:
                self._earlier[capture.machine] = baseline.earlier
                renew()
                raw[index:] = self._readings(captures[index:])
            history = self._history(capture.machine, late[index])
            readings = history.update(raw[index])
            assert capture.measured_at
            if faults := [fault.type for reading in readings for fault in reading.faults]:
                baseline.note_faults(faults, capture.measured_at)
            baseline.observe(capture, readings, now)
            self.courses.see(capture.machine, time_s := capture.measured_at.timestamp(), faulty=bool(faults))
            yield readings, history.hold(readings, time_s)

    def follow(self, config: EdgeConfig, now: datetime) -> Manifest:
        """Take another plant, or raise InputError and go on with this one. OSError: try again later."""
        before, baselines = self._config, self.baselines
        then = {machine.name: machine for machine in before.plant.machines}
        kept = {
            m.name: baselines[m.name]
            for m in config.plant.machines
            if (m, config.profiles.get(m.name)) == (then.get(m.name), before.profiles.get(m.name))
        }
        for name in baselines.keys() - kept:
            baselines[name].store.save()  # its successor reads it from the disk
        adopt_renamed(config.data_dir, config.plant)
        try:
            self._config = config
            self.baselines = {
                m.name: kept.get(m.name) or BaselineKeeper(m, config, self._notices, now)
                for m in config.plant.machines
            }
            manifest = self.renew(now)
        except InputError:
            adopt_renamed(config.data_dir, before.plant)
            self._config, self.baselines = before, baselines
            self.monitor = self._new_monitor()
            raise
        self._earlier = {name: baseline.earlier for name, baseline in self.baselines.items()}
        for name in baselines.keys() - self.baselines:
            self._notices.clear(f"lost {name}")
        # What a point has shown so far still holds under another setpoint.
        remade = {c.machine for c in changes(before.plant, config.plant) if not _is_setpoint(c)}
        self._histories = {key: each for key, each in self._histories.items() if key[0] not in remade}
        self._post_detectors()
        return manifest

    def profile_of(self, machine: str) -> Profile | None:
        return baseline.profile if (baseline := self.baselines.get(machine)) else None

    @property
    def outdated(self) -> bool:
        return any(baseline.changed for baseline in self.baselines.values())

    def renew(self, now: datetime) -> Manifest:
        """Start judging against the present baselines, and describe them."""
        self.monitor = self._new_monitor()
        for baseline in self.baselines.values():
            baseline.changed = False
        stores = {name: baseline.store for name, baseline in self.baselines.items()}
        manifest = Manifest(
            id=uuid4(),
            version="",
            issued_at=now,
            plant=self._config.plant,
            levels={name: self.monitor.levels(name) for name in stores},
            summary_interval_s=self._config.reporting.summary_interval_s,
            stale_after_s=self._config.slow_machines(),
            profiles={name: store.summaries(now) for name, store in stores.items()},
            applied={name: store.intent for name, store in stores.items() if store.intent != MachineIntent()},
        )
        if not _fits(manifest):  # hundreds of machines, each with a long history
            manifest.profiles = {
                name: tuple(p.model_copy(update={"levels": {}}) if p.status == "past" else p for p in listed)
                for name, listed in manifest.profiles.items()
            }
            if not _fits(manifest):
                raise InputError("the plant is too large for one manifest: divide it between edges")
        content = manifest.model_dump_json(exclude={"id", "issued_at"}).encode()
        return manifest.model_copy(update={"version": hashlib.sha256(content).hexdigest()[:16]})

    def _history(self, machine: str, late: bool) -> History:
        if (machine, late) not in self._histories:
            plant, settings = self._config.plant, self._config.reporting
            alone = plant.model_copy(update={"machines": (plant.machine(machine),)})
            memories = None if late else self.courses.of(machine)
            self._histories[machine, late] = History(
                alone, settings.smoothing_window, settings.recovery_hold_s, memories
            )
        return self._histories[machine, late]

    def _post_detectors(self) -> None:
        self._notices.clear("detector")
        if problem := assumed_detectors(self._config.plant):
            self._notices.post("detector", problem, None)

    def _new_monitor(self) -> Monitor:
        profiles = {name: baseline.profile for name, baseline in self.baselines.items() if baseline.profile}
        rotor, bearing = self._models.rotor, self._models.bearing
        try:
            return Monitor(
                self._config.plant, profiles, learning=True, rotor_model=rotor, bearing_model=bearing
            )
        except InputError as error:
            if not (rotor or bearing):
                raise
            self._notices.post("model", f"{error}. The shipped models are used instead.", None)
            self._models = ModelFiles()
            return self._new_monitor()

    def _readings(self, captures: Sequence[Capture]) -> list[list[Reading]]:
        """A capture that the library cannot take costs only itself."""
        try:
            return self.monitor.by_capture(captures, self._earlier)
        except Exception as error:
            if len(captures) > 1:
                half = len(captures) // 2
                return self._readings(captures[:half]) + self._readings(captures[half:])
            self.failed_captures += 1
            if not self._notices.shows("capture"):
                log.exception("diagnosis failed")
                text = f"A capture of {captures[0].machine} could not be diagnosed: {error}"
                self._notices.post("capture", text[:300], 600)
            return [[]]


def _is_setpoint(change: Change) -> bool:
    return (change.key or "").startswith(("limits", "description", "trip_multiply"))


def _fits(manifest: Manifest) -> bool:
    return len(pack(manifest)) < 0.99 * MAX_PACKET_BYTES and (
        len(manifest.model_dump_json(exclude_none=True).encode()) < 0.99 * MAX_MESSAGE_BYTES
    )


def assumed_detectors(plant: Plant) -> str | None:
    """A sentence, if any velocity or acceleration setpoints leave out their detector."""
    names = [
        f"{machine.name} {point.name}"
        for machine in plant.machines
        for point in machine.points
        if point.assumes_peak
    ]
    listed = ", ".join(names[:5]) + (f" and {len(names) - 5} more" if names[5:] else "")
    return (
        f"The setpoints of {listed} are taken as pk. Set their limits.detector to pk or rms."
        if names
        else None
    )
