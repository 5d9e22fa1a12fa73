"""Excel workbooks. Every visible sheet with a table of samples is read as its CSV would be."""

import re
import zipfile
from collections.abc import Iterator
from datetime import date, time
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
from python_calamine import CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from rotorwatch.errors import InputError
from rotorwatch.formats.content.cells import DecimalMark, decimal_mark_of
from rotorwatch.formats.content.record import Record
from rotorwatch.formats.content.timebase import MIN_RECORD_SAMPLES
from rotorwatch.formats.limits import MAX_WORKBOOK_CELLS, refuse_above
from rotorwatch.formats.options import SignalOptions
from rotorwatch.formats.readers.arrays import refuse_zip_bomb
from rotorwatch.formats.tables.delimited import Row
from rotorwatch.formats.tables.layout import records_of

_ROWS_A_BLOCK = 256


def _refuse_oversized(path: Path) -> None:
    """A sheet is loaded as a full rectangle, so one cell far from the others can exhaust memory."""
    with zipfile.ZipFile(path) as archive:
        refuse_zip_bomb(archive)
        for name in archive.namelist():
            if "sheet" in name and name.endswith(".xml"):
                sheet = archive.read(name)
                letters = set(re.findall(rb"""\br=["']([A-Za-z]{1,7})""", sheet))
                columns = max((int(found, 36) for found in letters), default=0)
                rows = max(map(int, set(re.findall(rb"""\br=["'][A-Za-z]*(\d{1,12})""", sheet))), default=0)
                refuse_above(MAX_WORKBOOK_CELLS, rows * _column_number(columns), "cells in a sheet")


def _column_number(base_36: int) -> int:
    """Of a column's letters read as a number in base 36, in which A is 10."""
    return 26 * _column_number(base_36 // 36) + base_36 % 36 - 9 if base_36 else 0


def _cell(value: Any, mark: DecimalMark) -> str:
    if isinstance(value, date | time):
        return value.isoformat()
    return f"{value:.17g}".replace(".", mark) if isinstance(value, float) else str(value).strip()


def _rows(sheet: list[list[Any]], mark: DecimalMark) -> Iterator[Row]:
    for start in range(0, len(sheet), _ROWS_A_BLOCK):
        rows = sheet[start : start + _ROWS_A_BLOCK]
        if set(map(type, chain.from_iterable(rows))) == {float}:
            yield start + 1, np.array(rows)
        else:
            yield from (
                (line, [_cell(value, mark) for value in row]) for line, row in enumerate(rows, start + 1)
            )


def visible_sheets(path: Path) -> Iterator[tuple[str, list[list[Any]]]]:
    _refuse_oversized(path)
    with path.open("rb") as file, CalamineWorkbook.from_filelike(file) as workbook:
        for sheet in workbook.sheets_metadata:
            if sheet.typ == SheetTypeEnum.WorkSheet and sheet.visible == SheetVisibleEnum.Visible:
                cells = workbook.get_sheet_by_name(sheet.name, load_merged_cells=False)
                yield sheet.name, cells.to_python(skip_empty_area=False)


def read_workbook(path: Path, options: SignalOptions) -> Iterator[Record]:
    for name, rows in visible_sheets(path):
        if len(rows) < MIN_RECORD_SAMPLES and sum(map(len, rows[-1:])) < MIN_RECORD_SAMPLES:
            continue  # a cover or a sheet of notes
        mark = decimal_mark_of(cell for row in rows[-100:] for cell in row[:50] if isinstance(cell, str))
        try:
            yield from records_of(_rows(rows, mark), mark, options)
        except InputError as error:
            raise InputError(f"sheet {name!r}: {error}") from error
