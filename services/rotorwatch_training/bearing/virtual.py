"""Labelled records of virtual machines, and the model's features of them."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray
from scipy import fft

from rotorwatch.monitor.bearing.baseline import learn
from rotorwatch.monitor.bearing.features import describe
from rotorwatch.monitor.bearing.survey import Survey, survey
from rotorwatch.monitor.bearing.tuning import MIN_REVOLUTIONS, NAMEPLATE_ERROR
from rotorwatch.plant.bearings import RollingBearing
from rotorwatch.signals.waveform import Waveform
from rotorwatch.simulation.bearing_dynamics import simulate
from rotorwatch_training.bearing.rigs import DEFECTS, STEP_RATE_HZ, log_uniform, random_bearing, random_rig
from rotorwatch_training.bearing.surroundings import Scene, heard, surroundings

CLASS_SHARES = (0.43, 0.19, 0.19, 0.19)  # health has the most ways to look, and matters most
RECORDS_A_RIG = 6  # the dynamics are the dear part, so each response is heard in several surroundings
SAMPLE_RATES_HZ = (8000, 10_000, 12_000, 12_800, 16_000, 20_000, 25_600, 50_000)
MAX_SAMPLES = 90_000
NOMINAL_SHARE = 0.35  # of records whose speed is the nameplate's, up to 3.5 % off


class VirtualRecord(NamedTuple):
    waveform: Waveform
    earlier: Waveform
    """The same machine when it was healthy."""
    bearing: RollingBearing
    label: int
    """An index into the model's classes."""


def virtual_records(rng: Generator) -> Iterator[VirtualRecord]:
    """Without end: any geometry, 500 to 7,000 rpm, 8 to 400 revolutions, faults from buried to gross."""
    while True:
        label = int(rng.choice(len(DEFECTS), p=CLASS_SHARES))
        bearing, rpm = random_bearing(rng), log_uniform(rng, 500, 7000)
        rate_hz = float(rng.choice(SAMPLE_RATES_HZ))
        revolutions = log_uniform(rng, 1.1 * MIN_REVOLUTIONS, 400)
        count = fft.prev_fast_len(min(MAX_SAMPLES, int(revolutions * 60 / rpm * rate_hz)), real=True)
        rig = random_rig(rng, bearing, rpm, DEFECTS[label])
        response = simulate(
            rig, count / rate_hz, rate_hz, seed=rng.integers(2**32).item(), step_rate_hz=STEP_RATE_HZ
        )
        scene = Scene(rng, count, rate_hz, rpm / 60, bearing)
        for _ in range(RECORDS_A_RIG):
            before, now = surroundings(scene)
            now += (log_uniform(rng, 0.3, 10) if label else log_uniform(rng, 0.02, 0.5)) * heard(
                scene, response
            )
            nominal = rng.random() < NOMINAL_SHARE
            error = rng.uniform(-NAMEPLATE_ERROR, NAMEPLATE_ERROR) if nominal else rng.normal(0, 0.001)
            waveform = Waveform("virtual", now, "g", rpm * (1 + error), sample_rate_hz=rate_hz)
            yield VirtualRecord(waveform, replace(waveform, samples=before), bearing, label)


def virtual_features(rng: Generator, records: int) -> tuple[NDArray[np.float32], NDArray[np.int64]]:
    """Features and labels of so many records, each seen both with its baseline and with none."""
    features, labels = [], []
    for waveform, earlier, bearing, label in islice(virtual_records(rng), records):
        record = survey(waveform, bearing)
        if isinstance(record, Survey):
            for baseline in (learn([earlier], bearing), None):
                description = describe(record, bearing, baseline)
                # A fault that left no trace teaches nothing.
                if not label or description.support[label - 1] > 0:
                    features.append(description.features)
                    labels.append(label)
    return np.stack(features), np.array(labels)
