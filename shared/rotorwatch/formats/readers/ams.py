"""Emerson AMS "Waveform Amplitudes" reports: columns of time and amplitude, read down each pair in turn."""

import re
from array import array
from collections.abc import Iterator, Sequence

import numpy as np

from rotorwatch.errors import InputError
from rotorwatch.formats.content.cells import date_order_of, timestamp
from rotorwatch.formats.content.labels import seconds_in, tidy
from rotorwatch.formats.content.record import FileChannel, Record
from rotorwatch.formats.content.timebase import rate_of
from rotorwatch.formats.limits import MAX_CELL_CHARACTERS
from rotorwatch.formats.options import DateOrder
from rotorwatch.formats.tables.sections import not_a_number

_TITLE = r"waveform\s+amplitudes"
_FIELDS = {
    "point": r"meas\.? ?point ?:(.*?)(?:-->|$)",
    "equipment": r"equipment ?:(.*)",
    "time": r"date/time ?:(.*?)(?:amplitude ?:|$)",
    "unit": r"amplitude ?:.* in (.+)",
    "time_unit": r"^time ?\((\w+)\)",
}
# The report drops the E of an exponent to fit its columns: 5.9-5 is 5.9e-5.
_BARE_EXPONENT = re.compile(r"-(?<=[\d.]-)(?=\d\d?(?![\d.]))")
MAX_TIME_ERROR = 0.002
"""As a share of the record. Times have four digits; a lost line or page leaves a larger step."""


def is_report(data: bytes) -> bool:
    return bool(re.search(_TITLE.encode(), data[:2000], re.IGNORECASE))


def records_of(text: str, order: DateOrder | None) -> Iterator[Record]:
    fields: dict[str, str] = {}
    numbers, widths = array("d"), list[int]()
    for line_number, line in enumerate(text.split("\n"), 1):
        if re.match(r"\s*[-+]?[.,]?\d", line):
            numbers.extend(row := _row(line_number, line))
            widths.append(len(row) // 2)
            continue
        line = tidy(line[:MAX_CELL_CHARACTERS])
        if widths and re.search(_TITLE, line, re.IGNORECASE):
            yield _record(fields, numbers, widths, order)
            fields, numbers, widths = {}, array("d"), []
        for name, pattern in _FIELDS.items():
            if found := re.search(pattern, line, re.IGNORECASE):
                fields[name] = found[1].strip()
    if widths:
        yield _record(fields, numbers, widths, order)


def _row(line_number: int, line: str) -> list[float]:
    cells = _BARE_EXPONENT.sub("e-", line.replace(",", ".").replace("\u2212", "-")).split()
    values = []
    for cell in cells:
        try:
            values.append(float(cell))
        except ValueError:
            raise not_a_number(line_number, cell) from None
    if len(values) % 2:
        raise InputError(f"line {line_number}: a time has no amplitude")
    return values


def _record(
    fields: dict[str, str], numbers: Sequence[float], widths: list[int], order: DateOrder | None
) -> Record:
    """`widths` says how many pairs each line held."""
    pairs = np.array(numbers).reshape(-1, 2)
    column = np.arange(len(pairs)) - np.repeat(np.cumsum(widths) - widths, widths)
    # Down each column; where a report has pages, by time, which keeps that order among equal rounded times.
    pairs = pairs[np.argsort(column, kind="stable")]
    times, values = pairs[np.argsort(pairs[:, 0], kind="stable")].T
    with np.errstate(all="ignore"):
        seconds = seconds_in(fields.get("time_unit"))
        rate = rate_of(times * seconds) if seconds else None
        steps = np.diff(times)
        if not np.isfinite(times).all() or (
            len(steps) and steps.max() > max(1.6 * steps.mean(), MAX_TIME_ERROR * times[-1])
        ):
            raise InputError("the report's times have a gap: it is cut short or lines are missing")
    # "B-JP-01 -M1A" is the equipment's code and then the point's.
    machine, _, point = fields.get("point", "").rpartition("-")
    when = fields.get("time", "")
    return Record(
        [FileChannel(values, point.strip() or None, fields.get("unit"), rate and float(f"{rate:.5g}"))],
        machine.strip() or fields.get("equipment"),
        timestamp(when, order or date_order_of([when])),
    )
