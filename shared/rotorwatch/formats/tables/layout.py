"""Tables of samples, from text or a workbook: what their headings say, and which way they lie."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from datetime import UTC, datetime

import numpy as np

from rotorwatch.errors import InputError
from rotorwatch.formats.content.cells import DecimalMark, date_order_of, looks_like_time, number, timestamp
from rotorwatch.formats.content.facts import Facts, fact_named
from rotorwatch.formats.content.labels import is_unit, key, name_and_unit, purpose, tidy
from rotorwatch.formats.content.record import FileChannel, Record, Values
from rotorwatch.formats.limits import MAX_CHANNELS, refuse_above
from rotorwatch.formats.options import DateOrder, SignalOptions
from rotorwatch.formats.tables import system1
from rotorwatch.formats.tables.delimited import Row
from rotorwatch.formats.tables.sections import MIN_ROW_RECORD, Section, not_a_number, sections_of

_BLOCKS_A_RECORD = 8
_NUMBER_OR_DATE = re.compile(r"[-.,]?\d|n/a|(\w+,? ){1,2}\d\d?,? \d{4}\b", re.IGNORECASE)
_WORD_AND_NUMBER = re.compile(r"[^\d:=\s]{1,20} [-+]?\d+([.,]\d{2,})?")


@dataclass
class _Heading:
    pairs: list[tuple[str, str]]
    labels: list[tuple[str | None, str | None]]
    """Each column's name and unit."""


def _pair(cells: list[str]) -> tuple[str, str]:
    """From "rpm,1200", "# rpm: 1200" or "Sample Rate,2560,Hz". Words in further cells are remarks."""
    cells = [tidy(cell) for cell in cells[:64] if cell]
    label, *inline = re.split(r"[:=]", " ".join(cells), maxsplit=1)
    if inline and (fact_named(label) or not fact_named(cells[0])):
        value = inline[0].strip()
    else:
        further = [cell for cell in cells[2:] if cell[:1].isdigit() or is_unit(cell)]
        label, value = cells[0], " ".join(dict.fromkeys(cells[1:2] + further))
    return label.lstrip("#% "), value


def _fit(cells: list[str], width: int) -> list[str]:
    """A heading line as one label a column, where spaces cut it in more places than that."""
    if cells[0] in ("#", "%"):
        cells = cells[1:]
    joined: list[str] = []
    for cell in cells:
        if joined and len(cells) > width and cell[:1] in ("(", "["):
            joined[-1] += f" {cell}"
        else:
            joined.append(cell)
    return [cell.lstrip("#%") for cell in joined]


def _is_pair(cells: list[str], width: int) -> bool:
    """Whether the line above the numbers is `key,value` and not their names, as "speed,VT-1" would be."""
    label, value = _pair(cells)
    fact = fact_named(label)
    if fact is None:  # such as "Data Length,8000"
        is_value = re.fullmatch(r"[-+]?[\d.,]+(e[-+]?\d+)?", value, re.IGNORECASE) or looks_like_time(value)
        named = (
            len(cells) == 2 == width
            and re.match(r"[^\W\d]\D+$", label)
            and purpose(*name_and_unit(label)) == "signal"
        )
        return bool(is_value and named and not name_and_unit(label)[1])
    if not value:
        return False
    if fact in ("unit", "time_unit", "machine", "point"):
        return len(cells) <= 2 or len(cells) != width or fact == "unit"
    return bool(_NUMBER_OR_DATE.match(value)) and len(cells) < MIN_ROW_RECORD


def _units(cells: list[str], width: int) -> list[str]:
    """The line as a row of units, if it is one."""
    filled = [cell for cell in _fit(cells, width) if cell.strip("-")]
    return (
        _fit(cells, width)
        if not _is_pair(cells, width) and sum(map(is_unit, filled)) > len(filled) / 2
        else []
    )


def _names(line: int, cells: list[str], section: Section, mark: DecimalMark) -> list[str]:
    """The line as the columns' names, if it is that and not a title or a `key,value` line."""
    width = section.width
    if _is_pair(cells, width):
        return []
    cells = _fit(cells, width)
    first, *rest = [" ".join(cells)] if width == 1 or not cells else cells
    above = section.heading[-2][1] if len(section.heading) > 1 else []
    below_names = len(above) == width and not _is_pair(above, width)
    dirty = _WORD_AND_NUMBER.fullmatch(first) if below_names else None
    if dirty and all(number(cell, mark) is not None for cell in rest) and (dirty[1] or rest):
        raise not_a_number(line, first)
    if width >= MIN_ROW_RECORD:
        return cells if len(cells) == width else []
    if any(mark in cell and number(cell, mark) is not None for cell in cells):
        return []
    if width == 1 < len(cells) and purpose(*name_and_unit(cells[0])) != "time":
        return [" ".join(cells)] if any(map(is_unit, cells[1:])) else []
    if 1 < len(cells) < width and not section.text_columns:
        if any(cell and number(cell, mark) is not None for cell in cells):
            return []
        raise InputError(f"line {line} names {len(cells)} columns, but rows below it have {width}")
    return cells if len(cells) > 1 or width == 1 else []


