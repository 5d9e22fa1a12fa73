"""Work passes between services as one row a machine and stage.

A worker holds its rows locked until it commits. Whoever marks one meanwhile waits and marks it after, so no
mark is lost. Locks are only ever awaited downstream and in machine order, so nothing deadlocks.
"""

import logging
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping
from typing import Any, Literal

import sqlalchemy as sql
from prometheus_client import Counter

from rotorwatch_cloud.runtime.cloud import Cloud, Transaction
from rotorwatch_cloud.store import dialect
from rotorwatch_cloud.store.schema import changed_hours, work

log = logging.getLogger(__name__)

Stage = Literal["detection", "diagnosis", "health", "alerts"]
Changes = Mapping[int, float]
"""By machine, the earliest measurement time that changed."""
Step = Callable[[Transaction, Changes], Mapping[int, float]]
"""A stage's work. It returns when to look at a machine again even if nothing changes."""

NO_NEW_REPORTS = 1e15
"""The `since` of work that a timer or a manifest caused."""
BATCH_MACHINES = 250
"""Enough to share the cost of the statements; few enough that ingest never waits long for a row."""
SET_ASIDE_AFTER_FAILURES = 3
LONGEST_RETRY_S = 300.0

_CLAIM = (
    sql.select(work.c.machine_id, work.c.since)
    .where(work.c.stage == sql.bindparam("stage"))
    .where(work.c.since.is_not(None) | (work.c.due_at <= sql.bindparam("now")))
    .where(work.c.retry_at.is_(None) | (work.c.retry_at <= sql.bindparam("now")))
    .where((work.c.worked_at <= sql.bindparam("rested_at")) | (work.c.worked_at > sql.bindparam("now")))
    .order_by(work.c.worked_at)
    .limit(BATCH_MACHINES)
    .with_for_update(skip_locked=True)
)
_DONE = Counter("rotorwatch_work_done", "Machines worked on.", ["stage"])
_FAILED = Counter("rotorwatch_work_failed", "Attempts at one machine that raised an error.", ["stage"])


def mark(tx: Transaction, stage: Stage, changes: Changes, routine: Collection[int] = ()) -> None:
    """All but the `routine` machines go to the head of the queue, however lately they were worked on."""
    rows = [
        {"stage": stage, "machine_id": key, "since": since, "worked_at": tx.now if key in routine else 0.0}
        for key, since in sorted(changes.items())
    ]
    dialect.upsert(tx.db, work, rows, update=_keep_earliest)
    if rows:
        tx.wake.add(stage)


def mark_hours(tx: Transaction, stage: Stage, hours: Iterable[tuple[int, float]]) -> None:
    """By machine, the hours that have new reports: one from years ago must not cost all the time since."""
    rows = [{"stage": stage, "machine_id": key, "at": at} for key, at in sorted(hours)]
    dialect.upsert(tx.db, changed_hours, rows, update=False)


def take_hours(tx: Transaction, stage: Stage, machine_ids: Collection[int]) -> defaultdict[int, set[float]]:
    own = changed_hours.c.stage == stage, dialect.among(tx.db, changed_hours.c.machine_id, list(machine_ids))
    hours = defaultdict(set)
    for key, at in tx.db.execute(
        changed_hours.delete().where(*own).returning(*changed_hours.c["machine_id", "at"])
    ):
        hours[key].add(at)
    return hours


def hold(tx: Transaction, machine_id: int, *stages: Stage) -> None:
    """Wait for the workers of these stages, given from upstream down, and keep them off until the commit."""
    for stage in stages:
        row = work.c.stage == stage, work.c.machine_id == machine_id
        tx.db.execute(sql.select(work.c.since).where(*row).with_for_update()).all()


def _keep_earliest(new: Any) -> dict[str, Any]:
    return {
        name: sql.case((work.c[name] < new[name], work.c[name]), else_=new[name])
        for name in ("since", "worked_at")
    }


def work_once(cloud: Cloud, stage: Stage, step: Step, rest_s: float = 0.0) -> int:
    """Do one batch, and return how many machines it held. One that fails does not hold up the rest.

    Routine work waits until `rest_s` after the machine's last turn, so that a backlog is taken in fewer.
    """
    claimed: list[int] = []
    try:
        _attempt(cloud, stage, step, claimed, rest_s)
    except dialect.UNAVAILABLE:
        raise
    except Exception:
        if not claimed:
            raise
        for machine_id in claimed:
            try:
                _attempt(cloud, stage, step, [], 0.0, work.c.machine_id == machine_id)
            except dialect.UNAVAILABLE:
                raise
            except Exception as error:
                log.exception("%s failed on machine %d", stage, machine_id)
                _postpone(cloud, stage, machine_id, error)
    return len(claimed)


def _attempt(cloud: Cloud, stage: Stage, step: Step, claimed: list[int], rest_s: float, *only: Any) -> None:
    with cloud.write() as tx:
        claim = _CLAIM.where(*only) if only else _CLAIM
        found = tx.db.execute(claim, {"stage": stage, "now": tx.now, "rested_at": tx.now - rest_s}).all()
        changes = {key: NO_NEW_REPORTS if since is None else since for key, since in found}
        claimed.extend(changes)
        if changes:
            due = step(tx, changes)
            done = {"stage": stage, "since": None, "worked_at": tx.now, "failures": 0, "retry_at": None}
            dialect.upsert(
                tx.db, work, [{**done, "machine_id": key, "due_at": due.get(key)} for key in changes]
            )
    _DONE.labels(stage).inc(len(changes))


def _postpone(cloud: Cloud, stage: Stage, machine_id: int, error: Exception) -> None:
    _FAILED.labels(stage).inc()
    row = (work.c.stage == stage) & (work.c.machine_id == machine_id)
    with cloud.write() as tx:
        failures = tx.db.execute(sql.select(work.c.failures).where(row).with_for_update()).scalar_one() + 1
        retry_at = tx.now + min(2.0 ** min(failures, 16), LONGEST_RETRY_S)
        tx.db.execute(
            work.update().where(row).values(failures=failures, retry_at=retry_at, error=repr(error)[:500])
        )


def by_machine(tx: Transaction, column: sql.Column[Any], machine_ids: Collection[int]) -> dict[int, Any]:
    """One column of a table that has a row a machine."""
    if not machine_ids:
        return {}
    key = next(iter(column.table.primary_key))
    rows = tx.db.execute(sql.select(key, column).where(dialect.among(tx.db, key, list(machine_ids))))
    return dict(rows.all())
