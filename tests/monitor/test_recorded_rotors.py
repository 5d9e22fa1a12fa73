"""Measured rotor faults through `Monitor`. The shipped model has seen none of them."""

import pytest

from rotorwatch import Monitor, Plant, commission
from rotorwatch.signals.waveform import Capture
from rotorwatch_training.experiments.rotor.recordings import POINT, RIGS, read_rig


@pytest.mark.parametrize(
    ("label", "first", "alone"),
    [
        ("rub", 29, 25),
        ("misalignment", 30, 27),
        ("imbalance", 30, 27),
    ],
)
def test_a_real_fault_is_named_first_and_mostly_alone(recordings, label, first, alone):
    """Of 30 records."""
    name, unit = RIGS["wuhan_rotor"]
    labelled = {
        key: [Capture(name, [w]) for w in own]
        for key, own in read_rig(recordings / "wuhan_rotor", unit).items()
    }
    plant = Plant(machines=[{"name": name, "points": [{"name": POINT, "unit": unit}]}])
    monitor = Monitor(plant, {name: commission(plant.machine(name), labelled["healthy"][:15]).profile})
    said = [[fault.type for fault in reading.faults] for reading in monitor.diagnose(labelled[label])]
    assert sum(names[:1] == [label] for names in said) >= first
    assert said.count([label]) >= alone
    assert {reading.state for reading in monitor.diagnose(labelled["healthy"][15:])} == {"healthy"}
