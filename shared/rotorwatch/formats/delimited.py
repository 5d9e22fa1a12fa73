"""Delimited text as rows of cells, with each long run of plain numbers parsed at once into an array."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from rotorwatch.errors import InputError
from rotorwatch.formats.cells import DecimalMark, decimal_mark_of
from rotorwatch.formats.record import Values

Row = tuple[int, list[str] | Values]
"""A line number, and that line's cells or the numbers of the lines that start there."""

_SNIFFED_BYTES = 100_000
_RUN_BYTES = 1 << 20
_MIN_RUN_BYTES = 200
_PLAIN = b"0123456789+-.,;|eE \t\n"
_NOT_PLAIN = re.compile(b"[^%b]" % re.escape(_PLAIN))


@dataclass(frozen=True)
class Dialect:
    separator: str | None
    """None where spaces separate, or there is one column."""
    mark: DecimalMark


def dialect_of(data: bytes) -> Dialect:
    """Judged on the lines of numbers, since titles and names hold any punctuation."""
    lines = data[:_SNIFFED_BYTES].decode(errors="replace").split("\n")
    numeric = [line for line in lines if re.match(r"""[\s",;]*[-+\u2212]?[.,]?\d""", line)] or lines
    numeric = numeric[-200:]
    unquoted = [re.sub(r'"[^"]*"', "0", line) for line in numeric]
    counts = Counter(s for line in unquoted for s in ";\t|," if s in line)
    separator = next((s for s in ";\t|," if counts[s] > len(numeric) / 2), None)
    if separator == "," and _commas_are_decimal(unquoted):
        separator = None
    return Dialect(
        separator, decimal_mark_of(cell for line in numeric for cell in _cells(line, separator)[:50])
    )


def _commas_are_decimal(lines: list[str]) -> bool:
    """Whole numbers never start with a zero or equal minus zero, so "3,07" and "-0,5" are one number each."""
    text = "\n".join(lines)
    if "." in text or re.search(r",\d+,|,[-+ ]", text):
        return False
    return bool(re.search(r",0\d|-0,|\d[eE][-+]|,\d+ +-?\d", text))


def _cells(line: str, separator: str | None) -> list[str]:
    if separator is None:
        if re.search(r"[^\W\deE]", line):  # text is split at punctuation if it has any
            separator = next((s for s in ";\t," if s in line), None)
        if separator is None:
            return [cell.strip('"') for cell in line.split()]
    if '"' not in line:
        return [cell.strip() for cell in line.split(separator)]
    try:
        return [cell.strip() for cell in next(csv.reader([line], delimiter=separator, skipinitialspace=True))]
    except csv.Error:
        return [line]


def _numbers(run: bytes, dialect: Dialect) -> Values | None:
    if dialect.mark == ",":
        if b"." in run or dialect.separator == ",":
            return None
        run = run.replace(b",", b".")
    if dialect.separator and run.endswith(trailing := f"{dialect.separator}\n".encode()):
        run = run.replace(trailing, b"\n")
    if not run.strip():
        return None
    try:
        return np.loadtxt(io.BytesIO(run), delimiter=dialect.separator, ndmin=2, comments=None)
    except ValueError:
        return None


def rows_of(data: bytes, dialect: Dialect) -> Iterator[Row]:
    """`data` is UTF-8 with a newline after every line."""
    position, line_number = 0, 1
    while position < len(data):
        end = data.index(b"\n", min(position + _RUN_BYTES, len(data) - 1)) + 1
        if text := _NOT_PLAIN.search(data, position, end):
            end = data.rfind(b"\n", position, text.start()) + 1
        if end <= position:
            end = data.index(b"\n", position) + 1
            # A quoted cell may hold a line break.
            if data.count(b'"', position, end) % 2 and (closing := data.find(b'"', end, end + 200)) > 0:
                end = data.index(b"\n", closing) + 1
            line = data[position:end].decode(errors="replace")
            if "\0" in line and line.count("\0") > len(line) / 10 + 8:
                raise InputError("not text, and its extension names no other format that is read")
            yield line_number, _cells(line.replace("\n", " "), dialect.separator)
        elif (
            end - position >= _MIN_RUN_BYTES
            and (numbers := _numbers(data[position:end], dialect)) is not None
        ):
            yield line_number, numbers
        else:
            for offset, line in enumerate(data[position:end].decode().split("\n")[:-1]):
                yield line_number + offset, _cells(line, dialect.separator)
        line_number += data.count(b"\n", position, end)
        position = end
