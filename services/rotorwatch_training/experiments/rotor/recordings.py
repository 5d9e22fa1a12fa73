"""Labelled recordings of a rig: a folder whose records.csv has file, label, rpm and sample_rate_hz."""

import csv
from collections import defaultdict
from pathlib import Path

from pydantic import BaseModel, ValidationError

from rotorwatch.config import first_problem
from rotorwatch.errors import InputError
from rotorwatch.formats.options import Rpm, SampleRate, SignalOptions
from rotorwatch.formats.reading import read_captures
from rotorwatch.signals.units import Unit
from rotorwatch.signals.waveform import Waveform

POINT = "sensor"
RIGS: dict[str, tuple[str, Unit]] = {
    "wuhan_rotor": ("Wuhan rig", "um"),
    "shaft_unbalance": ("shaft rig", "g"),
}
"""By folder: the rig's name and its unit."""


class _Listed(BaseModel):
    file: str
    label: str
    rpm: Rpm
    sample_rate_hz: SampleRate


def read_waveforms(path: Path, unit: Unit, rpm: float, sample_rate_hz: float) -> list[Waveform]:
    options = SignalOptions(rpm=rpm, sample_rate=sample_rate_hz, unit=unit, point=POINT)
    return [waveform for capture in read_captures(path, options) for waveform in capture.waveforms]


def read_rig(folder: Path, unit: Unit) -> dict[str, list[Waveform]]:
    """By label, in recorded order."""
    index = folder / "records.csv"
    try:
        with index.open(encoding="utf-8-sig", newline="") as lines:
            listed = [_Listed.model_validate(row) for row in csv.DictReader(lines)]
    except OSError as error:
        raise InputError(f"{index}: {error.strerror}") from error
    except ValidationError as error:
        raise InputError(f"{index}: {first_problem(error)}") from error
    except (UnicodeDecodeError, csv.Error) as error:
        raise InputError(f"{index}: not a UTF-8 CSV file") from error
    waveforms: dict[str, list[Waveform]] = defaultdict(list)
    for row in listed:
        waveforms[row.label] += read_waveforms(folder / row.file, unit, row.rpm, row.sample_rate_hz)
    if len(waveforms["healthy"]) < 2:
        raise InputError(f"{index}: needs at least two healthy records, to learn from and to test on")
    return dict(waveforms)
