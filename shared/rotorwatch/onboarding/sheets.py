"""An instrument list's tables, from CSV or a workbook, without the titles and gaps around them."""

import csv
import io
import json
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

from rotorwatch.errors import InputError
from rotorwatch.formats.content.labels import key, tidy
from rotorwatch.formats.limits import refuse_above
from rotorwatch.onboarding.columns import Column, columns_of

MAX_LIST_BYTES = 20_000_000
MAX_ROWS = 100_000
MAX_COLUMNS = 200
MAX_TITLE_ROWS = 50
_NEEDED = {"machine.name", "point.name"}

Rows = list[tuple[str, list[str]]]
"""Each with its place, such as "line 7"."""


class Table(NamedTuple):
    headings: list[str]
    columns: dict[str, list[Column]]
    rows: Rows


def tables_of(path: Path, told: Mapping[str, str]) -> list[Table]:
    refuse_above(MAX_LIST_BYTES, path.stat().st_size, "bytes")
    if path.suffix.lower() in (".xlsx", ".xlsm"):
        tables = [table for rows in _sheets(path) if (table := _table(rows, told))]
    else:
        content = path.read_bytes()
        text = content.decode(json.detect_encoding(content), errors="replace")
        if "\0" in text.rstrip("\0"):
            raise InputError("not text: save the list as CSV or .xlsx")
        tries = (_table(_lines(text, separator), told) for separator in ",;\t|")
        tables = sorted(filter(None, tries), key=lambda table: len(table.columns))[-1:]
    if not tables:
        raise InputError(
            "no row of headings with a machine and a point, such as Machine and Tag; "
            'name yours with --column "HEADING=machine" and --column "HEADING=point"'
        )
    return tables


def _lines(text: str, separator: str) -> Iterator[tuple[str, list[str]]]:
    reader, line = csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True), 1
    try:
        for cells in reader:
            if any(cell.count("\n") > 1 and cell.count(separator) > 3 for cell in cells) or (
                len(cells) > 1 and cells[-1].endswith("\n") and separator in cells[-1]
            ):
                raise InputError(f"line {line}: a quotation mark is not closed")
            yield f"line {line}", cells
            line = reader.line_num + 1
    except csv.Error as error:
        raise InputError(f"line {line}: {error}; is a quotation mark not closed?") from error


def _sheets(path: Path) -> Iterator[Iterator[tuple[str, list[str]]]]:
    from rotorwatch.formats.readers.workbook import visible_sheets

    try:
        sheets = list(visible_sheets(path))
    except (InputError, OSError):
        raise
    except Exception as error:  # the workbook's libraries raise every kind
        raise InputError(f"damaged, or not a workbook: {tidy(str(error)):.160}") from error
    for name, rows in sheets:
        yield ((f"{tidy(name)} row {row}", list(map(_text, cells))) for row, cells in enumerate(rows, 1))


def _text(value: object) -> str:
    """A number gets an exponent, so that 1.125 cannot pass for a thousand and more."""
    if isinstance(value, float):
        return (
            f"{value:.0f}"
            if value.is_integer()
            else f"{value:.12g}" + "e0" * (round(value, 3) == value != round(value, 2))
        )
    return str(value)


def _table(lines: Iterator[tuple[str, list[str]]], told: Mapping[str, str]) -> Table | None:
    rows: Rows = []
    start = None
    for place, cells in lines:
        if not any(cells := [tidy(cell) for cell in cells[:MAX_COLUMNS]]):
            continue
        if start is None and columns_of(cells, [], told).keys() >= _NEEDED:
            start = len(rows)
        rows.append((place, cells))
        if start is None and len(rows) > MAX_TITLE_ROWS:
            break
        refuse_above(MAX_ROWS, len(rows), "rows")
    if start is None:
        return None
    headings, rows = rows[start][1], rows[start + 1 :]
    rows = [row for row in rows if list(map(key, row[1])) != list(map(key, headings))]  # again on each page
    columns = columns_of(headings, [cells for _, cells in rows], told)
    below = dict(enumerate(rows[0][1])) if rows else {}
    if not any(below.get(column.index_) for field in _NEEDED for column in columns.get(field, ())):
        rows = rows[1:]  # a row of units
        headings = [
            f"{heading} ({below[i].strip('()[]')})" if below.get(i) else heading
            for i, heading in enumerate(headings)
        ]
        columns = columns_of(headings, [cells for _, cells in rows], told)
    return Table(headings, columns, rows) if columns.keys() >= _NEEDED else None
