"""A point's history on one scale. A stored level keeps its unit, and is converted as it is read."""

from itertools import permutations
from typing import Any, get_args

import sqlalchemy as sql

from rotorwatch.signals.units import Unit, conversion, quantity
from rotorwatch_cloud.store.schema import points

FACTORS = {
    f"{source}>{target}": conversion(source, target)
    for source, target in permutations(get_args(Unit), 2)
    if quantity(source) == quantity(target)
}


def in_present_unit(level: Any) -> Any:
    """For a query that joins `points`. What a sensor of another kind measured is null."""
    unit = level.table.c.unit
    factor = sql.case(FACTORS, value=unit + ">" + points.c.unit)
    return sql.case((unit != points.c.unit, level * factor), else_=level)


def convert(level: float | None, source: str | None, target: str) -> float | None:
    if level is None or source in (None, target):
        return level
    factor = FACTORS.get(f"{source}>{target}")
    return factor and level * factor
