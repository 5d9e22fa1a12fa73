"""Captures as JSON, or packed as a JSON header and raw samples: the HTTP source's bodies and `.rwc` files.

A pack is b"RWC1", the header's length as a little-endian uint32, the header, and then every waveform's
samples in order as little-endian float32. The header is the JSON form with a count in place of each list of
samples. Packs may follow each other.
"""

import io
import struct
from collections.abc import Iterable, Iterator
from datetime import datetime
from functools import cache
from typing import Annotated, Any, BinaryIO, NotRequired

import numpy as np
import orjson
from pydantic import ConfigDict, Field, TypeAdapter, ValidationError, with_config
from typing_extensions import TypedDict

from rotorwatch.config import first_problem
from rotorwatch.errors import InputError
from rotorwatch.formats.limits import MAX_CHANNELS, MAX_RECORD_SAMPLES, MAX_RPM
from rotorwatch.formats.options import SampleRate, SamplesPerRev
from rotorwatch.plant.schema import Name
from rotorwatch.signals.units import Unit
from rotorwatch.signals.waveform import Capture, ChannelStatus, Samples, Waveform

MAGIC = b"RWC1"
_PREFIX = struct.Struct("<4sI")
_STRICT = ConfigDict(extra="forbid", allow_inf_nan=False)
_Count = Annotated[int, Field(strict=True, ge=1, le=MAX_RECORD_SAMPLES)]


@with_config(_STRICT)
class _Waveform(TypedDict):
    point: Name
    unit: Unit
    rpm: Annotated[float, Field(ge=0, le=MAX_RPM)] | None
    samples: Annotated[
        _Count | Annotated[list[float | None], Field(min_length=1)],
        Field(union_mode="left_to_right"),
    ]
    samples_per_rev: NotRequired[SamplesPerRev | None]
    sample_rate_hz: NotRequired[SampleRate | None]
    keyphased: NotRequired[bool]
    marks: NotRequired[list[float] | None]
    rpm_per_s: NotRequired[float | None]


@with_config(_STRICT)
class _Capture(TypedDict):
    machine: Name
    waveforms: Annotated[list[_Waveform], Field(max_length=MAX_CHANNELS)]
    measured_at: NotRequired[datetime | None]
    status: NotRequired[dict[Name, ChannelStatus]]
    process: NotRequired[dict[Name, float | None]]


@cache
def _header() -> TypeAdapter[list[_Capture]]:
    return TypeAdapter(list[_Capture])


class _Counted(TypedDict):
    samples: _Count


class _Skimmed(TypedDict):
    measured_at: datetime
    waveforms: list[_Counted]


@cache
def _skimmed() -> TypeAdapter[list[_Skimmed]]:
    return TypeAdapter(list[_Skimmed])


def _describe(capture: Capture, *, with_samples: bool) -> dict[str, Any]:
    waveforms = []
    for w in capture.waveforms:
        samples = np.ascontiguousarray(w.samples) if with_samples else len(w.samples)
        fields = {"point": w.point, "unit": w.unit, "rpm": w.rpm, "samples": samples}
        extras = {
            "samples_per_rev": w.samples_per_rev,
            "sample_rate_hz": w.sample_rate_hz,
            "keyphased": None if w.keyphased else False,
            "marks": None if w.marks is None else w.marks.tolist(),
            "rpm_per_s": w.rpm_per_s,
        }
        waveforms.append(fields | {name: value for name, value in extras.items() if value is not None})
    context = {
        "measured_at": capture.measured_at,
        "status": dict(capture.status),
        "process": dict(capture.process),
    }
    return {"machine": capture.machine, "waveforms": waveforms} | {k: v for k, v in context.items() if v}


def to_json(captures: Iterable[Capture]) -> bytes:
    return orjson.dumps(
        [_describe(c, with_samples=True) for c in captures], option=orjson.OPT_SERIALIZE_NUMPY
    )


def pack(captures: Iterable[Capture]) -> bytes:
    captures = list(captures)
    header = orjson.dumps(
        [_describe(c, with_samples=False) for c in captures], option=orjson.OPT_SERIALIZE_NUMPY
    )
    header += b" " * (-len(header) % 4)  # keeps the samples aligned
    samples = (w.samples.astype("<f4", copy=False).tobytes() for c in captures for w in c.waveforms)
    return b"".join([_PREFIX.pack(MAGIC, len(header)), header, *samples])


