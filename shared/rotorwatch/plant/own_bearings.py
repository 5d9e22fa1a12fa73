"""A site's own bearing catalogue: a CSV with a row a bearing, by its orders or its dimensions."""

import csv
import io
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from rotorwatch.config import MAX_CONFIG_BYTES, first_problem
from rotorwatch.errors import InputError
from rotorwatch.plant.bearings import ORDER_NAMES, BearingDimensions, RollingBearing, spellings

KEY = "bearing_catalogue"
Catalogue = Mapping[str, RollingBearing]
_NAMES = ("name", "designation", "bearing", "model")


def read_catalogue(path: Path) -> Catalogue:
    try:
        with path.open("rb") as file:
            content = file.read(MAX_CONFIG_BYTES + 1)
        if len(content) > MAX_CONFIG_BYTES:
            raise ValueError(f"larger than {MAX_CONFIG_BYTES // 1_000_000} MB")
        wide = content[:2] in (b"\xff\xfe", b"\xfe\xff")
        return _catalogue(content.decode("utf-16" if wide else "utf-8-sig", "replace"))
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error
    except (ValueError, csv.Error) as error:
        raise InputError(f"{path}: {error}") from error


def look_up(catalogue: Catalogue, designation: object) -> RollingBearing | None:
    return next((catalogue[name] for name in spellings(str(designation)) if name in catalogue), None)


def with_own_bearings(plant: Any, folder: Path) -> Any:
    """A plant file's content, with orders in place of each name that its `bearing_catalogue` holds."""
    if not (isinstance(plant, dict) and KEY in plant):
        return plant
    catalogue = read_catalogue(folder / str(plant[KEY])) if plant[KEY] else {}

    def resolved(part: Any, *lists: str) -> Any:
        if not isinstance(part, dict):
            return part
        if not lists:
            found = look_up(catalogue, part.get("bearing"))
            return part | {"bearing": found.model_dump()} if found else part
        items = part.get(lists[0])
        return (
            part | {lists[0]: [resolved(item, *lists[1:]) for item in items]}
            if isinstance(items, list)
            else part
        )

    return resolved({key: value for key, value in plant.items() if key != KEY}, "machines", "points")


def _catalogue(text: str) -> Catalogue:
    top = re.search(r"(?im)^.*(bpfo|elements).*", text)
    if not top:
        raise ValueError(f"no headings: give name and {', '.join(ORDER_NAMES)}, or name and the dimensions")
    above = text[: top.start()].count("\n")
    rows = csv.reader(io.StringIO(text[top.start() :], newline=""), delimiter=max(",;\t", key=top[0].count))
    headings = [re.sub(r"\W+", "_", cell.lower()).strip("_") for cell in next(rows)]
    if not (named := [name for name in _NAMES if name in headings]):
        raise ValueError("no column is headed name")
    found: dict[str, RollingBearing] = {}
    for row in rows:
        if cells := {key: cell.strip() for key, cell in zip(headings, row, strict=False) if cell.strip()}:
            where = f"line {above + rows.line_num}"
            if named[0] not in cells or any(row[len(headings) :]):
                raise ValueError(f"{where}: it needs a name, and no more cells than there are headings")
            keys = ORDER_NAMES if "bpfo" in cells else BearingDimensions.model_fields
            try:
                bearing = RollingBearing.model_validate(
                    {k: cells[k].replace(",", ".") for k in keys if k in cells}
                )
            except ValidationError as error:
                raise ValueError(f"{where}: {first_problem(error)}") from error
            name = spellings(cells.get("maker", "") + cells[named[0]])[0]
            if found.setdefault(name, bearing) != bearing:
                raise ValueError(f"{where}: {cells[named[0]]:.40} is given twice, and differently")
    return found
