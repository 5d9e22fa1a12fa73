"""Learning a speed that the baseline does not hold, with nobody looking, and without learning a fault."""

from collections.abc import Sequence
from contextlib import suppress
from math import inf

from rotorwatch.errors import InputError
from rotorwatch.monitor.new_speeds import LEAST_RECORDS, Extended, extend
from rotorwatch.monitor.profile import Profile
from rotorwatch.plant.schema import Machine
from rotorwatch.signals.waveform import Capture
from rotorwatch.verdicts.reading import Reading
from rotorwatch_edge.baselines.learner import Learner
from rotorwatch_edge.baselines.store import ProfileStore, Speeds
from rotorwatch_edge.config import CommissioningSettings

RECORDS = 24
"""Fewer than for a first baseline, since the speed may not last."""
RECOVERY_S = 900.0
"""Of running without a fault at a known speed, before another is learned."""
PROOF_S = 3600.0
"""Of running without a fault at an older speed, for a new one to stay."""
RETRY_S = 86_400.0
"""After an objection. The speed is judged by absolute rules meanwhile."""


class SpeedLearner:
    """A speed is learned only if the machine was sound when it left the known ones, and is at fault nowhere.

    It is provisional until the machine has been sound at an older speed again. A fault that shows there
    first may have come with the new speed, which is then unlearned.
    """

    def __init__(
        self, machine: Machine, store: ProfileStore, profile: Profile, settings: CommissioningSettings
    ) -> None:
        self._machine, self._store, self._profile = machine, store, profile
        self._settings = settings.model_copy(update={"records": min(settings.records, RECORDS)})
        self._learner = self._new_learner()
        self._faulted_s = self._objected_s = -inf
        self._proving_since_s: float | None = None
        self.disproved = False

    def observe(self, capture: Capture, readings: Sequence[Reading]) -> Extended | None:
        """Gives a profile once there are records enough for one. Raises OSError."""
        speeds = self._store.speeds
        if (
            speeds.sound
            and not speeds.proven
            and all(r.basis == "baseline" and r.state == "healthy" for r in readings)
        ):
            return None
        assert capture.measured_at
        time_s = capture.measured_at.timestamp()
        faulty = [r for r in readings if not all(fault.foreign for fault in r.faults) or r.breach]
        known = [r for r in readings if r.usual and r.operating == "healthy"]
        if known:
            self._see_known(known, faulty=any(r.operating == "healthy" for r in faulty), time_s=time_s)
        if faulty and self._learner.first_at:  # they may hold its beginnings
            self._start_afresh()
        new = [
            r
            for r in readings
            if r.state == "stopped" or (r.basis, r.operating) == ("outside_baseline", "healthy")
        ]
        if faulty or not (new and self._store.speeds.sound) or abs(time_s - self._objected_s) < RETRY_S:
            return None
        self._learner.offer(capture, new)
        return self._extended(points, time_s) if (points := self._learner.ready) else None

    def discard(self) -> None:
        self._learner.discard()

    def _see_known(self, known: Sequence[Reading], *, faulty: bool, time_s: float) -> None:
        speeds = self._store.speeds
        if faulty:
            self._faulted_s = time_s
        if (sound := abs(time_s - self._faulted_s) >= RECOVERY_S) != speeds.sound:
            self._store.speeds = speeds.model_copy(update={"sound": sound})
        if not speeds.proven or any(r.usual and r.usual.rpm in speeds.provisional for r in known):
            self._proving_since_s = None
            return
        self._proving_since_s = self._proving_since_s or time_s
        self.disproved = faulty
        if not faulty and abs(time_s - self._proving_since_s) >= PROOF_S:
            self._store.speeds = Speeds(sound=sound)

    def _extended(self, points: set[str], time_s: float) -> Extended | None:
        """From all the records or, if a fault may have come on the way, from the first of them."""
        captures, outcome = list(self._learner.captures(points)), None
        self._start_afresh()
        for share in (1, 2, 4):
            with suppress(InputError):
                some = captures[: max(len(captures) // share, LEAST_RECORDS)]
                tried = extend(self._machine, self._profile, some, self._store.speeds.provisional)
                if tried.rpms and not tried.objections:
                    return tried
                outcome = outcome or tried
        if outcome and outcome.objections:
            self._objected_s = time_s
            return outcome
        return None

    def _start_afresh(self) -> None:
        self._learner.discard()
        self._learner = self._new_learner()

    def _new_learner(self) -> Learner:
        points = [name for name, point in self._profile.points.items() if point.bands]
        declared = {point.name for point in self._machine.points}.intersection(points)
        folder = self._store.folder / "speeds"
        return Learner(folder, self._machine, declared, self._settings, after=None, reviewed=False)
