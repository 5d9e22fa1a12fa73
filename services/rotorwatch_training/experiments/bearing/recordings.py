"""The four recordings that match the paper's bearing, defect size and speed."""

from pathlib import Path

import numpy as np
from scipy.signal import resample_poly

from rotorwatch.errors import InputError
from rotorwatch.formats.options import SignalOptions
from rotorwatch.formats.reading import read_captures
from rotorwatch.signals.waveform import Samples

RPM = 1797.0
RATE_HZ = 12_000
RECORDS = ((97, 48_000), (313, RATE_HZ), (274, RATE_HZ), (286, RATE_HZ))
"""CWRU's numbers and sample rates, in the order of the classes: healthy, outer race, inner race, ball."""
MIN_SAMPLES = RATE_HZ


def load_recordings(folder: Path) -> list[Samples]:
    """The fan-end channels, all at `RATE_HZ`, so that bandwidth cannot give the healthy one away."""
    recordings = []
    for number, rate_hz in RECORDS:
        path = _find(folder, number)
        channels = ("FE",) if path.suffix == ".mat" else None
        options = SignalOptions(rpm=RPM, sample_rate=rate_hz, unit="g", channels=channels)
        samples = next(read_captures(path, options)).waveforms[0].samples
        samples = np.asarray(resample_poly(samples, 1, rate_hz // RATE_HZ), np.float32)
        if len(samples) < MIN_SAMPLES or not samples.std() > 0:
            raise InputError(f"{path}: needs at least a second of finite, varying samples")
        recordings.append(samples)
    return recordings


def _find(folder: Path, number: int) -> Path:
    for place in (folder / "cwru_fan_end", folder):
        for suffix in (".mat", ".npy"):
            if (path := place / f"{number}{suffix}").is_file():
                return path
    wanted = ", ".join(str(number) for number, _ in RECORDS)
    raise InputError(f"{folder}: no {number}.mat or {number}.npy; CWRU's records {wanted} are needed")
