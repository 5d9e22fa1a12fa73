"""Captures as JSON, or packed as a JSON header and raw samples: the HTTP source's bodies and `.rwc` files.

A pack is b"RWC1", the header's length as a little-endian uint32, the header, and then every waveform's
samples in order as little-endian float32. The header is the JSON form with a count in place of each list of
samples. Packs may follow each other.
"""

import io
import re
import struct
import sys
from collections.abc import Callable, Iterable, Iterator
from datetime import datetime
from functools import lru_cache
from typing import Annotated, Any, BinaryIO

import msgspec
import numpy as np
import orjson
from msgspec import Meta, Struct
from pydantic import TypeAdapter, ValidationError

from rotorwatch.config import first_problem
from rotorwatch.errors import InputError
from rotorwatch.formats.limits import MAX_CHANNELS, MAX_RECORD_SAMPLES, MAX_RPM, MAX_SAMPLE_RATE_HZ
from rotorwatch.plant.schema import Name
from rotorwatch.signals.units import Unit
from rotorwatch.signals.waveform import Capture, ChannelStatus, Samples, Waveform

MAGIC = b"RWC1"
_PREFIX = struct.Struct("<4sI")
_FLOAT32 = np.dtype("<f4")
_Count = Annotated[int, Meta(ge=1, le=MAX_RECORD_SAMPLES)]
_Finite = Annotated[float, Meta(ge=-sys.float_info.max, le=sys.float_info.max)]


class _Part(Struct, forbid_unknown_fields=True, gc=False):
    """msgspec reads a header four times as fast as pydantic, which shows beside a diagnosis."""


class _Waveform(_Part):
    point: str
    unit: Unit
    rpm: Annotated[float, Meta(ge=0, le=MAX_RPM)] | None
    samples: _Count | Annotated[list[_Finite | None], Meta(min_length=1)]
    samples_per_rev: Annotated[int, Meta(ge=2, le=65536)] | None = None
    sample_rate_hz: Annotated[float, Meta(ge=0.01, le=MAX_SAMPLE_RATE_HZ)] | None = None
    keyphased: bool = True
    marks: list[_Finite] | None = None
    rpm_per_s: _Finite | None = None


class _Status(_Part):
    """The fields of `ChannelStatus`, in its order."""

    ok: bool = True
    gap_v: _Finite | None = None
    position_um: _Finite | None = None
    direct: _Finite | None = None
    stale: bool = False
    rpm: _Finite | None = None


class _Capture(_Part):
    machine: str
    waveforms: Annotated[list[_Waveform], Meta(max_length=MAX_CHANNELS)]
    measured_at: str | float | None = None
    status: dict[str, _Status] = {}
    process: dict[str, _Finite | bool | None] = {}

    def packed_samples(self) -> int:
        return sum([each.samples for each in self.waveforms if type(each.samples) is int])


def _checked(kind: Any, key: str) -> Callable[[Any], Any]:
    """Names and times are read as everywhere else."""
    validate = TypeAdapter(kind).validator.validate_python

    def check(given: Any) -> Any:
        try:
            return validate(given)
        except ValidationError as error:
            raise InputError(f"{key}: {first_problem(error)}, got {given!r:.60}") from error

    return check


_HEADER = msgspec.json.Decoder(list[_Capture], strict=False)
_name, _time = lru_cache(16 * MAX_CHANNELS)(_checked(Name, "name")), _checked(datetime | None, "measured_at")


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
    samples = (w.samples.astype(_FLOAT32, copy=False).tobytes() for c in captures for w in c.waveforms)
    return b"".join([_PREFIX.pack(MAGIC, len(header)), header, *samples])


def _parse(text: bytes) -> list[_Capture]:
    try:
        return _HEADER.decode(b"[%b]" % text if text.lstrip().startswith(b"{") else text)
    except msgspec.ValidationError as error:
        cause, _, place = str(error).partition(" - at ")
        keys = re.findall(r"\w+", place)
        if unknown := re.fullmatch(r"Object contains unknown field `(.*)`", cause, re.DOTALL):
            keys, cause = [*keys, f"{unknown[1]:.60}"], "unknown key"
        elif cause.startswith("Expected") and len(keys) < 2:
            keys, cause = ["JSON"], "not a capture, or a list of them"
        raise InputError(f"{'.'.join(keys)}: {cause:.200}") from error
    except (msgspec.DecodeError, UnicodeError) as error:
        raise InputError(f"invalid JSON: {error}") from error


def _marks(given: list[float], point: str, samples: Samples) -> Any:
    marks = np.array(given)
    if not (len(marks) > 1 and marks[0] >= 0 and marks[-1] <= len(samples) and np.diff(marks).min() >= 1):
        raise InputError(f"{point}: marks must be rising positions among the samples")
    return marks


def _build(entry: _Capture, raw: Samples) -> Capture:
    waveforms, taken, held = {}, 0, len(raw)
    for w in entry.waveforms:
        point, given, per_rev, rate = _name(w.point), w.samples, w.samples_per_rev, w.sample_rate_hz
        if type(given) is int:
            samples = raw[taken : (taken := taken + given)]
            if taken > held:
                raise InputError(f"cut short: {point} lacks some of its {given} samples")
        else:
            samples = np.array(given, dtype=np.float64).clip(-3e38, 3e38).astype(np.float32)
        if (per_rev is None) == (rate is None):
            raise InputError(f"{point} needs either samples_per_rev or sample_rate_hz")
        marks = _marks(w.marks, point, samples) if w.marks else None
        waveforms[point] = Waveform(
            point, samples, w.unit, w.rpm, per_rev, rate, w.keyphased, marks, w.rpm_per_s
        )
    machine = _name(entry.machine)
    if len(waveforms) < len(entry.waveforms):
        raise InputError(f"a capture of {machine} holds a point twice")
    status = {_name(name): ChannelStatus(*msgspec.structs.astuple(own)) for name, own in entry.status.items()}
    process = {_name(name): float(value) for name, value in entry.process.items() if value is not None}
    return Capture(machine, list(waveforms.values()), _time(entry.measured_at), status, process)


def from_json(text: bytes) -> list[Capture]:
    """One capture or a list of them."""
    return [_build(entry, np.empty(0, np.float32)) for entry in _parse(text)]


def from_raw(
    machine: str, waveforms: list[dict[str, Any]], measured_at: str | None, data: bytes
) -> list[Capture]:
    """One capture from bare float32 samples, shared equally by `waveforms`, which hold the other fields."""
    length, over = divmod(len(data), 4 * len(waveforms))
    if over or not length:
        raise InputError(f"{len(data)} bytes are not {len(waveforms)} equal waveforms of float32")
    described = [waveform | {"samples": length} for waveform in waveforms]
    header = orjson.dumps({"machine": machine, "measured_at": measured_at, "waveforms": described})
    return [_build(entry, np.frombuffer(data, _FLOAT32)) for entry in _parse(header)]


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
            samples = stream.read(min(4 * entry.packed_samples(), left))
            left -= len(samples)
            yield _build(entry, np.frombuffer(samples, _FLOAT32, len(samples) // 4))


def skim_times(stream: BinaryIO, size: int) -> list[datetime] | None:
    """Every capture's time, with no samples read. None if one has none, or the packs are not whole."""
    times = []
    try:
        for header in _headers(stream, size):
            entries = _parse(header)
            times += [_time(entry.measured_at) for entry in entries]
            stream.seek(4 * sum(map(_Capture.packed_samples, entries)), io.SEEK_CUR)
    except InputError:
        return None
    return times if stream.tell() == size and all(times) else None
