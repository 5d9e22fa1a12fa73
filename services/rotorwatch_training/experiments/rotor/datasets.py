"""The paper's data sets A to E, simulated because its plant data is private, and real rigs likewise."""

from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from rotorwatch.errors import InputError
from rotorwatch.signals.spectra import LINES, Amplitudes
from rotorwatch.signals.waveform import Waveform
from rotorwatch.simulation.rotor_cases import Mechanism, Unreachable, Wanted, record
from rotorwatch.simulation.rotor_machines import RotorMachine
from rotorwatch_training.experiments.rotor.recordings import RIGS, read_rig
from rotorwatch_training.experiments.rotor.virtual import CLASSES, ONE_X_LINE, SIZES, spectra_of

PAPER_ONE_X = 11.82
"""The 1X of the paper's first machine. It names no scaling, so each machine is given this one's."""
_SIZED_WITHIN = 0.15


class Unit(NamedTuple):
    name: str
    rpm: float
    fault: Mechanism
    order: float | None = None


TABLE_2 = (
    Unit("A", 10600, "oil_whirl", 0.375),
    Unit("B", 5900, "misalignment"),
    Unit("C", 7700, "imbalance"),
    Unit("D", 8300, "surge", 0.125),
    Unit("E", 3000, "rub"),
)


@dataclass
class Dataset:
    """Spectra, (records, 512), scaled so that the healthy 1X is `PAPER_ONE_X`."""

    name: str
    real: bool
    scale: float
    """What the spectra were multiplied by."""
    healthy: Amplitudes
    """All that training sees."""
    tests: dict[str, Amplitudes]
    """By class: the faults that this machine had, and other healthy records."""
    harder: dict[str, Amplitudes] = field(default_factory=dict)
    """All five faults, with whirl and surge anywhere in their bands."""


def _scaled(name: str, real: bool, healthy: Amplitudes, *by_class: dict[str, Amplitudes]) -> Dataset:
    scale = PAPER_ONE_X / float(healthy[:, ONE_X_LINE].mean())
    tests, *harder = ({label: spectra * scale for label, spectra in part.items()} for part in by_class)
    return Dataset(name, real, scale, healthy * scale, tests, *harder)


def _machine(unit: Unit, seed: int) -> RotorMachine:
    mode_order = unit.order if unit.fault == "oil_whirl" else None
    return RotorMachine(seed * len(TABLE_2) + TABLE_2.index(unit), rpm=unit.rpm, mode_order=mode_order)


def _on_x(machine: RotorMachine, wanted: list[Wanted], seed: int) -> Waveform:
    """The X probe's record. `record` sizes a fault on the probe that sees more of it, which may be Y."""
    case = record(machine, wanted, seed=seed)
    for fault in wanted:
        if (share := case.faults[0].sizes[0] / fault.size) < 1 - _SIZED_WITHIN:
            case = record(machine, [replace(fault, size=fault.size / max(share, 0.3))], seed=seed)
        if abs(case.faults[0].sizes[0] / fault.size - 1) > _SIZED_WITHIN:
            raise Unreachable
    return case.capture.waveforms[0]


def _spectra(machine: RotorMachine, asked: list[list[Wanted]], first_seed: int) -> Amplitudes:
    """Records that the machine cannot produce are left out."""
    spectra = [np.empty((0, LINES), np.float32)]
    for seed, wanted in enumerate(asked, first_seed):
        with suppress(Unreachable):
            spectra.append(spectra_of(_on_x(machine, wanted, seed)))
    return np.concatenate(spectra)


def simulated(unit: Unit, records: int, seed: int) -> Dataset:
    machine, rng = _machine(unit, seed), np.random.default_rng((seed, int(unit.rpm)))

    def faulty(mechanism: Mechanism, order: float | None, count: int, first_seed: int) -> Amplitudes:
        return _spectra(
            machine, [[Wanted(mechanism, size, order)] for size in rng.uniform(*SIZES, count)], first_seed
        )

    tests = {
        str(unit.fault): faulty(unit.fault, unit.order, records, 20_000),
        "healthy": _spectra(machine, [[]] * records, 10_000),
    }
    harder = {
        str(other.fault): faulty(other.fault, None, max(records // 5, 2), 30_000 + 1000 * i)
        for i, other in enumerate(TABLE_2)
    }
    return _scaled(
        unit.name, False, _spectra(machine, [[]] * records, 0), tests, harder | {"healthy": tests["healthy"]}
    )


def growing_whirl(machine_a: Dataset, records: int, seed: int) -> Amplitudes:
    """Machine A from healthy to severe, in time order, with the whirl's size scattered by a quarter."""
    unit, rng = TABLE_2[0], np.random.default_rng(seed)
    sizes = np.linspace(-0.15, 0.85, records) * rng.lognormal(0, 0.25, records)
    asked = [[Wanted(unit.fault, size, unit.order)] if size > 0.03 else [] for size in sizes]
    return _spectra(_machine(unit, seed), asked, 40_000) * machine_a.scale


def _stacked(waveforms: list[Waveform]) -> Amplitudes:
    return np.concatenate([spectra_of(waveform) for waveform in waveforms])


def recorded(data: Path) -> list[Dataset]:
    """The rigs under `data`. Training gets the first half of the healthy records, so no record is in both."""
    datasets = []
    for folder, (name, unit) in RIGS.items():
        if (data / folder).is_dir():
            labelled = read_rig(data / folder, unit)
            half = len(labelled["healthy"]) // 2
            learned, labelled["healthy"] = labelled["healthy"][:half], labelled["healthy"][half:]
            tests = {label: _stacked(labelled[label]) for label in CLASSES if label in labelled}
            datasets.append(_scaled(name, True, _stacked(learned), tests))
    if not datasets:
        raise InputError(f"{data}: holds no folder named {' or '.join(RIGS)}")
    return datasets
