"""Hours, the grain of checkpoints and roll-ups."""

from typing import Any

import sqlalchemy as sql

HOUR_S = 3600.0
DAY_S = 24 * HOUR_S
YEAR_S = 366 * DAY_S


def hour_of(time: float) -> float:
    return time - time % HOUR_S


def bucket(time: Any, width_s: float) -> Any:
    """The start of the bucket that a time falls in. The width is inlined, so that GROUP BY matches it."""
    width = sql.literal_column(repr(float(width_s)), sql.Double)
    return sql.func.floor(time / width, type_=sql.Double) * width
