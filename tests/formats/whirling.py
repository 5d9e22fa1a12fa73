"""One simulated machine with one fault, to be carried through every format and source."""

import pytest

from rotorwatch.monitor.monitor import Monitor
from rotorwatch.plant.schema import Plant
from rotorwatch.simulation.plant import SimulatedFault, SimulatedMachine

RPM = 6000.0
PLANT = Plant.model_validate({
    "machines": [{
        "name": "K-7",
        "shafts": [{"rpm": RPM, "rotation": "ccw"}],
        "casings": [{"name": "compressor", "type": "compressor", "bearing_type": "tilting_pad"}],
        "points": [
            {"name": "VT-7X"},
            {"name": "VT-7Y"},
            {"name": "ZT-7", "role": "axial", "limits": {"alert": 400, "danger": 600}},
        ],
        "pairs": [{"x": "VT-7X", "y": "VT-7Y"}],
    }]
})  # fmt: skip
MACHINE = PLANT.machines[0]
WHIRL = SimulatedFault(type="oil_whirl", size=0.6, order=0.44)


def whirling(**settings):
    return SimulatedMachine(MACHINE, seed=5, faults=[WHIRL], **settings)


def radial_readings(captures):
    return [reading for reading in Monitor(PLANT).diagnose(captures) if reading.point != "ZT-7"]


def assert_same_diagnosis(readings, expected, *, phase=True):
    """The same verdict and speed, and the 1X and the whirl's line within 1 %."""
    assert len(readings) == len(expected) > 0
    for reading, wanted in zip(readings, expected, strict=True):
        assert [f.type for f in reading.faults] == [f.type for f in wanted.faults] == ["oil_whirl"]
        assert reading.rpm == pytest.approx(wanted.rpm, rel=0.002)
        assert reading.one_x.amplitude == pytest.approx(wanted.one_x.amplitude, rel=0.01)
        line, wanted_line = reading.faults[0].evidence[0], wanted.faults[0].evidence[0]
        assert line.amplitude == pytest.approx(wanted_line.amplitude, rel=0.01)
        assert line.order == pytest.approx(wanted_line.order, abs=0.005)
        if phase:
            assert abs((reading.one_x.phase_deg - wanted.one_x.phase_deg + 180) % 360 - 180) < 2
