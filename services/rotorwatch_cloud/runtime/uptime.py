"""How long ago something was, counting only time that the cloud has seen pass.

A clock that leaps looks like an outage, and neither ages anything: so no wrong clock deletes history.
"""

import sqlalchemy as sql

from rotorwatch_cloud.runtime.cloud import Transaction
from rotorwatch_cloud.store.schema import installation

STEP_S = 120.0
"""A clock that moves further than this between two looks, which are seconds apart, has leapt."""
_LEAPS_KEPT = 500


def watch_clock(tx: Transaction) -> list[list[float]]:
    """Note the time, and return where each leap began and ended, in the order in which they came."""
    row = tx.db.execute(sql.select(*installation.c["clock_seen_at", "clock_leaps"]).with_for_update()).one()
    leaps, values = row.clock_leaps or [], {}
    if abs(tx.now - row.clock_seen_at) > STEP_S:
        leaps = values["clock_leaps"] = [*leaps, [row.clock_seen_at, tx.now]]
        if len(leaps) > _LEAPS_KEPT:
            leaps[:2] = [[min(leaps[0][0], leaps[1][0]), leaps[1][1]]]
    tx.db.execute(installation.update().values(clock_seen_at=tx.now, **values))
    return leaps


def lived_before(tx: Transaction, seconds: float) -> float:
    """What the clock read so many seconds of running ago, and at least that long before what it reads now."""
    time, left_s = tx.now, seconds
    for leapt_from, leapt_to in reversed(watch_clock(tx)):
        if time - leapt_to >= left_s:
            break
        time, left_s = leapt_from, left_s - max(time - leapt_to, 0)
    return min(time - left_s, tx.now - seconds)
