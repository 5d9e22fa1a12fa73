"""The examination paper: records from the integrated rotor model, made once for each machine and kept."""

import hashlib
import pickle
from dataclasses import dataclass
from functools import cache
from itertools import combinations
from pathlib import Path

import numpy as np

from rotorwatch.plant.schema import Machine
from rotorwatch.signals.waveform import Capture
from rotorwatch.simulation import rotor_dynamics
from rotorwatch.simulation.rotor_cases import LABELS, Measured, Unreachable, Wanted, record
from rotorwatch.simulation.rotor_machines import RotorMachine

PAPER_FAULTS = ("oil_whirl", "misalignment", "imbalance", "surge", "rub")
PAPER_SIZES = (0.5, 1.2)
SWEPT_SIZES = (0.02, 0.04, 0.07, 0.1, 0.15, 0.2, 0.3, 0.5)
COMMISSIONING_RECORDS = 36
_FIRST_TEST_SEED = 1000


@dataclass
class Question:
    group: str
    wanted: tuple[Wanted, ...]
    seed: int
    capture: Capture | None = None
    """None where the machine does not produce the fault at that size."""
    faults: tuple[Measured, ...] = ()
    unseen: str | None = None
    """The kind of a change that was added to a healthy record."""

    @property
    def name(self):
        return self.unseen or " + ".join(fault.mechanism for fault in self.wanted) or "healthy"

    @property
    def truth(self):
        return {LABELS[fault.mechanism] for fault in self.wanted} or {"unknown" if self.unseen else "healthy"}


@dataclass
class Paper:
    machine: Machine
    healthy: list[Capture]
    questions: list[Question]


def _asked(rng, flexible):
    def sized(mechanism, sizes=PAPER_SIZES):
        return Wanted(mechanism, rng.uniform(*sizes))

    if flexible:
        return [("other", (sized("oil_whip"),)) for _ in range(2)]
    singles = 6 * PAPER_FAULTS[:4] + 3 * ("rub", "half_speed_rub")
    return [
        *[("paper sizes", ())] * 20,
        *[("paper sizes", (sized(mechanism),)) for mechanism in singles],
        *[("a tenth of 1X", (Wanted(mechanism, 0.1),)) for mechanism in 4 * ("oil_whirl", "surge")],
        *[("two faults", (sized(a), sized(b))) for a, b in combinations(PAPER_FAULTS, 2)],
        *[
            ("trained unknown", (sized(m, (0.3, 1.0)),))
            for m in 2 * ("foreign_line", "vane_passing", "flow_noise")
        ],
        *[("other", (sized("turned_unbalance"),)) for _ in range(2)],
        *[("other", (sized("looseness", (0.2, 0.5)),)) for _ in range(2)],
        *[("sweep", (Wanted(mechanism, size),)) for mechanism in PAPER_FAULTS for size in SWEPT_SIZES],
    ]


def _set_paper(seed, flexible):
    machine, questions = RotorMachine(seed, flexible=flexible), []
    for number, (group, wanted) in enumerate(_asked(np.random.default_rng(seed), flexible), _FIRST_TEST_SEED):
        try:
            case = record(machine, wanted, seed=number)
            questions.append(Question(group, wanted, number, case.capture, case.faults))
        except Unreachable:
            questions.append(Question(group, wanted, number))
    healthy = [record(machine, seed=number).capture for number in range(COMMISSIONING_RECORDS)]
    return machine.machine.model_dump(exclude_defaults=True), healthy, questions


@cache
def _edition():
    """Changes whenever the code that makes the signals does."""
    files = [
        *sorted(Path(rotor_dynamics.__file__).parent.glob("rotor_*.py")),
        Path(__file__),
    ]
    return hashlib.sha256(b"".join(file.read_bytes() for file in files)).hexdigest()[:12]


def paper(folder, seed, flexible=False):
    path = folder / "signals" / _edition() / f"{seed}-{'flexible' if flexible else 'stiff'}.pickle"
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        partial = path.with_suffix(".partial")
        partial.write_bytes(pickle.dumps(_set_paper(seed, flexible)))
        partial.replace(path)
    machine, healthy, questions = pickle.loads(path.read_bytes())
    return Paper(Machine.model_validate(machine), healthy, questions)