def _parse(text: bytes) -> list[_Capture]:
    try:
        return _header().validate_json(b"[%b]" % text if text.lstrip().startswith(b"{") else text)
    except ValidationError as error:
        raise InputError(first_problem(error)) from error


def _build(header: list[_Capture], raw: Samples) -> list[Capture]:
    captures, taken = [], 0
    for entry in header:
        waveforms = []
        for w in entry["waveforms"]:
            given = w["samples"]
            if isinstance(given, int):
                samples, taken = raw[taken : taken + given], taken + given
                if taken > len(raw):
                    raise InputError(f"cut short: {w['point']} lacks some of its {given} samples")
            else:
                samples = np.array(given, dtype=np.float64).clip(-3e38, 3e38).astype(np.float32)
            per_rev, rate = w.get("samples_per_rev"), w.get("sample_rate_hz")
            if (per_rev is None) == (rate is None):
                raise InputError(f"{w['point']} needs either samples_per_rev or sample_rate_hz")
            marks = np.array(listed) if (listed := w.get("marks")) else None
            if marks is not None and not (
                len(marks) > 1 and marks[0] >= 0 and marks[-1] <= len(samples) and np.diff(marks).min() >= 1
            ):
                raise InputError(f"{w['point']}: marks must be rising positions among the samples")
            keyphased, change = w.get("keyphased", True), w.get("rpm_per_s")
            waveforms.append(
                Waveform(w["point"], samples, w["unit"], w["rpm"], per_rev, rate, keyphased, marks, change)
            )
        if len({waveform.point for waveform in waveforms}) < len(waveforms):
            raise InputError(f"a capture of {entry['machine']} holds a point twice")
        process = {name: value for name, value in entry.get("process", {}).items() if value is not None}
        captures.append(
            Capture(entry["machine"], waveforms, entry.get("measured_at"), entry.get("status", {}), process)
        )
    return captures


def from_json(text: bytes) -> list[Capture]:
    """One capture or a list of them."""
    return _build(_parse(text), np.empty(0, np.float32))


def from_raw(
    machine: str, waveforms: list[dict[str, Any]], measured_at: str | None, data: bytes
) -> list[Capture]:
    """One capture from bare float32 samples, shared equally by `waveforms`, which hold the other fields."""
    length, over = divmod(len(data), 4 * len(waveforms))
    if over or not length:
        raise InputError(f"{len(data)} bytes are not {len(waveforms)} equal waveforms of float32")
    described = [waveform | {"samples": length} for waveform in waveforms]
    header = orjson.dumps({"machine": machine, "measured_at": measured_at, "waveforms": described})
    return _build(_parse(header), np.frombuffer(data, "<f4"))


def unpack(data: bytes) -> Iterator[Capture]:
    return read_packs(io.BytesIO(data), len(data))


def _headers(stream: BinaryIO, size: int) -> Iterator[bytes]:
    """The caller moves the stream past each one's samples."""
    while (offset := stream.tell()) < size:
        prefix = stream.read(_PREFIX.size)
        if len(prefix) < _PREFIX.size or not prefix.startswith(MAGIC):
            raise InputError(f"no pack of captures starts at byte {offset}")
        if (length := _PREFIX.unpack(prefix)[1]) > size - stream.tell():
            raise InputError("cut short in a header")
        yield stream.read(length)


def read_packs(stream: BinaryIO, size: int) -> Iterator[Capture]:
    """The captures in a stream of `size` bytes, with the samples of one at a time in memory."""
    for header in _headers(stream, size):
        left = size - stream.tell()
        for entry in _parse(header):
            count = sum([given for each in entry["waveforms"] if isinstance(given := each["samples"], int)])
            samples = stream.read(min(4 * count, left))
            left -= len(samples)
            yield from _build([entry], np.frombuffer(samples, "<f4", len(samples) // 4))


def skim_times(stream: BinaryIO, size: int) -> list[datetime] | None:
    """Every capture's time, and little else is checked. None if one has none, or the packs are not whole."""
    times = []
    try:
        for header in _headers(stream, size):
            entries = _skimmed().validate_json(header)
            times += [entry["measured_at"] for entry in entries]
            count = sum([each["samples"] for entry in entries for each in entry["waveforms"]])
            stream.seek(4 * count, io.SEEK_CUR)
    except (InputError, ValidationError):
        return None
    return times if stream.tell() == size else None
