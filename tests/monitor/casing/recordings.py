"""The measured recordings of casing sensors, each with its machine and the healthy records that it learns."""

import csv
from typing import NamedTuple

import numpy as np

from rotorwatch import Monitor, Plant, commission
from rotorwatch.plant.schema import Machine
from rotorwatch.signals.waveform import Capture, Waveform
from tests.monitor.bearing import cases

UESTC_BEARING = (3.083, 4.917, 2.067, 0.3854)
FEMTO_BEARING = (5.611, 7.389, 3.589, 0.4316)
FEMTO_LEARNED = 0.15
"""Of each life."""


class Trial(NamedTuple):
    name: str
    machine: Machine
    learned: list
    tested: list
    """Pairs of a label and a waveform."""

    def monitor(self):
        profile = commission(self.machine, cases.captures(self.learned)).profile
        return Monitor(Plant(machines=(self.machine,)), {"M": profile})

    def readings(self):
        return self.monitor().diagnose([Capture("M", [waveform]) for _, waveform in self.tested])


def machine(casing=None, shafts=({},), **point):
    return Machine(
        name="M",
        shafts=shafts,
        casings=[{"name": "casing", **casing}] if casing else [],
        points=[{"name": "A", "unit": "g", **point}],
    )


def _files(folder):
    with (folder / "records.csv").open() as file:
        for row in csv.DictReader(file):
            rpm, rate_hz, unit = float(row["rpm"]), float(row["sample_rate_hz"]), row.get("unit", "g")
            samples = np.atleast_2d(np.load(folder / row["file"]))
            yield (
                row["file"],
                row["label"],
                [Waveform("A", x, unit, rpm, sample_rate_hz=rate_hz) for x in samples],
            )


def _halved(name, described, files):
    """The first half of the healthy records is learned."""
    learned, tested = [], []
    for _, label, waveforms in files:
        half = (len(waveforms) + 1) // 2 * (label == "healthy")
        learned += waveforms[:half]
        tested += [(label, waveform) for waveform in waveforms[half:]]
    return Trial(name, described, learned, tested)


def stator(data):
    yield _halved("stator", machine({"type": "motor", "poles": 4}), _files(data / "stator_short"))


def field_gear(data):
    """The wheel's teeth are not published. Any count gives the same mesh."""
    shafts = [{"name": "pinion"}, {"name": "wheel", "driven_by": "pinion", "teeth": (22, 67)}]
    yield _halved(
        "gear", machine({"type": "gearbox", "shaft": "pinion"}, shafts), _files(data / "field_gear")
    )


def pump(data):
    files = list(_files(data / "pump_cavitation"))
    for speed in ("700", "1000"):
        for sensor in ("sensor0", "sensor1"):
            own = [each for each in files if each[0].startswith(speed) and sensor in each[0]]
            yield _halved(f"{speed} {sensor}", machine({"type": "pump", "vanes": 6}), own)


def uestc(data, geometry=True):
    files = list(_files(data / "uestc_bearings"))
    for speed in ("800", "1200"):
        own = [each for each in files if each[0].startswith(speed)]
        yield _halved(speed, machine(bearing=UESTC_BEARING if geometry else None), own)


def cwru(data, geometry=True):
    for folder, bearing in cases.CWRU_BEARINGS.items():
        learned, tested = cases.cwru(data / folder)
        described = machine(bearing=bearing if geometry else None)
        yield Trial(folder, described, learned, [(case.label, case.waveform) for case in tested])


def ims(data, geometry=True):
    for name, records in zip(("failing", "neighbour"), cases.ims(data), strict=True):
        learned = [case.waveform for case in records[: cases.IMS_FIRST_DAY]]
        tested = [(case.label, case.waveform) for case in records[cases.IMS_FIRST_DAY :]]
        yield Trial(name, machine(bearing=cases.IMS_BEARING if geometry else None), learned, tested)


def shaft_rig(data):
    yield _halved("shaft rig", machine(), _files(data / "shaft_unbalance"))


def starts_and_stops(data):
    """Each run is learned whole, with its start and stop, and judged on the other four."""
    runs = list(_files(data / "start_and_stop"))
    for name, _, learned in runs:
        tested = [
            ("healthy", waveform) for other, _, waveforms in runs if other != name for waveform in waveforms
        ]
        yield Trial(name, machine({"type": "motor"}, [{"rpm": 2000}]), learned, tested)


def femto(data):
    for name, _, life in _files(data / "femto_run_to_failure"):
        count = round(FEMTO_LEARNED * len(life))
        tested = [("early" if row < 0.4 * len(life) else "late", w) for row, w in enumerate(life)][count:]
        yield Trial(name.removesuffix(".npy"), machine(bearing=FEMTO_BEARING), life[:count], tested)
