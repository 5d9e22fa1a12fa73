"""Dropping old readings, which their hourly roll-ups then stand for."""

from typing import get_args

import sqlalchemy as sql

from rotorwatch_cloud.health.rollups import hour_of
from rotorwatch_cloud.runtime.cloud import Cloud, Transaction
from rotorwatch_cloud.runtime.work import Stage, by_machine
from rotorwatch_cloud.snapshots.retention import expire_snapshots
from rotorwatch_cloud.store import dialect
from rotorwatch_cloud.store.schema import (
    checkpoints,
    health,
    machines,
    readings,
    reports,
    tokens,
    updates,
    work,
)

DAY_S = 86_400.0
MACHINES_AT_ONCE = 4
"""So that pruning never keeps the health stage from its work for long."""


def prune(cloud: Cloud) -> None:
    """Events, alerts with their evidence, and the reading behind each change to a fault are never dropped."""
    with cloud.write() as tx:
        tx.db.execute(updates.delete().where(updates.c.at < tx.now - DAY_S))
        tx.db.execute(tokens.delete().where(tokens.c.expires_at < tx.now - DAY_S))
        expire_snapshots(tx)
    horizon = cloud.clock() - cloud.settings.keep_readings_days * DAY_S
    oldest = sql.select(reports.c.received_at).where(reports.c.machine_id == machines.c.id)
    overdue = (
        sql.select(machines.c.id)
        .join(health, health.c.machine_id == machines.c.id)
        .where(machines.c.pruned_before < health.c.rolled_until)
        .where(oldest.order_by(reports.c.measured_at).limit(1).scalar_subquery() < horizon - DAY_S)
    )
    with cloud.read() as db:
        due = db.scalars(overdue.order_by(sql.func.random()).limit(MACHINES_AT_ONCE)).all()
    for machine_id in due:
        with cloud.write() as tx:
            if _is_idle(tx, machine_id):
                _prune_machine(tx, machine_id, horizon)


def _is_idle(tx: Transaction, machine_id: int) -> bool:
    """Whether every stage is up to date, and so every closed hour rolled up. It stays so until the commit."""
    stages = sql.select(work.c.since).where(work.c.machine_id == machine_id)
    return tx.db.scalars(stages.with_for_update(skip_locked=True)).all() == [None] * len(get_args(Stage))


def _prune_machine(tx: Transaction, machine_id: int, horizon: float) -> None:
    """Cut at a checkpoint, so that detection never needs what is gone. Ingest refuses what is older."""
    own = reports.c.machine_id == machine_id
    first_kept = sql.select(reports.c.measured_at).where(own, reports.c.received_at >= horizon)
    first_kept_at = tx.db.scalar(first_kept.order_by(reports.c.measured_at).limit(1)) or horizon
    rolled_until = by_machine(tx, health.c.rolled_until, [machine_id])[machine_id]
    was = by_machine(tx, machines.c.pruned_before, [machine_id])[machine_id]
    cut = max(was, hour_of(min(horizon, first_kept_at, rolled_until)))

    # Every hour with reports has a checkpoint, so the next one also holds the state at the cut.
    mine = checkpoints.c.machine_id == machine_id
    following = sql.select(checkpoints.c.body).where(mine, checkpoints.c.at >= cut).order_by(checkpoints.c.at)
    state = tx.db.execute(following.limit(1)).scalar_one()
    dialect.upsert(tx.db, checkpoints, [{"machine_id": machine_id, "at": cut, "body": state}])

    evidence = (readings.c.kind == "change") & (readings.c.grade > 0)
    old = (readings.c.measured_at >= was) & (readings.c.measured_at < cut)
    tx.db.execute(readings.delete().where(readings.c.machine_id == machine_id, old, ~evidence))
    tx.db.execute(reports.delete().where(own, reports.c.measured_at < cut))
    tx.db.execute(checkpoints.delete().where(mine, checkpoints.c.at < cut))
    tx.db.execute(machines.update().where(machines.c.id == machine_id).values(pruned_before=cut))
