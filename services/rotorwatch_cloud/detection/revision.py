"""Reports for hours that have closed. Only those hours are folded again, and the next while it matters."""

from collections.abc import Collection
from typing import Any, NamedTuple

import orjson
import sqlalchemy as sql

from rotorwatch_cloud.detection.events import SILENT, Detection, Event, advance
from rotorwatch_cloud.history.search import reports_between
from rotorwatch_cloud.runtime.cloud import Transaction
from rotorwatch_cloud.store import dialect
from rotorwatch_cloud.store.hours import HOUR_S
from rotorwatch_cloud.store.schema import checkpoints, events

QUIET_HOURS = 3
"""After so many with the same events as before, what still differs is the last word of a silent point."""


class Checkpoint(NamedTuple):
    at: float
    body: Detection


def state_at(db: sql.Connection, machine_id: int, hour: float) -> Checkpoint | None:
    """Every hour with reports has a checkpoint, so the next one also holds the state at `hour`."""
    query = sql.select(checkpoints.c.at, checkpoints.c.body).where(
        checkpoints.c.machine_id == machine_id, checkpoints.c.at >= hour
    )
    row = db.execute(query.order_by(checkpoints.c.at).limit(1)).first()
    return Checkpoint(*row) if row else None


def keep_state(db: sql.Connection, machine_id: int, hour: float, state: Detection) -> None:
    dialect.upsert(db, checkpoints, [{"machine_id": machine_id, "at": hour, "body": state}])


def revise(tx: Transaction, machine_id: int, hours: Collection[float], open_hour: float) -> list[Event]:
    """Bring the checkpoints up to `open_hour` up to date. Returns the events that now end before it, in
    place of those that it has deleted."""

    def following(hour: float) -> Checkpoint:
        found = state_at(tx.db, machine_id, hour)
        assert found is not None  # the open hour has one
        return found

    last = following(open_hour).body
    pending, ended = [open_hour, *sorted(hours, reverse=True)], []
    while (hour := pending[-1]) < open_hour:
        state, quiet = following(hour).body, 0
        while hour < open_hour:
            keep_state(tx.db, machine_id, hour, state)
            for row in reports_between(tx.db, machine_id, hour, hour + HOUR_S):
                ended += advance(state, row["measured_at"], row["received_at"], row["verdicts"], tx.settings)
            settled = events.c.settled_at >= hour, events.c.settled_at < hour + HOUR_S
            own = events.c.machine_id == machine_id, events.c.condition != SILENT
            tx.db.execute(events.delete().where(*own, *settled))
            if pending[-1] == hour:
                pending.pop()
                quiet = 0
            before = following(hour + HOUR_S)
            quiet = quiet + 1 if _plain(state["open"]) == before.body["open"] else 0
            if quiet > QUIET_HOURS or (quiet and _verdicts(state) == _verdicts(before.body)):
                break
            hour = min(before.at, pending[-1])
        else:
            last["open"] = state["open"]
        _take_the_latest(last, state)
    keep_state(tx.db, machine_id, open_hour, last)
    return ended


def _plain(value: Any) -> Any:
    return orjson.loads(orjson.dumps(value))


def _verdicts(state: Detection) -> dict[str, Any]:
    """Without when each point was heard, which every late report changes."""
    return {point: (*latest[:2], *latest[3:]) for point, latest in state["latest"].items()}


def _take_the_latest(state: Detection, earlier: Detection) -> None:
    state["through"] = max(state["through"], earlier["through"])
    for point, new in earlier["latest"].items():
        old = state["latest"].get(point, new)
        name, at, _, rpm, level = new if new[1] >= old[1] else old
        state["latest"][point] = name, at, max(old[2], new[2]), rpm, level
