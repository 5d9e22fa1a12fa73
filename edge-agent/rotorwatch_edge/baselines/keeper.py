"""One machine's baseline over its life: from a file or learned, voided by an overhaul, approved, restored."""

import logging
from collections.abc import Iterable, Sequence
from datetime import datetime
from functools import partial

from rotorwatch.errors import InputError
from rotorwatch.monitor.commissioning import commission
from rotorwatch.monitor.monitor import Monitor, channels_of
from rotorwatch.monitor.new_speeds import Extended
from rotorwatch.monitor.profile import Profile
from rotorwatch.monitor.usual import usual_of
from rotorwatch.plant.schema import Machine, Plant
from rotorwatch.protocol.messages import KnownBaseline, MachineIntent, Proposal
from rotorwatch.signals.waveform import Capture
from rotorwatch.verdicts.levels import PointLevels
from rotorwatch.verdicts.reading import Reading
from rotorwatch.verdicts.usual import Usual
from rotorwatch_edge.baselines.learner import Learner
from rotorwatch_edge.baselines.proposed import proposed_profile
from rotorwatch_edge.baselines.speeds import SpeedLearner
from rotorwatch_edge.baselines.store import ProfileStore, Speeds
from rotorwatch_edge.config import EdgeConfig
from rotorwatch_edge.host.notices import Notices

log = logging.getLogger(__name__)


def _levels(machine: Machine, profile: Profile) -> dict[str, PointLevels]:
    """Raises InputError if the profile does not fit the machine."""
    return Monitor(Plant(machines=(machine,)), {machine.name: profile}, learning=True).levels(machine.name)


