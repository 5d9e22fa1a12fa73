"""Tables of samples, from text or a workbook: what their headings say, and which way they lie."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from datetime import datetime

import numpy as np

from rotorwatch.errors import InputError
from rotorwatch.formats import system1
from rotorwatch.formats.cells import DecimalMark, date_order_of, looks_like_time, number, timestamp
from rotorwatch.formats.delimited import Row
from rotorwatch.formats.facts import Facts, fact_named
from rotorwatch.formats.labels import is_unit, key, name_and_unit, purpose, tidy
from rotorwatch.formats.options import DateOrder
from rotorwatch.formats.record import Channel, Record, Values
from rotorwatch.formats.sections import MIN_ROW_RECORD, Section, not_a_number, sections_of

_EPOCH = datetime.fromisoformat("1970-01-01")


@dataclass
class _Heading:
    pairs: list[tuple[str, str]]
    labels: list[tuple[str | None, str | None]]
    """Each column's name and unit."""


def _pair(cells: list[str]) -> tuple[str, str]:
    """From "rpm,1200", "# rpm: 1200" or "Sample Rate,2560,Hz"."""
    cells = [tidy(cell) for cell in cells[:64] if cell]
    label, *inline = re.split(
        r"[:=]", " ".join(cells) if re.search(r"[:=]", " ".join(cells[:4])) else cells[0], maxsplit=1
    )
    if inline and (fact_named(label) or not fact_named(cells[0])):
        return label.lstrip("#% "), re.sub(r"^(\d{1,3}) (\d{3})\b", r"\1\2", inline[0].strip())
    if len(cells) > 2 and re.fullmatch(r"\d{1,3} \d{3}\b.*", " ".join(cells[1:3])) and cells[1] != cells[2]:
        return cells[0], "".join(cells[1:])  # a thousands comma that was not quoted
    return cells[0].lstrip("#% "), " ".join(dict.fromkeys(cells[1:]))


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


def _is_pair(cells: list[str], width: int, mark: DecimalMark) -> bool:
    label, value = _pair(cells)
    fact = fact_named(label)
    if fact is None or not value:
        return False
    if fact in ("unit", "time_unit", "machine", "point"):
        return len(cells) <= 2 or len(cells) != width or fact == "unit"
    return len(cells) != width or bool(re.match(r"\d|n/a|\w+ \d+,? \d{4}", value, re.IGNORECASE))


def _heading(section: Section, mark: DecimalMark) -> _Heading:
    lines = [(line, cells) for line, cells in section.heading if re.search(r"\w|%", "".join(cells))]
    width = section.width
    units: list[str] = []
    names: list[str] = []
    if len(lines) > 1 and len(cells := _fit(lines[-1][1], width)) <= width:
        filled = [cell for cell in cells if cell.strip("-")]
        if not _is_pair(lines[-1][1], width, mark) and sum(map(is_unit, filled)) > len(filled) / 2:
            units, lines = cells, lines[:-1]
    if lines and not _is_pair(lines[-1][1], width, mark):
        line, cells = lines[-1]
        cells = _fit(cells, width)
        if width == 1 and len(cells) > 1 and any(is_unit(cell) for cell in cells[1:]):
            cells = [" ".join(cells)]
        numeric = [cell for cell in cells if cell and number(cell, mark) is not None]
        if len(cells) == width < MIN_ROW_RECORD and any(mark in cell for cell in numeric) and len(lines) > 1:
            if len(lines[-2][1]) == width and not fact_named(lines[-2][1][0]):
                raise not_a_number(line, next(cell for cell in cells if cell not in numeric))
        elif len(cells) == width or (len(cells) > width > 1 and not numeric):
            names, lines = cells, lines[:-1]
        elif 1 < len(cells) < width < MIN_ROW_RECORD and not numeric and not section.text_columns:
            raise InputError(f"line {line} names {len(cells)} columns, but rows below it have {width}")
        elif section.text_columns and len(cells) > 1 and not numeric:
            names, lines = cells, lines[:-1]
    labels: list[tuple[str | None, str | None]] = []
    for i in range(max(width, len(names)) if width < MIN_ROW_RECORD else len(names)):
        name, unit = name_and_unit(names[i]) if i < len(names) else ("", None)
        below = tidy(units[i]).strip("()[]- ") if i < len(units) else ""
        labels.append((name or None, unit or below or None))
    return _Heading([_pair(cells) for _, cells in lines], labels)


def _elapsed(texts: list[str], order: DateOrder | None) -> tuple[Values, datetime | None]:
    """Seconds since the first of a column of dates or clock times, and that first one."""
    if all(re.fullmatch(r"\d\d?:\d\d:[\d.,]+", text) for text in texts[:1]):
        return _elapsed([f"1970-01-01 {text}" for text in texts], order)[0], None
    order = order or date_order_of(texts)
    times = [timestamp(text, order) for text in texts]
    seconds = [
        (t.replace(tzinfo=None) - _EPOCH - (t.utcoffset() or _EPOCH - _EPOCH)) if t else None for t in times
    ]
    start = seconds[0] or _EPOCH - _EPOCH
    return np.array([np.nan if s is None else (s - start).total_seconds() for s in seconds]), times[0]


def _by_column(section: Section, heading: _Heading, facts: Facts, order: DateOrder | None) -> Record:
    columns = np.concatenate([block.T for block in section.blocks()], axis=1)
    channels, started = [], None
    for i, (name, unit) in enumerate(heading.labels):
        texts = section.text_columns.get(i)
        values = columns[i] if i < len(columns) else np.full(section.rows, np.nan)
        if texts is None:
            if name or not np.isnan(values).all():
                channels.append(Channel(values, name, unit))
        elif len(texts) == section.rows and looks_like_time(texts[0]) and ":" in texts[0]:
            values, started = _elapsed(texts, order)
            channels.append(Channel(values, "time", "s"))
        elif texts and (unit or np.isfinite(values).mean() > 0.5 or re.match(r"[-(]?\d*[.,]\d", texts[0])):
            raise InputError(f"column {name or i + 1}: {tidy(texts[0])!r:.50} is not a number")
    record = facts.describe(channels, order)
    return replace(record, measured_at=record.measured_at or started)


def _by_row(section: Section, heading: _Heading, facts: Facts, order: DateOrder | None) -> Iterator[Record]:
    blocks = section.blocks()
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
    for block in blocks:
        if len(block):
            channels = [
                Channel(
                    np.delete(block, [i for i in beside if i < section.width], axis=1) if beside else block
                )
            ]
            if speed is not None:
                channels.append(Channel(block[:, speed : speed + 1], *heading.labels[speed]))
            yield facts.describe(channels, order)


def records_of(rows: Iterable[Row], mark: DecimalMark, order: DateOrder | None) -> Iterator[Record]:
    sections = sections_of(rows, mark)
    headings = [_heading(section, mark) for section in sections]
    dates = (
        value for heading in headings for label, value in heading.pairs if fact_named(label) == "measured_at"
    )
    order = order or date_order_of(dates)
    held: Record | None = None
    for section, heading in zip(sections, headings, strict=True):
        facts = Facts(heading.pairs, mark)
        if section.width >= MIN_ROW_RECORD:
            yield from _by_row(section, heading, facts, order)
            continue
        record = _by_column(section, heading, facts, order)
        stated = {key(label): value for label, value in heading.pairs}
        if not system1.is_export(stated):
            yield record
            continue
        record = system1.described(record, stated, mark)
        if held and system1.simultaneous(held, record):
            record = replace(held, channels=[*held.channels, *record.channels])
        elif held:
            yield held
        held = record
    if held:
        yield held
