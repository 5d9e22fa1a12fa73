"""Universal File Format dataset 58, as text or binary (58b). Consecutive channels form a record."""

import re
from collections import Counter
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pyuff

from rotorwatch.errors import InputError
from rotorwatch.formats.content.cells import date_order_of, timestamp
from rotorwatch.formats.content.facts import Facts
from rotorwatch.formats.content.labels import name_and_unit, seconds_in, tidy
from rotorwatch.formats.content.record import FileChannel, Record
from rotorwatch.formats.content.timebase import rate_of
from rotorwatch.formats.limits import MAX_CHANNELS
from rotorwatch.formats.options import SignalOptions

_FUNCTION = 58
_GENERAL, _TIME_RESPONSE = 0, 1
_TIME_AXIS = 17
_DIRECTIONS = {1: "X", 2: "Y", 3: "Z"}


def _text(dataset: dict[str, Any], field: str) -> str:
    text = tidy(str(dataset.get(field, "")))
    return "" if text.upper() == "NONE" else text


def _is_waveform(header: dict[str, Any]) -> bool:
    kind = header["func_type"]
    return bool(
        kind == _TIME_RESPONSE or (kind == _GENERAL and header["abscissa_spec_data_type"] == _TIME_AXIS)
    )


def _name(header: dict[str, Any]) -> str:
    return _text(header, "rsp_ent_name") or name_and_unit(_text(header, "id1").partition(" : ")[0])[0]


def _channel(dataset: dict[str, Any], shared: set[str]) -> FileChannel:
    values = np.asarray(dataset["data"])
    if len(values) < dataset["num_pts"]:
        raise InputError(
            f"cut short: it holds {len(values):,} of the {dataset['num_pts']:,} samples it declares"
        )
    if values.dtype.kind != "f":
        raise InputError("not a waveform: its values are complex")
    if (name := _name(dataset)) in shared:
        name += f" {dataset['rsp_node']}{_DIRECTIONS.get(abs(dataset['rsp_dir']), '')}"
    seconds = seconds_in(_text(dataset, "abscissa_axis_units_lab") or "s")
    rate = rate_of(np.asarray(dataset["x"]) * seconds) if seconds else None
    unit = _text(dataset, "ordinate_axis_units_lab")
    return FileChannel(values[: dataset["num_pts"]], name or None, unit or None, rate)


def _measured_at(dataset: dict[str, Any], options: SignalOptions) -> datetime | None:
    """The third line is free text that by custom holds the date."""
    text = _text(dataset, "id3")
    try:
        return timestamp(text, options.date_order or date_order_of([text])) if ":" in text else None
    except InputError:
        return None


def _facts(dataset: dict[str, Any]) -> Facts:
    """The free-text lines may hold such things as "rpm=2985"."""
    lines = (_text(dataset, f"id{line}") for line in (2, 4, 5))
    return Facts(pair for line in lines for pair in re.findall(r"(\w[\w ]*?) ?[=:] ?([^;]+)", line))


def read_uff(path: Path, options: SignalOptions) -> Iterator[Record]:
    """The library passes over a last dataset that is not closed, or whose closing line has no line end."""
    with path.open("rb") as stream:
        stream.seek(max(path.stat().st_size - 400, 0))
        tail = stream.read()
    if not tail.rstrip(b" \r\n\0\x1a").endswith(b"    -1"):
        raise InputError("cut short, or not a universal file: its last dataset is not closed")
    with TemporaryDirectory() as folder:
        if tail.endswith(b" "):
            whole, path = path.read_bytes().rstrip(), Path(folder, "ended.uff")
            path.write_bytes(whole + b"\n")
        yield from _records(pyuff.UFF(str(path)), options)


def _records(file: Any, options: SignalOptions) -> Iterator[Record]:
    functions = [int(i) for i in np.flatnonzero(file.get_set_types() == _FUNCTION)]
    if not functions:
        raise InputError("not a waveform: it holds no dataset 58")
    headers = {i: file.read_sets(i, header_only=True) for i in functions}
    waveforms = [i for i in functions if _is_waveform(headers[i])]
    if not waveforms:
        raise InputError("not a waveform: it holds spectra or response functions, and no time record")
    # A sensor with several directions or nodes gives them all one name.
    places = {(_name(h), h["rsp_node"], h["rsp_dir"]) for h in headers.values()}
    shared = {name for name, count in Counter(name for name, *_ in places).items() if count > 1}
    channels: list[FileChannel] = []
    record = Record(channels)
    for i in waveforms:
        dataset = file.read_sets(i)
        own = _facts(dataset).describe([_channel(dataset, shared)], options.date_order)
        channel, when = own.channels[0], _measured_at(dataset, options)
        channel.name, channel.own_speed = own.point or channel.name, True
        if channels and (
            when != record.measured_at or any(c.name == channel.name for c in channels[:MAX_CHANNELS])
        ):
            yield record
            channels = []
        channels.append(channel)
        record = Record(channels, own.machine, when)
    yield record