class BaselineKeeper:
    def __init__(self, machine: Machine, config: EdgeConfig, notices: Notices, now: datetime) -> None:
        self._machine, self._config, self._notices = machine, config, notices
        self.store = ProfileStore(config.data_dir, machine)
        self.learner: Learner | None = None
        self._speeds: SpeedLearner | None = None
        self.profile: Profile | None = None
        """What the machine is judged against."""
        self.changed = True
        """Set when the profile or the store changes, for the owner to clear."""
        self._overhaul: datetime | None = None
        self._lost: dict[str, PointLevels] = {}
        try:
            self.store.load()
        except InputError as error:
            self._post("profile", f"its stored profile cannot be used: {error}")
        path = config.profiles.get(machine.name)
        if path and self.store.is_new_in_config(profile := Profile.load(path)):
            try:
                levels = _levels(machine, profile)
            except InputError as error:
                raise InputError(f"{path}: {error}") from error
            self.store.add(profile, "file", now=now, learned_after=self.store.overhaul(now), levels=levels)
        self._settle(now)

    @property
    def earlier(self) -> dict[str, PointLevels]:
        """What points with no baseline are held against: a lost one's levels, or their own first records'."""
        return dict(self.learner.first_levels) if self.learner and not self._lost else self._lost

    def usual(self, point: str) -> list[Usual]:
        """A shaft probe's baseline in each band of speed."""
        _, learned = channels_of(self._machine, self.profile, learning=True)
        return [
            usual
            for channel, own in learned.items()
            if own and channel.name == point and not channel.casing
            for usual in usual_of(channel, own)
        ]

    def note_faults(self, types: Iterable[str], measured_at: datetime) -> None:
        """Saved before they are reported, or a kill could make them pass for a former edge's."""
        if self.store.note_faults(types, measured_at):
            self._save()

    def observe(self, capture: Capture, readings: Sequence[Reading], now: datetime) -> None:
        try:
            if learner := self.learner:
                learner.offer(capture, readings)
                if points := learner.ready:
                    self._commission(learner, points, now)
            if speeds := self._speeds:
                before = self.store.speeds
                if extended := speeds.observe(capture, readings):
                    self._extend(extended, now)
                elif speeds.disproved:
                    self._withdraw_speeds(now)
                elif before is not self.store.speeds:
                    self.changed |= before.proven != self.store.speeds.proven
                    self._save()
        except OSError as error:
            self._post("learning", f"commissioning waits for the disk: {error.strerror}", 60)

    def follow(self, intent: MachineIntent, now: datetime) -> None:
        before = self.store.intent
        known = before.proposal and intent.proposal and before.proposal.at == intent.proposal.at
        if known:  # it may bear this edge's refusal
            intent = intent.model_copy(update={"proposal": before.proposal})
        if intent == before or before.supersedes(intent):
            return
        self._notices.clear(f"choice {self._machine.name}")
        try:
            self.store.follow(intent)
        except InputError as error:
            self._post("choice", f"the chosen profile cannot be used: {error}")
        if intent.proposal and not known:
            self._propose(intent.proposal, now)
        self._settle(now)

    def _propose(self, proposal: Proposal, now: datetime) -> None:
        try:
            profile, shown = proposed_profile(
                self._config.data_dir, self._machine, self.store.in_use(now), proposal
            )
            levels = _levels(self._machine, profile)
            # The comparison must show what is being accepted, which the widened profile's levels understate.
            for name, seen in _levels(self._machine, shown.profile).items():
                levels[name] = seen if seen.has_baseline else levels[name]
        except InputError as error:
            self.store.refuse_proposal(str(error))
        else:
            self.store.add(
                profile,
                "proposal",
                now=now,
                learned_after=None,
                levels=levels,
                warnings=tuple(shown.warnings),
            )

    def inherit(self, known: KnownBaseline, now: datetime) -> None:
        self.store.inherit(known, now, partial(_levels, self._machine))
        if (self.store.in_use(now), self.store.lost) != (self.profile, self._lost):
            self._settle(now)

    def tend(self, now: datetime) -> None:
        """Housekeeping, every few seconds: an overhaul's date may have come, or the disk have room again."""
        if self.store.overhaul(now) != self._overhaul:
            self._settle(now)
        self._save()
        if self.learner and self.learner.blocked:
            points, fault = sorted(self.learner.blocked), next(iter(self.learner.blocked.values()))
            key = f"blocked {self._machine.name}"
            if not self._notices.shows(key):  # the wording must not flicker with the fault
                self._post("blocked", f"{', '.join(points)} will not be learned while showing {fault}", 600)

    def _commission(self, learner: Learner, points: set[str], now: datetime) -> None:
        overhauled = self.store.wants_candidate(now)
        self.store.speeds = Speeds()  # to withdraw one now would lose these points
        try:
            learned = commission(self._machine, learner.captures(points))
            profile = learned.profile.with_points(
                (self.profile.points if self.profile else {}) | learned.profile.points
            )
            self.store.add(
                profile,
                "overhaul" if overhauled else "learned",
                now=now,
                learned_after=learner.first_at,
                levels=_levels(self._machine, profile),
                warnings=tuple(learned.warnings),
                replaces=learner.reviewed and not overhauled,
            )
        except InputError as error:
            self._post("learning", f"commissioning failed and starts again: {error}")
        else:
            log.info(
                "%s: learned profile %s for %s", self._machine.name, profile.id, ", ".join(sorted(points))
            )
            for warning in learned.warnings:
                log.warning("%s: %s", self._machine.name, warning)
            self._save()
        learner.discard()
        self.learner = None
        self._settle(now)

    def _extend(self, extended: Extended, now: datetime) -> None:
        if extended.objections:
            self._post("speeds", f"a new speed is not learned, since {extended.objections[0]}")
            return
        before, profile = self.store.speeds, extended.profile
        proven, rpms = before.proven or self.store.active_id, {f"{rpm:.0f}" for rpm in extended.rpms}
        learned = f"learned {', '.join(sorted(rpms))} rpm by itself"
        levels = _levels(self._machine, profile)
        self.store.add(profile, "learned", now=now, learned_after=None, levels=levels, warnings=(learned,))
        self.store.speeds = Speeds(
            sound=True, provisional=(*before.provisional, *extended.rpms), proven=proven
        )
        log.info("%s: %s, in profile %s", self._machine.name, learned, profile.id)
        self._settle(now)

    def _withdraw_speeds(self, now: datetime) -> None:
        proven, self.store.speeds = self.store.speeds.proven, Speeds()
        try:
            self.store.activate(proven or "")
        except InputError as error:
            self._post("speeds", f"its provisional speeds may hold a fault, and cannot be withdrawn: {error}")
        else:
            self._post("speeds", "its provisional speeds are withdrawn, since a fault shows at an older one")
        self._settle(now)

    def _settle(self, now: datetime) -> None:
        """Work out from the store what to judge against and what to learn."""
        before = self.profile
        self.profile, self._overhaul, self.changed = self.store.in_use(now), self.store.overhaul(now), True
        self._lost = self.store.lost
        self._save()
        overhauled = self.store.wants_candidate(now)
        waiting = bool(self._lost) and self.store.has_candidate(now)
        known = self.profile.points if self.profile and not overhauled else ()
        points = frozenset(p.name for p in self._machine.points if p.name not in known and not waiting)
        reviewed = overhauled or bool(self._lost)
        if self._speeds and self.profile is not before:
            self._speeds.discard()
            self._speeds = None
        if self.profile and not (self._speeds or self._lost or self.store.is_void(now)):
            self._speeds = SpeedLearner(self._machine, self.store, self.profile, self._config.commissioning)
        self._notices.clear(f"lost {self._machine.name}")
        if self._lost:
            step = "a new one waits for approval" if waiting else "a new one is being learned, for approval"
            self._post("lost", f"the baseline of {', '.join(sorted(self._lost)):.200} is lost; {step}", None)
        learner, wanted = self.learner, (points, self._overhaul, reviewed)
        if learner and (learner.points, learner.after, learner.reviewed) == wanted:
            return
        if learner:
            learner.discard()
        self.learner = None
        if points:
            folder = self.store.folder / ("candidate" if reviewed else "learning")
            settings = self._config.commissioning
            self.learner = Learner(
                folder, self._machine, points, settings, after=self._overhaul, reviewed=reviewed
            )

    def _save(self) -> None:
        try:
            self.store.save()
        except (OSError, InputError) as error:
            self._post("saving", f"its profile is not yet saved: {error}", 60)

    def _post(self, topic: str, clause: str, lasts_s: float | None = 86_400) -> None:
        self._notices.post(f"{topic} {self._machine.name}", f"{self._machine.name}: {clause}.", lasts_s)
