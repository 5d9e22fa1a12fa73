"""The paper's datasets A, B and C: windows of the recordings, and simulated stand-ins for missing faults."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray
from scipy import fft
from scipy.ndimage import uniform_filter1d

from rotorwatch.plant.bearings import RollingBearing
from rotorwatch.signals.envelope import envelope_spectrum
from rotorwatch.signals.waveform import Samples
from rotorwatch.simulation.bearing_dynamics import Defect, simulate
from rotorwatch_training.bearing.rigs import STEP_RATE_HZ, log_uniform, random_rig
from rotorwatch_training.bearing.surroundings import Scene, heard
from rotorwatch_training.experiments.bearing.recordings import RATE_HZ, RPM

WINDOW, LINES = 2048, 200
SAMPLES = 100
"""Of each class, for training and again for testing."""
RIGS_A_DEFECT = 500
COMMON_BAND_HZ = (500, 5000)
EQUALISER_HZ = 200  # wider than the spacing of a defect's harmonics, so that only the overall shape goes

Split = Literal["random", "time"]
Windows = NDArray[np.float32]

SOURCES = {"A": (0, 1, 2, 3), "B": (0, 4, 2, 3), "C": (0, 4, 5, 3)}
"""Where each class's training windows come from: 0-3 are the recordings, 4 and 5 the simulated races."""
SIMULATED: tuple[Defect, ...] = ("outer_race", "inner_race")


class Draw(NamedTuple):
    train: Windows
    """(runs, 6 sources, SAMPLES, ...)"""
    test: Windows
    """(runs, 4 classes, SAMPLES, ...), always measured."""


def simulated_windows(rng: Generator, count: int) -> Windows:
    """(2 defects, count, WINDOW). The bearing and speed are the paper's; all else is drawn at random."""
    bearing = RollingBearing.model_validate("6203")
    windows = np.empty((len(SIMULATED), count, WINDOW), np.float32)
    for kind, row in np.ndindex(windows.shape[:2]):
        rig = random_rig(rng, bearing, RPM, SIMULATED[kind])
        seed = int(rng.integers(2**32))
        response = simulate(rig, WINDOW / RATE_HZ, RATE_HZ, seed=seed, step_rate_hz=STEP_RATE_HZ)
        scene = Scene(rng, WINDOW, RATE_HZ, RPM / 60, bearing)
        noise = scene.through_casing(scene.noise())
        windows[kind, row] = log_uniform(rng, 0.7, 8) * heard(scene, response) + noise
    return windows


def draw(rng: Generator, recordings: Sequence[Samples], simulated: Windows, split: Split, runs: int) -> Draw:
    """Random windows. The paper's overlap between training and test; split by time, they share no sample."""

    def windows(recording: Samples) -> Windows:
        starts = rng.integers(len(recording) - WINDOW + 1, size=(runs, SAMPLES))
        return np.lib.stride_tricks.sliding_window_view(recording, WINDOW)[starts]

    parts = [np.array_split(r, 2) if split == "time" else (r, r) for r in recordings]
    stand_ins = [pool[[rng.permutation(len(pool))[:SAMPLES] for _ in range(runs)]] for pool in simulated]
    return Draw(
        np.stack([windows(early) for early, _ in parts] + stand_ins, axis=1),
        np.stack([windows(late) for _, late in parts], axis=1),
    )


def spectra(windows: Windows) -> Windows:
    """The first `LINES` envelope lines, scaled to unit RMS so that level cannot tell the classes apart."""
    lines = np.stack([envelope_spectrum(run)[..., 1 : LINES + 1] for run in windows])
    return np.asarray(lines / np.sqrt(np.square(lines).mean(axis=-1, keepdims=True)))


def levels(windows: Windows) -> Windows:
    """A control: nothing but each window's level."""
    return np.asarray(np.log(windows.std(axis=-1, keepdims=True)))


def equalised(samples: Samples) -> Samples:
    """A control: the same flat spectrum over the same band, whatever the recording."""
    spectrum = fft.rfft(samples)
    hz = fft.rfftfreq(samples.shape[-1], 1 / RATE_HZ)
    shape = np.sqrt(
        uniform_filter1d(np.abs(spectrum).astype(float) ** 2, round(EQUALISER_HZ / hz[1])).clip(1e-12)
    )
    inside = (hz > COMMON_BAND_HZ[0]) & (hz < COMMON_BAND_HZ[1])
    return np.asarray(fft.irfft(spectrum / shape * inside, samples.shape[-1]), np.float32)
