"""Labelled records of virtual machines, and the model's features of them."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray
from scipy import fft

from rotorwatch.monitor.bearing.baseline import BearingBaseline
from rotorwatch.monitor.bearing.features import describe
from rotorwatch.monitor.bearing.survey import MIN_REVOLUTIONS, Survey, survey
from rotorwatch.plant.bearings import RollingBearing
from rotorwatch.signals.waveform import Waveform
from rotorwatch.simulation.bearing_dynamics import simulate
from rotorwatch_training.bearing.rigs import DEFECTS, STEP_RATE_HZ, log_uniform, random_bearing, random_rig
from rotorwatch_training.bearing.surroundings import Scene, interference, measured

CLASS_SHARES = (0.43, 0.19, 0.19, 0.19)  # health has the most ways to look, and matters most
RECORDS_A_RIG = 6  # the dynamics are the dear part, so each response is heard in several surroundings
SAMPLE_RATES_HZ = (8000, 10_000, 12_000, 12_800, 16_000, 20_000, 25_600, 50_000)
MAX_SAMPLES = 110_000
NOMINAL_SHARE = 0.35  # of records whose speed is the nameplate's, up to 3.5 % off
CLEAN_BASELINE = BearingBaseline(rpm=1, mean=(1,) * 6, level=(1, 1), lines=())


class VirtualRecord(NamedTuple):
    waveform: Waveform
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
            signal_to_noise = log_uniform(rng, 0.15, 6) if label else log_uniform(rng, 0.02, 1)
            samples = measured(scene, response, signal_to_noise) + interference(scene)
            error = rng.uniform(-0.035, 0.035) if rng.random() < NOMINAL_SHARE else rng.normal(0, 0.001)
            yield VirtualRecord(
                Waveform("virtual", samples, "g", rpm * (1 + error), sample_rate_hz=rate_hz), bearing, label
            )


def virtual_features(rng: Generator, count: int) -> tuple[NDArray[np.float32], NDArray[np.int64]]:
    """Features (count, width) and labels, half as seen with a baseline that holds no lines, half with none."""
    features, labels = [], []
    records = virtual_records(rng)
    while len(labels) < count:
        waveform, bearing, label = next(records)
        record = survey(waveform, bearing)
        if isinstance(record, Survey):
            features.append(describe(record, bearing, CLEAN_BASELINE if len(labels) % 2 else None).features)
            labels.append(label)
    return np.stack(features), np.array(labels)
