"""Bently Nevada System 1 waveform exports: `key,value` lines above each waveform, several to a file."""

import logging
import re
from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from rotorwatch.errors import InputError
from rotorwatch.formats.content.cells import DecimalMark, number
from rotorwatch.formats.content.labels import purpose, seconds_in, vibration_unit
from rotorwatch.formats.content.record import Record
from rotorwatch.formats.content.timebase import rate_of
from rotorwatch.signals.units import detector

log = logging.getLogger(__name__)

RATE_PER_SPAN = 2.56
MAX_AMPLITUDE_MISMATCH = 0.25
"""Between the samples and the export's own `Wf Amp`. More means a wrong unit or an edited file."""


def is_export(stated: Mapping[str, str]) -> bool:
    return bool(stated.keys() & {"wfamp", "numberofrevs"}) or "wf(" in stated.get("variable", "").casefold()


def described(record: Record, stated: Mapping[str, str], mark: DecimalMark, *, last: bool) -> Record:
    """The section's one signal with the sampling that its heading names, since its times are rounded."""
    uses = {purpose(channel.name, channel.unit): channel for channel in reversed(record.channels)}
    if "signal" not in uses:
        raise InputError("a System 1 waveform has no column of values")
    signal, time = uses["signal"], uses.get("time")
    signal = replace(signal, name=record.point or signal.name)
    variable = stated.get("variable", "")
    revolutions = number(stated.get("numberofrevs", ""), mark)
    per_rev, rate = None, None
    if time and (seconds := seconds_in(time.unit)):
        rate = rate_of(time.values * seconds)
    if named := re.search(r"\((\d{1,5})X/(\d{1,5}) ?revs", variable, re.IGNORECASE):
        per_rev = int(named[1])
        declared = per_rev * int(named[2])
        if last and len(signal.values) < declared - 1:
            raise InputError(f"cut short: its last waveform has {len(signal.values)} of {declared} samples")
        if len(signal.values) != declared:
            log.warning("%s has %d samples where %s is stated", signal.name, len(signal.values), variable)
    elif span := re.search(r"\((\d{1,6}(?:\.\d+)?) ?(k?)Hz", variable, re.IGNORECASE):
        rate = RATE_PER_SPAN * float(span[1]) * (1000 if span[2] else 1)
    elif revolutions and revolutions >= 1 and len(signal.values) % revolutions == 0:
        per_rev = int(len(signal.values) / revolutions)
    unit, amplitude = vibration_unit(signal.unit), number(stated.get("wfamp", ""), mark)
    if unit and amplitude and detector(unit[0]) == "pp" and np.isfinite(signal.values).all():
        spread = float(np.ptp(signal.values))
        if abs(spread - amplitude) > MAX_AMPLITUDE_MISMATCH * amplitude:
            log.warning("%s spans %.4g peak-to-peak where Wf Amp is %.4g", signal.name, spread, amplitude)
    ok = stated.get("samplestatus", "").casefold() in ("", "valid", "ok", "good")
    signal = replace(signal, samples_per_rev=per_rev, sample_rate_hz=rate, own_speed=True, ok=ok)
    return replace(record, channels=[signal])


def simultaneous(earlier: Record, later: Record) -> bool:
    """Whether the later waveform is another point of the same capture, such as the Y of an X/Y pair."""
    return (
        earlier.measured_at is not None
        and (earlier.machine, earlier.measured_at) == (later.machine, later.measured_at)
        and all(channel.name != later.channels[0].name for channel in earlier.channels)
    )
