"""Rows of cells, cut into sections: some lines of text, then the numbers below them."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

import numpy as np

from rotorwatch.errors import InputError
from rotorwatch.formats.content.cells import DecimalMark, is_missing, looks_like_time, number
from rotorwatch.formats.content.labels import key, purpose
from rotorwatch.formats.content.record import Values
from rotorwatch.formats.limits import MAX_HEADER_LINES, refuse_above
from rotorwatch.formats.tables.delimited import Row

MIN_ROW_RECORD = 128
"""A table this wide holds a record a row; a narrower one a channel a column."""
_LABELLED_RUN = 48
"""So many like rows of a label and numbers are data, where fewer are `key,value` lines."""
_ROWS_A_BLOCK = 4096
_MAX_PADDING = 4
"""Short rows are padded with NaN, but not until the table is this many times its text."""


@dataclass
class Section:
    heading: list[tuple[int, list[str]]] = field(default_factory=list)
    text_columns: dict[int, list[str]] = field(default_factory=dict)
    """Columns of labels or times. Their place among the numbers holds NaN."""
    rows: int = 0
    width: int = 0
    _blocks: list[Values] = field(default_factory=list)
    _exact: dict[int, dict[int, Values]] = field(default_factory=dict)
    """By column and block."""
    _pending: list[list[float]] = field(default_factory=list)
    _cells: int = 0

    def add_block(self, block: Values) -> None:
        self._flush()
        self._keep(block)
        self._grow(*block.shape)

    def _keep(self, block: Values) -> None:
        """In single precision, with an exact copy of each column that climbs as times do."""
        if block.shape[1] < MIN_ROW_RECORD:
            start = block[:50]
            falls = (start[1:] < start[:-1]).sum(axis=0)
            for index in np.flatnonzero(falls <= 2).tolist():
                self._exact.setdefault(index, {})[len(self._blocks)] = block[:, index].copy()
        self._blocks.append(block.astype(np.float32))

    def add_row(self, line: int, cells: list[str], values: list[float | None]) -> None:
        if not self.rows:
            self.text_columns = {i: [] for i, value in enumerate(values) if value is None}
        for i, texts in self.text_columns.items():
            if i < len(cells):
                texts.append(cells[i])
        for i, value in enumerate(values):
            if value is None and i not in self.text_columns:
                if i < self.width:
                    raise not_a_number(line, cells[i])
                self.text_columns[i] = []  # a remark beside the table
        self._pending.append([math.nan if value is None else value for value in values])
        self._grow(1, len(values))
        if len(self._pending) == _ROWS_A_BLOCK:
            self._flush()

    def _grow(self, rows: int, width: int) -> None:
        self.rows, self.width, self._cells = (
            self.rows + rows,
            max(self.width, width),
            self._cells + rows * width,
        )
        if self.rows * self.width > _MAX_PADDING * self._cells + 1_000_000:
            raise InputError("the rows differ too much in length to be a table")

    def _flush(self) -> None:
        if self._pending:
            width = max(map(len, self._pending))
            self._keep(np.array([row + [math.nan] * (width - len(row)) for row in self._pending]))
            self._pending = []

    def blocks(self) -> list[Values]:
        """The numbers, a few thousand rows a block, all padded to the section's width."""
        self._flush()
        self._blocks = [
            block
            if block.shape[1] == self.width
            else np.pad(block, ((0, 0), (0, self.width - block.shape[1])), constant_values=math.nan)
            for block in self._blocks
        ]
        return list(self._blocks)

    def take_columns(self) -> list[Values]:
        """The numbers by column. The blocks are given up, so that the table is not held twice."""
        blocks, columns = self.blocks(), list[Values]()
        self._blocks = []
        for index in range(self.width):
            exact = self._exact.pop(index, {})
            parts = [exact.get(number, block[:, index]) for number, block in enumerate(blocks)]
            mostly_exact = 2 * sum(map(len, exact.values())) > self.rows
            columns.append(np.concatenate(parts, dtype=np.float64 if mostly_exact else np.float32))
        return columns


def not_a_number(line: int, cell: str) -> InputError:
    return InputError(f"line {line}: {cell[:40]!r} is not a number")


def _is_data(cells: list[str], values: list[float | None], section: Section) -> bool:
    texts = [i for i, value in enumerate(values) if value is None]
    if not texts:
        return bool(section.rows) or any(cell.strip("-") for cell in cells)  # dashes underline a header
    first = next(i for i, cell in enumerate(cells) if cell)
    numbers = sum(bool(cell) for cell in cells) - len(texts)
    if looks_like_time(cells[first]):
        above = section.heading[-1][1] if section.heading else []
        return bool(numbers or section.rows) or (len(above) > 1 and purpose(above[0], None) == "time")
    if not numbers:
        return False
    if numbers >= MIN_ROW_RECORD or (first != texts[0] and not is_missing(cells[first])):
        return True
    labels = section.text_columns.get(first)
    return bool(section.rows) and (first != texts[0] or bool(labels and not looks_like_time(labels[0])))


def _has_numbers(cells: list[str], mark: DecimalMark) -> bool:
    return any(cell and number(cell, mark) is not None for cell in cells)


def _take_labelled_rows(section: Section, mark: DecimalMark) -> None:
    """Move the heading's last lines into the data if they prove to be rows that begin with a label."""
    run = section.heading[-_LABELLED_RUN:]
    if len(run) == _LABELLED_RUN and all(len(c) == len(run[0][1]) and _has_numbers(c, mark) for _, c in run):
        del section.heading[-_LABELLED_RUN:]
        for line, cells in run:
            section.add_row(line, cells, [number(cell, mark) for cell in cells])


def _cut(rows: Iterable[Row], mark: DecimalMark) -> Iterator[Section]:
    section = Section()
    for line, cells in rows:
        if not isinstance(cells, list):
            section.add_block(cells)
            continue
        while cells and not cells[-1]:
            cells.pop()
        if not cells:
            continue
        values = [number(cell, mark) for cell in cells]
        if _is_data(cells, values, section):
            section.add_row(line, cells, values)
            continue
        if section.rows:
            yield section
            section = Section()
        section.heading.append((line, cells))
        _take_labelled_rows(section, mark)
        if len(section.heading) > MAX_HEADER_LINES:
            raise InputError(
                f"no table of numbers within {MAX_HEADER_LINES} lines of line {section.heading[0][0]}"
            )
    if section.rows:
        yield section


def sections_of(rows: Iterable[Row], mark: DecimalMark) -> list[Section]:
    """A later section repeats something of the first one's heading. Other text among numbers is an error."""
    sections: list[Section] = []
    keys: set[str] = set()
    for section in _cut(rows, mark):
        if len(sections) == 1 and sections[0].rows < 3 and sections[0].width < MIN_ROW_RECORD:
            section.heading[:0] = sections.pop().heading  # a title that happened to be a number
            refuse_above(MAX_HEADER_LINES, len(section.heading), "lines of text above a table")
        own = {key(cells[0]) for _, cells in section.heading}
        if sections and not own & keys:
            line, cells = section.heading[0]
            raise not_a_number(line, next((c for c in cells if number(c, mark) is None), cells[0]))
        keys |= own
        sections.append(section)
    return sections
