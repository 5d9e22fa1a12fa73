"""One point's steady running over minutes to months: its course over load, a spiral, and a crack."""

from math import inf

from rotorwatch.monitor.conclusion import joined
from rotorwatch.monitor.history import tuning
from rotorwatch.monitor.history.lasting import inherited_fault
from rotorwatch.monitor.history.load import LoadWatch, may_follow_load
from rotorwatch.monitor.history.memory import Memories, Memory, key_of
from rotorwatch.monitor.history.vectors import VectorWatch, has_symptoms_of_a_crack, in_place_of_symptoms
from rotorwatch.monitor.history.votes import agree
from rotorwatch.plant.schema import Machine, Point
from rotorwatch.verdicts.catalogue import FaultType
from rotorwatch.verdicts.reading import Fault, Reading
from rotorwatch.verdicts.usual import ONE_X, Usual

Faults = tuple[Fault, ...]


class LongView:
    """While `0 < time_s - sampled_s < rests_s`, it need see only the faults that it `concerns`."""

    def __init__(self, machine: Machine, point: Point, memories: Memories) -> None:
        self.sampled_s, self.rests_s = -inf, 0.0
        self._memories, self._sensitivity = memories, point.sensitivity
        self._vectors = VectorWatch(point, machine.load_variables) if point.acts_as == "radial" else None
        self._watches: dict[str, LoadWatch] = {}
        self._usual: Usual | None = None
        self._watch: LoadWatch | None = None
        self._upheld: Faults = ()
        """What load did not explain a moment ago."""
        self._started = False

    def stopped(self) -> None:
        self._started = True

    @staticmethod
    def concerns(faults: Faults) -> bool:
        for fault in faults:  # noqa: SIM110, since a generator costs more than all else on a faulty reading
            if may_follow_load(fault):
                return True
        return False

    def refined(
        self, faults: Faults, reading: Reading, previous: Reading | None, time_s: float
    ) -> tuple[Faults, list[FaultType]]:
        """Of a steady record: its faults, and the types that could not be judged."""
        if reading.usual is not self._usual or self._started:
            self._turn_to(reading.usual)
        watch = self._watch
        vectors = self._vectors if reading.one_x and reading.one_x.phase_deg is not None else None
        # Records that share one time, or have none, are in order and no more.
        timed = reading.measured_at is not None and time_s != self.sampled_s
        due = not timed or abs(time_s - self.sampled_s) >= tuning.SAMPLE_EVERY_S
        unjudged: list[FaultType] = []
        if watch and timed:
            if abs(time_s - watch.sampled_s) >= tuning.COURSE_EVERY_S:
                watch.sample(reading, faults, time_s)
            if faults and not reading.breach and (due or not agree(faults, self._upheld)):
                kept, unjudged = watch.unexplained(faults, reading)
                faults, self._upheld = tuple(kept), faults if agree(faults, kept) else ()
        if watch and (watch.lasting or watch.memory.inherited):
            faults = _with_lasting(faults, watch)
        if due:
            self.sampled_s = time_s
            if vectors:
                vectors.sample(reading, time_s, timed=timed)
            if vectors and watch:
                vectors.follow(
                    watch.memory.march, watch.usual.scales[ONE_X], reading, faults, time_s, timed=timed
                )
        if vectors and (faults or vectors.spiral):
            faults = self._renamed(faults, vectors, reading, previous, time_s, timed=timed)
        speaks = (vectors and vectors.spiral) or (watch and (watch.lasting or watch.memory.inherited))
        self.rests_s = 0.0 if speaks or reading.measured_at is None else tuning.SAMPLE_EVERY_S
        return faults, unjudged

    def _renamed(
        self,
        faults: Faults,
        vectors: VectorWatch,
        reading: Reading,
        previous: Reading | None,
        time_s: float,
        *,
        timed: bool,
    ) -> Faults:
        if "imbalance" in [fault.type for fault in faults]:
            faults = vectors.dated(faults, previous, reading, time_s)
        if (watch := self._watch) and watch.memory.march.crack and has_symptoms_of_a_crack(faults):
            crack = watch.memory.march.fault(reading, watch.usual.scales[ONE_X], timed=timed)
            return in_place_of_symptoms(crack, faults)
        return in_place_of_symptoms(vectors.spiral, faults) if vectors.spiral else faults

    def _turn_to(self, usual: Usual | None) -> None:
        self._usual, self._watch = usual, None
        if usual and (usual.load or not usual.casing):
            key = key_of(usual)
            if key not in self._watches or self._watches[key].usual != usual:
                self._watches[key] = LoadWatch(
                    usual, self._memories.setdefault(key, Memory()), self._sensitivity
                )
            self._watch = self._watches[key]
        if self._started:
            for watch in self._watches.values():
                watch.started()
            self._started = False


def _with_lasting(faults: Faults, watch: LoadWatch) -> Faults:
    """A change of a line is left to any other fault that is the rotor's own, since most of them move
    lines."""
    shaken = not all(fault.foreign or fault.type == "shaft_position" for fault in faults)
    lasting = [*(inherited_fault(kind, watch.usual) for kind in watch.memory.inherited or ()), *watch.lasting]
    realigned = "misalignment" in [fault.type for fault in (*faults, *lasting)]
    hidden = {"shaft_crack": False, "shaft_position": realigned}
    beside = [fault for fault in lasting if not hidden.get(fault.type, shaken)]
    return tuple(joined([*faults, *beside]))
