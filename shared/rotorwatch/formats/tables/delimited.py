"""Delimited text as rows of cells, with each long run of plain numbers parsed at once into an array."""

import csv
import io
import re
from collections import Counter
from collections.abc import Generator, Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from rotorwatch.errors import InputError
from rotorwatch.formats.content.cells import DecimalMark, decimal_mark_of
from rotorwatch.formats.content.record import Values
from rotorwatch.formats.limits import MAX_HEADER_LINES

Row = tuple[int, list[str] | Values]
"""A line number, and that line's cells or the numbers of the lines that start there."""

_MIN_RUN_BYTES = 200
_IS_TEXT = bytes(byte not in b"0123456789+-.,;|eE \t\n" for byte in range(256))


@dataclass(frozen=True)
class Dialect:
    separator: str | None
    """None where spaces separate, or there is one column."""
    mark: DecimalMark


def dialect_of(data: bytes) -> Dialect:
    """Judged on the lines of numbers, since titles and names hold any punctuation."""
    lines = data.decode(errors="replace").split("\n")[:-1][: 2 * MAX_HEADER_LINES]
    numeric = [line for line in lines if re.match(r"""[\s",;]*[-+\u2212]?[.,]?\d""", line)] or lines
    numeric = [line[:2000] for line in numeric[-200:]]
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
    if dialect.separator and run.endswith(trailing := f"{dialect.separator}\n".encode()):
        run = run.replace(trailing, b"\n")
    if len(run) < _MIN_RUN_BYTES or run.isspace():
        return None
    if dialect.mark == ",":
        if b"." in run or dialect.separator == ",":
            return None
        run = run.replace(b",", b".")
    try:
        return np.loadtxt(io.BytesIO(run), delimiter=dialect.separator, ndmin=2, comments=None)
    except ValueError:
        return None


def plain_lines(data: bytes) -> bytes:
    """With a bare newline after every line."""
    if b"\r" in data:
        data = data.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    return data if data.endswith(b"\n") else data + b"\n"


def rows_of(chunks: Iterable[bytes], dialect: Dialect) -> Iterator[Row]:
    """Each chunk is whole lines of UTF-8."""
    line_number = 1
    for chunk in map(plain_lines, chunks):
        if (table := _even_rows(chunk, dialect)) is None:
            line_number = yield from _mixed_rows(chunk, dialect, line_number)
        else:
            yield line_number, table
            line_number += len(table)


def _even_rows(data: bytes, dialect: Dialect) -> Values | None:
    """Nothing but numbers, as many on every line. They are parsed as one line, which is a third quicker."""
    separator = dialect.separator or " "
    gaps = data.translate(None, b"0123456789+-eE" + dialect.mark.encode())
    width = gaps.find(b"\n") + 1
    if gaps != (separator * (width - 1) + "\n").encode() * (len(gaps) // width):
        return None
    numbers = _numbers(data[:-1].replace(b"\n", separator.encode()), Dialect(separator, dialect.mark))
    return None if numbers is None else numbers.reshape(-1, width)


def _mixed_rows(data: bytes, dialect: Dialect, line_number: int) -> Generator[Row, None, int]:
    """Lines with text one by one, and the runs of numbers between them. Returns the next line's number."""
    position, is_text = 0, data.translate(_IS_TEXT)
    while position < len(data):
        text_at = is_text.find(1, position)
        end = len(data) if text_at < 0 else data.rfind(b"\n", position, text_at) + 1
        if end <= position:
            end = data.index(b"\n", position) + 1
            # A quoted cell may hold a line break.
            if data.count(b'"', position, end) % 2 and (closing := data.find(b'"', end, end + 200)) > 0:
                end = data.index(b"\n", closing) + 1
            line = data[position:end].decode(errors="replace")
            if line.count("\0") > len(line) / 10 + 8:
                raise InputError("not text, and its extension names no other format that is read")
            yield line_number, _cells(line.replace("\n", " "), dialect.separator)
        elif (numbers := _numbers(data[position:end].rstrip(b"\n") + b"\n", dialect)) is not None:
            yield line_number, numbers
        else:
            for offset, line in enumerate(data[position:end].decode().split("\n")[:-1]):
                yield line_number + offset, _cells(line, dialect.separator)
        line_number += data.count(b"\n", position, end)
        position = end
    return line_number
