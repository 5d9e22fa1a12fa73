"""One point's steady running over minutes to months: its course over load, a spiral, and a crack."""

from math import inf

from rotorwatch.monitor.conclusion import joined
from rotorwatch.monitor.history import tuning
from rotorwatch.monitor.history.lasting import inherited_fault
from rotorwatch.monitor.history.load import LoadWatch
from rotorwatch.monitor.history.memory import Memories, Memory, Step, key_of
from rotorwatch.monitor.history.vectors import VectorWatch, has_symptoms_of_a_crack, in_place_of_symptoms
from rotorwatch.monitor.history.votes import agree
from rotorwatch.plant.schema import Machine, Point
from rotorwatch.verdicts.catalogue import FaultType
from rotorwatch.verdicts.reading import Fault, Reading
from rotorwatch.verdicts.usual import ONE_X, Usual

Faults = tuple[Fault, ...]


class LongView:
    """While `0 < time_s - sampled_s < rests_s`, it need see only faults that `may_follow_load`."""

    def __init__(self, machine: Machine, point: Point, memories: Memories) -> None:
        self.sampled_s, self.rests_s = -inf, 0.0
        self._memories, self._sensitivity = memories, point.sensitivity
        self._vectors = VectorWatch(point, machine.load_variables) if point.acts_as == "radial" else None
        self._watches: dict[str, LoadWatch] = {}
        self._usual: Usual | None = None
        self._watch: LoadWatch | None = None
        self._upheld: Faults = ()
        """What load did not explain a moment ago."""
        self._off_course: Faults = ()
        self._sampled: Reading | None = None
        self._started = False

    def unsteady(self, reading: Reading) -> None:
        """A machine that has stopped, or fallen to half its speed, must warm up again."""
        slowed = self._sampled and 2 * (reading.rpm or inf) < (self._sampled.rpm or 0.0)
        self._started |= reading.operating == "stopped" or bool(slowed)

    def refined(self, faults: Faults, reading: Reading, time_s: float) -> tuple[Faults, list[FaultType]]:
        """Of a steady record: its faults, and the types that could not be judged."""
        if reading.usual is not self._usual or self._started:
            self._turn_to(reading.usual, time_s)
        watch, before = self._watch, self._sampled
        vectors = self._vectors if reading.one_x and reading.one_x.phase_deg is not None else None
        # Records that share one time, or have none, are in order and no more.
        timed = reading.measured_at is not None and time_s != self.sampled_s
        due, moved = not timed or abs(time_s - self.sampled_s) >= tuning.SAMPLE_EVERY_S, False
        if due:
            self._sampled, self.sampled_s = reading, time_s
            moved = bool(vectors and vectors.sample(reading, time_s, timed=timed))
        unjudged: list[FaultType] = []
        if watch and timed:
            if abs(time_s - watch.sampled_s) >= tuning.COURSE_EVERY_S:
                watch.sample(reading, faults, time_s)
            if faults and not reading.breach and (due or not agree(faults, self._upheld)):
                kept, unjudged = watch.unexplained(faults, reading)
                faults, self._upheld = tuple(kept), faults if agree(faults, kept) else ()
            if (moved or self._off_course) and not _shaken(faults) and not _on_one_x(faults):
                self._off_course = watch.off_course(reading)
                faults = (*self._off_course, *faults)
        if vectors and (faults or vectors.onset is not None):
            faults = vectors.dated(faults, before, reading, time_s)
            if watch and isinstance(vectors.onset, Step):
                watch.memory.step = vectors.onset
        lasting = watch and (watch.lasting or watch.memory.inherited)
        if watch and lasting:
            faults = _with_lasting(faults, watch)
        if vectors and watch and due:
            vectors.follow(
                watch.memory.march, watch.usual.scales[ONE_X], reading, faults, time_s, timed=timed
            )
        if vectors and watch and watch.memory.march.crack and has_symptoms_of_a_crack(faults):
            crack = watch.memory.march.fault(reading, watch.usual.scales[ONE_X], timed=timed)
            faults = in_place_of_symptoms(crack, faults)
        elif vectors and vectors.spiral:
            faults = in_place_of_symptoms(vectors.spiral, faults)
        speaks = lasting or self._off_course or (vectors and vectors.spiral)
        self.rests_s = 0.0 if speaks or reading.measured_at is None else tuning.SAMPLE_EVERY_S
        return faults, unjudged

    def _turn_to(self, usual: Usual | None, time_s: float) -> None:
        self._usual, self._watch, self._off_course = usual, None, ()
        if usual and (usual.load or not usual.casing):
            key = key_of(usual)
            if key not in self._watches or self._watches[key].usual != usual:
                self._watches[key] = LoadWatch(
                    usual, self._memories.setdefault(key, Memory()), self._sensitivity
                )
            self._watch = self._watches[key]
            if self._vectors and (step := self._watch.memory.step) and step.covers(time_s):
                self._vectors.onset, step.ended_s = step, None
        if self._started:
            for watch in self._watches.values():
                watch.started()
            self._started = False


def _on_one_x(faults: Faults) -> bool:
    return any(abs(line.order - 1) < 0.1 for fault in faults for line in fault.evidence)


def _shaken(faults: Faults) -> bool:
    return not all(fault.foreign or fault.type == "shaft_position" for fault in faults)


def _with_lasting(faults: Faults, watch: LoadWatch) -> Faults:
    """A line's change is left to any other fault of the rotor's, since most of them move lines."""
    shaken = _shaken(faults)
    lasting = [*(inherited_fault(kind, watch.usual) for kind in watch.memory.inherited or ()), *watch.lasting]
    realigned = "misalignment" in [fault.type for fault in (*faults, *lasting)]
    hidden = {"shaft_crack": False, "shaft_position": realigned}
    beside = [fault for fault in lasting if not hidden.get(fault.type, shaken)]
    return tuple(joined([*faults, *beside]))
