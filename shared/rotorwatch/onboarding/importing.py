"""From an instrument list, a row a point, to a plant's description."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

from rotorwatch.errors import InputError
from rotorwatch.formats.content.labels import vibration_unit
from rotorwatch.formats.reading import named_failures
from rotorwatch.onboarding.cells import shown_mark
from rotorwatch.onboarding.checking import problems_of
from rotorwatch.onboarding.columns import schema_of
from rotorwatch.onboarding.machines import Fields, machine_of, merge, same_name
from rotorwatch.onboarding.rows import Row, read_row
from rotorwatch.onboarding.sheets import Table, tables_of
from rotorwatch.plant.own_bearings import Catalogue

_DITTO = re.compile(r"[\"\u201d\u3003]|''|ditto|do\.", re.IGNORECASE)
_NO_ROW = re.compile(r"(grand |sub)?totals?:?|(# |notes?:).*", re.IGNORECASE)


class Imported(NamedTuple):
    plant: Fields
    """Valid, unless there are errors."""
    errors: list[str]
    notes: dict[str, list[str]]
    """What was left out or assumed, each with the tags or headings that it is about."""


def import_list(
    path: Path, told: Mapping[str, str] | None = None, bearings: Catalogue | None = None
) -> Imported:
    """`told` gives the fields of headings that are not known, or "" for those to leave out."""
    with named_failures(path):
        tables = tables_of(path, told or {})
    rows = [row for table in tables for row in _rows(table, bearings or {})]
    plant: Fields = {}
    by_machine: dict[str, list[Row]] = defaultdict(list)
    for row in rows:
        merge(plant, row, "plant")
        if name := row.facts["machine"].get("name"):
            by_machine[same_name(name)].append(row)
        elif row.is_point:
            row.errors.append("no machine is named on or above this row")
    plant["machines"] = [machine_of(own) for own in by_machine.values() if any(row.is_point for row in own)]
    if not any(row.is_point or row.errors for row in rows):
        raise InputError(f"{path}: no vibration or thrust points below its headings")
    return Imported(plant, _errors(plant, rows), _notes(tables, rows))


def _rows(table: Table, bearings: Catalogue) -> Iterator[Row]:
    """A blank machine is the one above, as under a merged cell."""
    numeric = [
        column.index_
        for field, columns in table.columns.items()
        for column in columns
        if schema_of().get(field, {}).get("type") == "number"
    ]
    mark = shown_mark(cells[i] for _, cells in table.rows for i in numeric if i < len(cells))
    machine, above = None, dict[int, str]()
    for place, cells in table.rows:
        if _NO_ROW.fullmatch(next(filter(None, cells))) and not any(map(vibration_unit, cells)):
            continue
        cells = [above.get(i, "") if _DITTO.fullmatch(cell) else cell for i, cell in enumerate(cells)]
        above, row = dict(enumerate(cells)), read_row(place, cells, table.columns, mark, bearings)
        if any(cells[len(table.headings) :]):
            row.errors.append("more cells than headings: is a separator inside a cell?")
        if machine := row.facts["machine"].get("name", machine):
            row.facts["machine"]["name"] = machine
        yield row


def _errors(plant: Fields, rows: list[Row]) -> list[str]:
    def named(row: Row) -> tuple[str, str]:
        return row.facts["machine"].get("name", ""), row.facts["point"].get("name", "")

    by_part = {(same_name(named(row)[0]), f"point {named(row)[1]}"): row for row in rows if row.is_point}
    general = []
    for problem in problems_of(plant) if plant["machines"] else ():
        if row := by_part.get((same_name(problem.machine), problem.part or "")):
            row.errors.append(problem.cause)
        else:
            general.append(str(problem))
    return [
        f"{', '.join(filter(None, (row.place, *named(row))))}: {error}"
        for row in rows
        for error in row.errors
    ] + general


def _notes(tables: list[Table], rows: list[Row]) -> dict[str, list[str]]:
    notes: dict[str, list[str]] = defaultdict(list)
    for table in tables:
        read = {column.index_ for columns in table.columns.values() for column in columns}
        for index, heading in enumerate(table.headings):
            if heading and index not in read:
                notes["Columns not read"].append(heading)
    for row in rows:
        for note in row.notes:
            notes[note].append(row.facts["point"].get("name", row.place))
    return {note: list(dict.fromkeys(names)) for note, names in notes.items()}
