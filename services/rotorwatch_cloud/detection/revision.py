"""Reports for hours that have closed. Only those hours are folded again, and later ones while it matters.

Points do not affect each other. So a point's state is that of the checkpoint after its last reading, and the
checkpoints of hours in which it said nothing are never brought up to date for it.
"""

from collections.abc import Collection
from functools import cache
from typing import Any, NamedTuple

import orjson
import sqlalchemy as sql

from rotorwatch_cloud.detection.events import SILENT, Detection, Event, advance
from rotorwatch_cloud.history.search import reports_between
from rotorwatch_cloud.runtime.cloud import Transaction
from rotorwatch_cloud.store import dialect
from rotorwatch_cloud.store.dialect import Selection
from rotorwatch_cloud.store.hours import HOUR_S, hour_of
from rotorwatch_cloud.store.schema import checkpoints, events, points, readings, rollups

QUIET_HOURS = 3
"""After so many with the same events as before, what still differs is a stopped point's last level."""


class Checkpoint(NamedTuple):
    at: float
    body: Detection


def _following(db: sql.Connection, machine_id: int, hour: float) -> Checkpoint | None:
    """Every hour with reports has a checkpoint, so the next one also stands for `hour`."""
    query = sql.select(checkpoints.c.at, checkpoints.c.body).where(
        checkpoints.c.machine_id == machine_id, checkpoints.c.at >= hour
    )
    row = db.execute(query.order_by(checkpoints.c.at).limit(1)).first()
    return Checkpoint(*row) if row else None


def state_at(db: sql.Connection, machine_id: int, hour: float) -> Detection | None:
    if (found := _following(db, machine_id, hour)) is None:
        return None
    state, following = found.body, cache(lambda at: _following(db, machine_id, at))
    for point, last in _hours_with_readings(db, machine_id, hour, earlier=True).items():
        if last + HOUR_S < hour and (source := following(last + HOUR_S)) and point in source.body["latest"]:
            state["latest"][point] = source.body["latest"][point]
            state["open"].pop(point, None)
            state["open"] |= {key: own for key, own in source.body["open"].items() if key == point}
    return state


def keep_state(db: sql.Connection, machine_id: int, hour: float, state: Detection) -> None:
    dialect.upsert(db, checkpoints, [{"machine_id": machine_id, "at": hour, "body": state}])


def revise(tx: Transaction, machine_id: int, hours: Collection[float], open_hour: float) -> list[Event]:
    """Bring the checkpoint of `open_hour` up to date.

    Returns the events that now end before it, in place of those that it has deleted.
    """
    heard = _following(tx.db, machine_id, open_hour)
    assert heard  # the open hour has one
    pending, ended, quiet = {open_hour, *hours}, [], 0
    state, state_until = heard.body, 0.0
    while (hour := min(pending)) < open_hour:
        pending.remove(hour)
        if hour > state_until:
            state = state_at(tx.db, machine_id, hour) or state
        keep_state(tx.db, machine_id, hour, state)
        for row in reports_between(tx.db, machine_id, hour, hour + HOUR_S):
            ended += advance(state, row["measured_at"], row["received_at"], row["verdicts"], tx.settings)
        settled = events.c.settled_at >= hour, events.c.settled_at < hour + HOUR_S
        own = events.c.machine_id == machine_id, events.c.condition != SILENT
        tx.db.execute(events.delete().where(*own, *settled))
        state_until, before = _following(tx.db, machine_id, hour + HOUR_S) or heard
        keep_state(tx.db, machine_id, state_until, state)
        _hear(heard.body, state)

        now = orjson.loads(orjson.dumps(state))  # as `before` is, with lists for tuples
        spoke = [point for point, latest in now["latest"].items() if latest[1] >= hour]
        changed = {point for point in spoke if now["open"].get(point) != before["open"].get(point)}
        quiet = 0 if changed or hour in hours else quiet + 1
        if quiet < QUIET_HOURS:
            changed |= {point for point in spoke if _last_word(now, point) != _last_word(before, point)}
        if changed:
            later = _hours_with_readings(tx.db, machine_id, hour + HOUR_S, earlier=False)
            pending |= {later[point] for point in changed & later.keys()}
    state = state_at(tx.db, machine_id, open_hour) or state
    _hear(state, heard.body)
    keep_state(tx.db, machine_id, open_hour, state)
    return ended


def _last_word(state: Detection, point: str) -> list[Any] | None:
    """Without when it was heard, which every late report changes."""
    return [*latest[:2], *latest[3:]] if (latest := state["latest"].get(point)) else None


def _hear(state: Detection, other: Detection) -> None:
    state["through"] = max(state["through"], other["through"])
    for point, theirs in other["latest"].items():
        name, at, heard_at, rpm, level = state["latest"].get(point, theirs)
        state["latest"][point] = name, at, max(heard_at, theirs[2]), rpm, level


def _hours_with_readings(db: sql.Connection, machine_id: int, hour: float, earlier: bool) -> dict[str, float]:
    """Each point's last hour before `hour`, or its first from then on."""
    found = db.execute(_nearest(earlier), {"machine_id": machine_id, "hour": hour})
    times = {str(key): [at for at in both if at is not None] for key, *both in found}
    return {point: hour_of(max(own) if earlier else min(own)) for point, own in times.items() if own}


@cache
def _nearest(earlier: bool) -> Selection:
    """An hour's readings are plain rows, or it has been rolled up."""
    hour, nearest = sql.bindparam("hour", type_=sql.Double), []
    for time in (rollups.c.at, readings.c.measured_at):
        point = time.table.c.point_id
        # As a range, or the planner may walk all readings by time in search of a point that has none.
        own = sql.select(time).where(point.between(points.c.id, points.c.id))
        if earlier:
            own = own.where(time < hour).order_by(point.desc(), time.desc())
        else:
            own = own.where(time >= hour).order_by(point, time)
        nearest.append(own.limit(1).scalar_subquery())
    return sql.select(points.c.id, *nearest).where(points.c.machine_id == sql.bindparam("machine_id"))
