"""Signals with known answers, measured and synthetic, and a short way through `Monitor`."""

import csv
from typing import NamedTuple

import numpy as np

from rotorwatch.monitor.commissioning import commission
from rotorwatch.monitor.monitor import Monitor
from rotorwatch.plant.bearings import RollingBearing
from rotorwatch.plant.schema import Machine, Plant, Point
from rotorwatch.signals.waveform import Capture, Waveform

RACES = ("outer_race", "inner_race")
PARTS = (*RACES, "rolling_element")
CWRU_BEARINGS = {"cwru_drive_end": "6205", "cwru_fan_end": "6203"}
IMS_BEARING = "ZA-2115"
IMS_FIRST_DAY = 36
"""Rows, at every fourth of 144 snapshots a day."""


class Case(NamedTuple):
    name: str
    label: str
    waveform: Waveform


def waveform(samples, rpm, rate_hz):
    return Waveform("A", np.asarray(samples, np.float32), "g", rpm, sample_rate_hz=rate_hz)


def captures(waveforms):
    return [Capture("M", [each]) for each in waveforms]


def monitor(bearing, healthy=()):
    machine = Machine(name="M", points=(Point(name="A", unit="g", bearing=bearing),))
    profiles = {"M": commission(machine, captures(healthy)).profile} if healthy else None
    return Monitor(Plant(machines=(machine,)), profiles)


def verdict(reading):
    return reading.faults[0].type if reading.faults else reading.state


def verdicts(monitor, waveforms):
    return [verdict(reading) for reading in monitor.diagnose(captures(waveforms))]


def cwru(folder):
    """The first half of healthy record 97, and then the cases: its second half and every fault."""
    cases = []
    for row in _rows(folder):
        samples, speed = (
            np.load(folder / row["file"]).ravel(),
            (float(row["rpm"]), float(row["sample_rate_hz"])),
        )
        if row["label"] == "healthy":
            early, samples = np.array_split(samples, 2)
            healthy = [waveform(early, *speed)]
        cases.append(Case(row["file"], row["label"], waveform(samples, *speed)))
    return healthy, cases


def ims(recordings):
    """The snapshots of the failing bearing, and of its healthy neighbour."""
    folder = recordings / "ims_run_to_failure"
    rows = _rows(folder)
    failing, neighbour = (np.load(folder / name) for name in ("bearing1.npy", "bearing3_healthy.npy"))
    return (
        [
            Case(r["snapshot"], r["bearing1_label"], waveform(x, 2000, 20480))
            for r, x in zip(rows, failing, strict=True)
        ],
        [
            Case(r["snapshot"], "healthy", waveform(x, 2000, 20480))
            for r, x in zip(rows, neighbour, strict=False)
        ],
    )


def _rows(folder):
    with (folder / "records.csv").open() as file:
        return list(csv.DictReader(file))


def impacts(rng, hz, count, rate_hz, *, modulated_hz=0.0, ring_hz=3000.0):
    """A textbook defect of unit RMS, which owes nothing to the simulator that the model was trained on."""
    times = np.cumsum(rng.normal(1, 0.005, int(count / rate_hz * hz) + 1)) / hz
    train = np.zeros(count)
    struck = times[times < (count - 1) / rate_hz]
    train[np.rint(struck * rate_hz).astype(int)] = (1.2 + np.cos(2 * np.pi * modulated_hz * struck)) ** 2
    after = np.arange(round(0.005 * rate_hz)) / rate_hz
    signal = np.convolve(train, np.exp(-1000 * after) * np.sin(2 * np.pi * ring_hz * after))[:count]
    return signal / signal.std()


def damaged(rng, part, bearing, rpm, rate_hz, seconds, size=1.0):
    """A defect's impacts, `size` times the RMS of the white noise around them."""
    bearing, count = RollingBearing.model_validate(bearing), round(seconds * rate_hz)
    order, moving = {
        "outer_race": (bearing.bpfo, 0),
        "inner_race": (bearing.bpfi, 1),
        "rolling_element": (2 * bearing.bsf, bearing.ftf),
    }[part]
    signal = impacts(rng, order * rpm / 60, count, rate_hz, modulated_hz=moving * rpm / 60)
    return 0.05 * (size * signal + rng.standard_normal(count))


def shaft_harmonics(rng, rpm, rate_hz, count):
    """Up to 40 harmonics, over anything from a trace of noise to as much noise as signal."""
    orders = np.arange(1, rng.integers(2, 41))
    orders = orders[orders * rpm / 60 < 0.45 * rate_hz, None]
    sizes = rng.lognormal(0, 0.7, len(orders)) / orders[:, 0] ** rng.uniform(0, 1.5)
    turns = (orders * (rpm / 60 / rate_hz * np.arange(count)) + rng.random(orders.shape)) % 1
    signal = sizes @ np.cos(2 * np.pi * turns.astype(np.float32))
    return 0.05 * (signal / signal.std() + 10 ** rng.uniform(-4, 0) * rng.standard_normal(count))


def faultless(rng, kind):
    """White noise or plain shaft harmonics, for any catalogue bearing, at a speed known only nominally."""
    bearing = str(rng.choice(["6203", "6205", "UER204", "ZA-2115"]))
    rpm, rate_hz = rng.uniform(600, 6000), float(rng.choice([12_000, 20_000, 25_600, 48_000]))
    count = round(rng.uniform(0.9, 2.5) * rate_hz)
    samples = (
        0.05 * rng.standard_normal(count) if kind == "noise" else shaft_harmonics(rng, rpm, rate_hz, count)
    )
    return bearing, waveform(samples, rpm * rng.uniform(0.97, 1.03), rate_hz)
