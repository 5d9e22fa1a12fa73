"""LabVIEW measurement files (.lvm): a file header, then segments with a column of facts for each channel."""

import re
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from rotorwatch.errors import InputError
from rotorwatch.formats.content.cells import DecimalMark, decimal_mark_of, number, timestamp
from rotorwatch.formats.content.labels import name_and_unit, tidy
from rotorwatch.formats.content.record import FileChannel, Record, Values
from rotorwatch.formats.content.timebase import rate_of
from rotorwatch.formats.limits import MAX_CHANNELS, refuse_above
from rotorwatch.formats.tables.delimited import Dialect, rows_of
from rotorwatch.formats.tables.sections import Section

_END = b"***End_of_Header***"
_TIME = "X_Value"


def is_measurement(data: bytes) -> bool:
    return data.startswith(b"LabVIEW Measurement")


def records_of(data: bytes) -> Iterator[Record]:
    """`data` has plain line ends."""
    separator = "," if re.search(rb"\nSeparator.Comma", data[:2000]) else "\t"
    head = data.partition(_END)[0]
    tail = re.split(f"[{separator}\n]", data[-4000:].decode(errors="replace"))
    mark = decimal_mark_of(tail[1:])
    starts = [found.start() for found in re.finditer(rb"\nChannels[\t,]", data[len(head) :])]
    if not starts:
        raise InputError("no segment header, which says what the channels are")
    data, line = (
        data[len(head) :],
        head.count(b"\n") + data.count(b"\n", len(head), len(head) + starts[0]) + 1,
    )
    for start, end in zip(starts, [*starts[1:], len(data)], strict=True):
        yield _segment(data[start:end], separator, mark, line)
        line += data.count(b"\n", start, end)


def _segment(data: bytes, separator: str, mark: DecimalMark, line: int) -> Record:
    head, found, rest = data.partition(f"\n{_TIME}".encode())
    if not found:
        raise InputError(f"cut short: the segment at line {line + 1} has no {_TIME} line")
    facts = {
        cells[0]: cells
        for row in head.decode(errors="replace").split("\n")
        for cells in [row.split(separator)]
    }
    heading, _, body = rest.partition(b"\n")
    names = [_TIME, *map(tidy, heading.decode(errors="replace").split(separator)[1:])]
    refuse_above(2 * MAX_CHANNELS, len(names), "columns")
    body = (b"\n" + body).replace(f"\n{separator}".encode(), f"\n0{separator}".encode())  # no times
    section = Section()
    for offset, cells in rows_of([body], Dialect(separator, mark)):
        if not isinstance(cells, list):
            section.add_block(cells)
        elif any(cells[1:]):
            cells = cells[: names.index("Comment") if "Comment" in names else None]
            section.add_row(line + head.count(b"\n") + offset, cells, [number(cell, mark) for cell in cells])
    times: Values = np.empty(0)
    channels, when = [], None
    for index, (name, values) in enumerate(
        zip(names, section.take_columns() if section.rows else (), strict=False)
    ):
        if name == _TIME:
            times = values
        elif name != "Comment":
            own = {label: tidy(cells[index]) for label, cells in facts.items() if index < len(cells)}
            if own.get("X_Dimension", "Time") not in ("Time", ""):
                raise InputError(f"{name} is over {own['X_Dimension']:.30}, not time, so it is no waveform")
            known = np.flatnonzero(np.isfinite(values))
            channel = FileChannel(values[: known[-1] + 1 if len(known) else 0], *name_and_unit(name))
            step = number(own.get("Delta_X", ""), mark) or 0.0  # often rounded to six decimals
            rate = rate_of(times) or (float(f"{1 / step:.6g}") if step > 0 else None)
            channels.append(
                replace(channel, unit=own.get("Y_Unit_Label") or channel.unit, sample_rate_hz=rate)
            )
            if own.get("Date") and not when:
                when = timestamp(f"{own['Date']} {own.get('Time', '').replace(',', '.')[:15]}", "mdy")
    if not channels:
        raise InputError(f"cut short: the segment at line {line + 1} has no samples")
    return Record(channels, measured_at=when)