def _heading(section: Section, mark: DecimalMark) -> _Heading:
    lines = [(line, cells) for line, cells in section.heading if re.search(r"\w|%", "".join(cells))]
    units = _units(lines[-1][1], section.width) if len(lines) > 1 else []
    lines = lines[:-1] if units else lines
    names = _names(*lines[-1], section, mark) if lines else []
    lines = lines[:-1] if names else lines
    labels: list[tuple[str | None, str | None]] = []
    for i in range(len(names) if section.width >= MIN_ROW_RECORD else max(section.width, len(names))):
        name, unit = name_and_unit(names[i]) if i < len(names) else ("", None)
        below = tidy(units[i]).strip("()[]- ") if i < len(units) else ""
        labels.append((name or None, unit or below or None))
    return _Heading([_pair(cells) for _, cells in lines], labels)


def _elapsed(texts: list[str], order: DateOrder | None) -> tuple[Values, datetime | None]:
    """Seconds since the first of a column of dates or clock times, and that first one."""
    if re.fullmatch(r"\d\d?:\d\d:[\d.,]+", texts[0]):
        return _elapsed([text and f"1970-01-01 {text}" for text in texts], order)[0], None
    order = order or date_order_of(texts)
    times = [timestamp(text, order) for text in texts]
    aware = [time and (time if time.tzinfo else time.replace(tzinfo=UTC)) for time in times]
    seconds = [(time - aware[0]).total_seconds() if time and aware[0] else np.nan for time in aware]
    return np.array(seconds), times[0]


def _not_numbers(column: str | int, texts: list[str]) -> InputError:
    return InputError(f"column {column}: {tidy(texts[0])!r:.50} is not a number")


def _by_column(section: Section, heading: _Heading, facts: Facts, order: DateOrder | None) -> Record:
    refuse_above(MAX_CHANNELS, len(heading.labels), "columns")
    columns, channels, started = section.take_columns(), [], None
    for i, (name, unit) in enumerate(heading.labels):
        texts = section.text_columns.get(i)
        values = columns[i] if i < len(columns) else np.full(section.rows, np.nan)
        if texts is None:
            if name or not (np.isnan(values[0]) and np.isnan(values).all()):
                channels.append(FileChannel(values, name, unit))
        elif texts and len(texts) == section.rows and looks_like_time(texts[0]) and ":" in texts[0]:
            values, started = _elapsed(texts, order)
            channels.append(FileChannel(values, "time", "s"))
        elif texts and (unit or np.isfinite(values).mean() > 0.5 or re.match(r"[-(]?\d*[.,]\d", texts[0])):
            raise _not_numbers(name or i + 1, texts)
    record = facts.describe(channels, order)
    return replace(record, measured_at=record.measured_at or started)


def _by_row(section: Section, heading: _Heading, facts: Facts, order: DateOrder | None) -> Iterator[Record]:
    blocks = section.blocks()
    for i, texts in section.text_columns.items():
        if texts and any(np.isfinite(block[:, i]).any() for block in blocks):
            raise _not_numbers(i + 1, texts)
    # A data frame is saved with its columns' numbers above and its rows' numbers beside.
    top = blocks[0][0]
    if np.all(np.diff(top[1:]) == 1):
        blocks[0] = blocks[0][1:]
    left = np.concatenate([block[:, 0] for block in blocks])
    numbered = np.isnan(top[0]) and len(left) < section.rows
    numbered |= len(left) > 2 and bool(np.all(np.diff(left) == 1))
    named = {
        i: purpose(*label) for i, label in enumerate(heading.labels) if not re.search(r"\d", label[0] or "0")
    }
    beside = {*section.text_columns, *named, *([0] if numbered else [])}
    speed = next((i for i, use in named.items() if use == "speed" and i < section.width), None)
    for start in range(0, len(blocks), _BLOCKS_A_RECORD):
        if len(block := np.concatenate(blocks[start : start + _BLOCKS_A_RECORD])):
            channels = [
                FileChannel(
                    np.delete(block, [i for i in beside if i < section.width], axis=1) if beside else block
                )
            ]
            if speed is not None:
                channels.append(FileChannel(block[:, speed : speed + 1], *heading.labels[speed]))
            yield facts.describe(channels, order)


def records_of(rows: Iterable[Row], mark: DecimalMark, options: SignalOptions) -> Iterator[Record]:
    sections = sections_of(rows, mark)
    headings = [_heading(section, mark) for section in sections]
    dates = (
        value for heading in headings for label, value in heading.pairs if fact_named(label) == "measured_at"
    )
    order = options.date_order or date_order_of(dates)
    # A line that an option overrides need not be readable.
    overridden = {fact for fact in ("rpm", "sample_rate", "samples_per_rev") if getattr(options, fact)}
    held: Record | None = None
    for section, heading in zip(sections, headings, strict=True):
        facts = Facts((pair for pair in heading.pairs if fact_named(pair[0]) not in overridden), mark)
        if section.width >= MIN_ROW_RECORD:
            yield from _by_row(section, heading, facts, order)
            continue
        record = _by_column(section, heading, facts, order)
        stated = {key(label): value for label, value in heading.pairs}
        if not system1.is_export(stated):
            yield record
            continue
        try:
            record = system1.described(record, stated, mark, last=section is sections[-1])
        except InputError:
            yield from filter(None, [held])
            raise
        if held and system1.simultaneous(held, record):
            record = replace(held, channels=[*held.channels, *record.channels])
        elif held:
            yield held
        held = record
    if held:
        yield held
