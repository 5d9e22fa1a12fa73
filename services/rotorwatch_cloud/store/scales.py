"""A point's history on one scale. A stored level keeps its unit, and is converted as it is read."""

from itertools import permutations
from typing import Any, get_args

import sqlalchemy as sql

from rotorwatch.signals.units import Unit, conversion, quantity

FACTORS = {
    f"{source}>{target}": conversion(source, target)
    for source, target in permutations(get_args(Unit), 2)
    if quantity(source) == quantity(target)
}
_CHOICES = " ".join(f"WHEN '{pair}' THEN {factor!r}" for pair, factor in FACTORS.items())


def in_present_unit(level: Any) -> Any:
    """For a query that joins `points`. What a sensor of another kind measured is null."""
    value, unit = f"{level.table.name}.{level.name}", f"{level.table.name}.unit"
    factor = f"CASE {unit} || '>' || points.unit {_CHOICES} END"
    # As text, since building it from parts for each request took longer than running it.
    text = f"CASE WHEN {unit} <> points.unit THEN {value} * {factor} ELSE {value} END"
    return sql.literal_column(f"({text})", sql.Double)


def convert(level: float | None, source: str | None, target: str) -> float | None:
    if level is None or source in (None, target):
        return level
    factor = FACTORS.get(f"{source}>{target}")
    return factor and level * factor
