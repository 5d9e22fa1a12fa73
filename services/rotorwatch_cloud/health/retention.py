"""Dropping old readings, which their hourly roll-ups then stand for."""

from dataclasses import replace
from typing import Any, get_args

import sqlalchemy as sql

from rotorwatch_cloud.detection.revision import keep_state, state_at
from rotorwatch_cloud.history.block import SPAN_S, span_of
from rotorwatch_cloud.history.packing import drop_forgotten, forget_blocks
from rotorwatch_cloud.runtime.cloud import Cloud, Transaction
from rotorwatch_cloud.runtime.uptime import lived_before
from rotorwatch_cloud.runtime.work import Stage, by_machine
from rotorwatch_cloud.snapshots.retention import expire_snapshots
from rotorwatch_cloud.store.hours import DAY_S
from rotorwatch_cloud.store.schema import (
    blocks,
    checkpoints,
    health,
    machines,
    readings,
    reports,
    tokens,
    updates,
    work,
)

MACHINES_AT_ONCE = 4
"""So that pruning never keeps packing from its work for long."""


def prune(cloud: Cloud, *, trust_clock: bool = False) -> None:
    """Events, alerts with their evidence, and the reading behind each change to a fault are never dropped.

    Age counts only while the cloud runs, unless `trust_clock`: a backtest's clock leaps by design.
    """
    keep_s = cloud.settings.keep_readings_days * DAY_S
    with cloud.write() as tx:
        yesterday, horizon = (
            tx.now - age_s if trust_clock else lived_before(tx, age_s) for age_s in (DAY_S, keep_s)
        )
    with cloud.write() as tx:
        tx.db.execute(updates.delete().where(updates.c.at < yesterday))
        tx.db.execute(tokens.delete().where(tokens.c.expires_at < yesterday))
        expire_snapshots(replace(tx, now=horizon + keep_s))

    def oldest_is_overdue(table: sql.Table, time: Any) -> Any:
        oldest = sql.select(table.c.received_at).where(table.c.machine_id == machines.c.id).order_by(time)
        return oldest.limit(1).scalar_subquery() < horizon - DAY_S

    overdue = (
        sql.select(machines.c.id)
        .join(health, health.c.machine_id == machines.c.id)
        .where(machines.c.pruned_before + SPAN_S <= health.c.rolled_until)
        .where(
            oldest_is_overdue(reports, reports.c.measured_at) | oldest_is_overdue(blocks, blocks.c.last_at)
        )
    )
    with cloud.read() as db:
        due = db.scalars(overdue.order_by(sql.func.random()).limit(MACHINES_AT_ONCE)).all()
    for machine_id in due:
        with cloud.write() as tx:
            if _is_idle(tx, machine_id):
                _prune_machine(tx, machine_id, horizon)
    with cloud.write() as tx:
        drop_forgotten(tx)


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
    still_kept = blocks.c.machine_id == machine_id, blocks.c.received_at >= horizon
    first_block_at = tx.db.scalar(sql.select(sql.func.min(blocks.c.first_at)).where(*still_kept)) or horizon
    cut = max(was, span_of(min(horizon, first_kept_at, first_block_at, rolled_until)))
    if state := state_at(tx.db, machine_id, cut):
        keep_state(tx.db, machine_id, cut, state)

    evidence = (readings.c.kind == "change") & (readings.c.grade > 0)
    old = (readings.c.measured_at >= was) & (readings.c.measured_at < cut)
    tx.db.execute(readings.delete().where(readings.c.machine_id == machine_id, old, ~evidence))
    tx.db.execute(reports.delete().where(own, reports.c.measured_at < cut))
    forget_blocks(tx, machine_id, cut)
    tx.db.execute(checkpoints.delete().where(checkpoints.c.machine_id == machine_id, checkpoints.c.at < cut))
    tx.db.execute(machines.update().where(machines.c.id == machine_id).values(pruned_before=cut))
