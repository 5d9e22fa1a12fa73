"""Dropping old readings, which their hourly roll-ups then stand for."""

import sqlalchemy as sql

from rotorwatch_cloud.cloud import Cloud, Transaction
from rotorwatch_cloud.store.schema import checkpoints, machines, readings, reports, tokens, updates, work

DAY_S = 86_400.0
MACHINES_AT_ONCE = 100
"""So that pruning never keeps the health stage from its work for long."""


def prune(cloud: Cloud) -> None:
    """Events, alerts with their evidence, and the reading behind each change to a fault are never dropped."""
    with cloud.write() as tx:
        tx.db.execute(updates.delete().where(updates.c.at < tx.now - DAY_S))
        tx.db.execute(tokens.delete().where(tokens.c.expires_at < tx.now - DAY_S))
    horizon = cloud.clock() - cloud.settings.keep_readings_days * DAY_S
    oldest = sql.select(reports.c.received_at).where(reports.c.machine_id == machines.c.id)
    overdue = oldest.order_by(reports.c.measured_at).limit(1).scalar_subquery() < horizon - DAY_S
    with cloud.read() as db:
        due = db.scalars(
            sql.select(machines.c.id).where(overdue).order_by(sql.func.random()).limit(MACHINES_AT_ONCE)
        ).all()
    for machine_id in due:
        with cloud.write() as tx:
            _prune_machine(tx, machine_id, horizon)


def _prune_machine(tx: Transaction, machine_id: int, horizon: float) -> None:
    """Cut at a checkpoint, so that detection never needs what is gone. Ingest refuses what is older."""
    idle = sql.select(work.c.since).where(work.c.machine_id == machine_id).with_for_update(skip_locked=True)
    stages = sql.select(sql.func.count()).where(work.c.machine_id == machine_id)
    if list(tx.db.scalars(idle)) != [None] * (tx.db.scalar(stages) or 0):
        return  # some hour may not be rolled up yet
    own = reports.c.machine_id == machine_id
    first_kept = sql.select(reports.c.measured_at).where(own, reports.c.received_at >= horizon)
    limit = min(horizon, tx.db.scalar(first_kept.order_by(reports.c.measured_at).limit(1)) or horizon)
    mine = checkpoints.c.machine_id == machine_id
    cut = tx.db.scalar(sql.select(sql.func.max(checkpoints.c.at)).where(mine, checkpoints.c.at <= limit))
    if cut is None:
        return
    was = tx.db.scalar(sql.select(machines.c.pruned_before).where(machines.c.id == machine_id))
    evidence = (readings.c.kind == "change") & (readings.c.grade > 0)
    old = (readings.c.measured_at >= was) & (readings.c.measured_at < cut)
    tx.db.execute(readings.delete().where(readings.c.machine_id == machine_id, old, ~evidence))
    tx.db.execute(reports.delete().where(own, reports.c.measured_at < cut))
    tx.db.execute(checkpoints.delete().where(mine, checkpoints.c.at < cut))
    tx.db.execute(machines.update().where(machines.c.id == machine_id).values(pruned_before=cut))
