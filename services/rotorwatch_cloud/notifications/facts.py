"""Gathering what a notification will say."""

from typing import Any

import sqlalchemy as sql

from rotorwatch_cloud.diagnosis.conclusion import PointEvidence
from rotorwatch_cloud.health.rollups import RUNNING
from rotorwatch_cloud.history.block import Wanted
from rotorwatch_cloud.history.search import running_levels
from rotorwatch_cloud.notifications.checks import checks_of
from rotorwatch_cloud.notifications.wording import Facts, shown_diagnosis
from rotorwatch_cloud.store.scales import in_present_unit
from rotorwatch_cloud.store.schema import alerts, audit, edges, machines, points, readings, sites

LOOK_BACK_S = 900.0
"""Long enough to span the onset of a fault that has only just paged."""


def gather(db: sql.Connection, notification: Any, dashboard: str | None) -> Facts:
    alert = db.execute(sql.select(alerts).where(alerts.c.id == notification.alert_id)).one()
    diagnosis = shown_diagnosis(alert)
    comments = sql.select(audit.c.actor, audit.c.comment).where(
        audit.c.alert_id == alert.id, audit.c.comment.is_not(None)
    )
    comment = db.execute(comments.order_by(audit.c.id.desc()).limit(1)).first()
    return Facts(
        notification=notification,
        alert=alert,
        site=db.scalar(sql.select(sites.c.name).where(sites.c.id == alert.site_id)),
        machine=db.scalar(sql.select(machines.c.name).where(machines.c.id == alert.machine_id)),
        edge=db.scalar(sql.select(edges.c.name).where(edges.c.id == alert.edge_id)),
        check=checks_of(db, alert.site_id).get(alert.fault or alert.condition),
        earlier=_earlier(db, diagnosis["evidence"][0]) if diagnosis else None,
        comment=(comment.actor, comment.comment) if comment else None,
        dashboard=dashboard,
    )


def _earlier(db: sql.Connection, lead: PointEvidence) -> tuple[float, float] | None:
    """The oldest running level within the look-back, or for a slow source the last one before it."""
    at, level = readings.c.measured_at, in_present_unit(readings.c.level)
    # A millisecond short of `seen_at`, so that no rounding lets the reading be compared with itself.
    before = sql.select(at, level.label("level")).where(
        points.c.id == readings.c.point_id,
        readings.c.point_id == lead["point_id"],
        at < lead["seen_at"] - 0.001,
        RUNNING,
        level.is_not(None),
    )
    recent = before.where(at >= lead["seen_at"] - LOOK_BACK_S).order_by(at)
    row = db.execute(recent.limit(1)).first() or db.execute(before.order_by(at.desc()).limit(1)).first()
    since = row.measured_at if row else None
    wanted = Wanted(point_id=lead["point_id"], since=since, until=lead["seen_at"] - LOOK_BACK_S)
    return max(
        [*running_levels(db, wanted, 10), *([(row.measured_at, row.level)] if row else [])], default=None
    )
