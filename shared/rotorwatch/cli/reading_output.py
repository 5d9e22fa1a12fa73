"""How `diagnose` prints its readings: JSON Lines, or a table. Neither holds more than a screenful or two."""

import sys
from collections import Counter
from collections.abc import Sequence
from itertools import zip_longest
from operator import attrgetter

import orjson
import typer

from rotorwatch.verdicts import wording
from rotorwatch.verdicts.reading import Reading

OCCASIONAL_FIELDS = ("reason", "ne107", "note", "gap_v", "orbit", "one_x_compensated")
"""Left out of a line where they do not apply."""
_occasional = attrgetter(*OCCASIONAL_FIELDS)
_NONE_APPLY = (None,) * len(OCCASIONAL_FIELDS)

_EACH_RECORD_UP_TO = 120
"""A file with more readings than this gets a row for each point and verdict, showing the worst."""
_MOST_NOTES = 12
_ROWS_A_TABLE = 240
_HEADER = ("file", "record", "point", "rpm", "verdict", "grade", "overall", "1X", "evidence")
_COLUMNS = (
    wording.rpm,
    wording.verdict,
    wording.grade,
    wording.overall,
    wording.one_x,
    wording.main_evidence,
)
_COLOURS = {"healthy": "green", "fault": "red", "bad_signal": "yellow"}


def _fields(file: str, record: int, reading: Reading) -> dict[str, object]:
    fields: dict[str, object] = {
        "file": file, "record": record, "machine": reading.machine, "point": reading.point,
        "measured_at": reading.measured_at, "rpm": reading.rpm, "state": reading.state,
        "basis": reading.basis, "not_assessed": reading.not_assessed, "faults": reading.faults,
        "overall": reading.overall, "one_x": reading.one_x, "two_x": reading.two_x, "model": reading.model,
        "profile": reading.profile, "position": reading.position,
    }  # fmt: skip
    if (occasional := _occasional(reading)) != _NONE_APPLY:
        named = zip(OCCASIONAL_FIELDS, occasional, strict=True)
        fields.update((name, value) for name, value in named if value is not None)
    return fields


def print_columns(
    header: Sequence[str], rows: Sequence[Sequence[str]], colours: Sequence[str | None] = ()
) -> None:
    """`colours` are for each row's cell under "verdict"."""
    widths = [max(map(len, column)) for column in zip(header, *rows, strict=True)]
    for cells, colour in zip_longest([header, *rows], [None, *colours]):
        padded = zip(header, map(str.ljust, cells, widths), strict=True)
        typer.echo(
            "  ".join(
                typer.style(cell, fg=colour) if name == "verdict" else cell for name, cell in padded
            ).rstrip()
        )
    typer.echo()


class JsonLines:
    def add(self, file: str, records: Sequence[int], readings: Sequence[Reading]) -> None:
        options = orjson.OPT_APPEND_NEWLINE | orjson.OPT_SERIALIZE_NUMPY
        lines = [
            orjson.dumps(_fields(file, record, reading), option=options)
            for record, reading in zip(records, readings, strict=True)
        ]
        sys.stdout.buffer.write(b"".join(lines))

    def end_file(self) -> None:
        sys.stdout.buffer.flush()

    def close(self) -> None:
        """Every line is already out."""


class Table:
    def __init__(self) -> None:
        self._file = ""
        self._each: list[tuple[int, Reading]] = []
        self._tallies: dict[tuple[str, str, str], wording.Tally] = {}
        self._rows: list[tuple[str, tuple[str, ...]]] = []
        self._totals: Counter[str] = Counter()
        self._notes: dict[str, None] = {}
        self._not_assessed: dict[str, None] = {}

    def add(self, file: str, records: Sequence[int], readings: Sequence[Reading]) -> None:
        self._file = file
        if len(self._each) <= _EACH_RECORD_UP_TO:
            self._each += zip(records, readings, strict=True)
        for record, reading in zip(records, readings, strict=True):
            key = (reading.machine, reading.point, wording.verdict(reading))
            if tally := self._tallies.get(key):
                tally.add(reading, record)
            else:
                self._tallies[key] = wording.Tally.of(reading, record)

    def end_file(self) -> None:
        if len(self._each) <= _EACH_RECORD_UP_TO:
            shown = [(str(record), reading) for record, reading in self._each]
        else:
            shown = [
                (f"{t.count} in {t.first}-{t.last}" if t.count > 1 else str(t.first), t.worst)
                for t in self._tallies.values()
            ]
            self._notes["A row for several records shows the worst of them; --json gives each."] = None
        for (*_, verdict), tally in self._tallies.items():
            self._totals[verdict] += tally.count
        for records, reading in shown:
            self._rows.append(
                (reading.state, (self._file, records, reading.point, *(say(reading) for say in _COLUMNS)))
            )
            if reading.state in ("healthy", "fault") and reading.basis != "baseline":
                self._notes[wording.BASES[reading.basis]] = None
            if reading.faults and (note := reading.faults[0].note) and len(self._notes) < _MOST_NOTES:
                self._notes[f"{reading.point}: {note}"] = None
            self._not_assessed |= dict.fromkeys(reading.not_assessed)
        self._each, self._tallies = [], {}
        if len(self._rows) >= _ROWS_A_TABLE:
            self._print_rows()

    def _print_rows(self) -> None:
        print_columns(
            _HEADER, [cells for _, cells in self._rows], [_COLOURS.get(state) for state, _ in self._rows]
        )
        self._rows = []

    def close(self) -> None:
        if self._rows:
            self._print_rows()
        if self._not_assessed:
            self._notes[f"Not assessed in some or all: {wording.spoken(', '.join(self._not_assessed))}."] = (
                None
            )
        if self._totals:
            counts = ", ".join(f"{count:,} {verdict}" for verdict, count in self._totals.most_common())
            typer.echo("\n".join([f"Readings: {counts}.", *self._notes]))
