"""A route's weekly summary: new and open alerts, what is getting worse, and what is not watched."""

import math
from collections.abc import Iterator
from datetime import datetime, timedelta
from typing import Any, Literal, get_args
from zoneinfo import ZoneInfo

import sqlalchemy as sql

from rotorwatch_cloud.alerts.alert import OPEN_STATES
from rotorwatch_cloud.notifications import events, queue, routing
from rotorwatch_cloud.notifications.message import Message
from rotorwatch_cloud.notifications.tables import routes
from rotorwatch_cloud.notifications.wording import link_to, local_time, trend_words
from rotorwatch_cloud.runtime.cloud import Cloud
from rotorwatch_cloud.store.hours import DAY_S
from rotorwatch_cloud.store.schema import alerts, audit, edges, health, machines, sites

Weekday = Literal["monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"]
LINES_SHOWN = 12
"""Of each list, worst first: a Teams card holds 28 kB. A webhook's fields have them all."""
_PARKED = ("shelved", "out_of_service")


def latest_turn(day: Weekday, hour: int, time_zone: str, now: float) -> float:
    """When it last was that hour of that day, by the clock on the wall."""
    today = datetime.fromtimestamp(now, ZoneInfo(time_zone)).replace(
        hour=hour, minute=0, second=0, microsecond=0, fold=0
    )
    turn = today - timedelta(days=(today.weekday() - get_args(Weekday).index(day)) % 7)
    return (turn if turn.timestamp() <= now else turn - timedelta(days=7)).timestamp()


def queue_summaries(cloud: Cloud) -> None:
    """One that was missed while the service was down goes late, and once."""
    with cloud.write() as tx:
        routing.lock(tx)
        weekly = sql.select(routes).where(routes.c.enabled, routes.c.summary_day.is_not(None))
        for route in tx.db.execute(weekly).all():
            owed = latest_turn(route.summary_day, route.summary_hour, route.time_zone, tx.now)
            if owed > route.summarised_at:
                queue.enqueue(tx, route, "summary")
            if owed > route.summarised_at or route.summarised_at > tx.now + DAY_S:  # the clock was put back
                routing.update(tx, route.id, summarised_at=tx.now)


def summarise(
    db: sql.Connection, notification: Any, route: Any, dashboard: str | None, now: float
) -> Message:
    since = _start_of_week(route, notification.raised_at)
    data = _gather(db, route.site_id, since, now)
    site = db.scalar(sql.select(sites.c.name).where(sites.c.id == route.site_id))
    lists = {
        "New alerts": [_alert_line(alert) for alert in data["new_alerts"]],
        "Still open from before": [_alert_line(a) for a in data["open_alerts"] if not a["new"]],
        "Getting worse": [_worsening_line(each) for each in data["getting_worse"]],
        "Not watched": [f"{each['machine']}: {each['reason']}" for each in data["not_watched"]],
    }
    period = f"{local_time(since, route.time_zone)} to {local_time(now, route.time_zone)}"
    paragraphs = [f"{period}. Machines: {data['machines']}."]
    for heading, lines in lists.items():
        more = [f"and {len(lines) - LINES_SHOWN} more"] if len(lines) > LINES_SHOWN else []
        shown = [f"- {line:.240}" for line in lines[:LINES_SHOWN] + more]
        paragraphs.append("\n".join([f"{heading}: {len(lines) or 'none'}", *shown]))
    title = (
        f"Weekly summary{f' of {site}' if site else ''}: {len(data['new_alerts'])} new, "
        f"{len(data['open_alerts'])} open, {len(data['getting_worse'])} getting worse, "
        f"{len(data['not_watched'])} not watched"
    )
    span = {"site": site, "since": events.instant(since), "until": events.instant(now)}
    event = events.event("summary", notification.id, notification.raised_at, **span, **data)
    link = link_to(dashboard, "Dashboard", "fleet")
    return Message(" ".join(title.split()), "\n\n".join(paragraphs) + "\n", 0, link, event)


def _start_of_week(route: Any, raised_at: float) -> float:
    """A summary that goes late reaches back to the turn before its own, so no alert falls between two."""
    week_ago = raised_at - 7 * DAY_S
    if route.summary_day is None or route.summarised_at != raised_at:  # it was asked for
        return week_ago
    schedule = route.summary_day, route.summary_hour, route.time_zone
    return latest_turn(*schedule, latest_turn(*schedule, raised_at) - 1)


def _alert_line(alert: Any) -> str:
    state = {"returned_unacknowledged": "returned, unacknowledged"}.get(alert["state"], alert["state"])
    return f"{alert['title']} (alert {alert['id']}, grade {alert['grade']}, {state.replace('_', ' ')})"


def _worsening_line(worsening: Any) -> str:
    grade, trend = worsening["rose_to_grade"], worsening["trend"]
    signs = grade and f"rose to grade {grade}", trend and f"{trend['point']}, {trend_words(trend, trend)}"
    return f"{worsening['machine']}: {'; '.join(filter(None, signs))}"


def _gather(db: sql.Connection, site_id: int | None, since: float, now: float) -> dict[str, Any]:
    """Every grade is listed: this is where those too slight to page get seen."""
    standing = alerts.c.state.in_((*OPEN_STATES, *_PARKED))
    chosen = sql.select(alerts).where(standing | (alerts.c.opened_at >= since))
    fleet = (
        sql.select(machines.c.id, machines.c.name, machines.c.layout, edges.c.online)
        .add_columns(*health.c["state", "fresh_until", "body"])
        .select_from(machines.join(edges).outerjoin(health, health.c.machine_id == machines.c.id))
        .where(~machines.c.retired)
    )
    if site_id is not None:
        chosen = chosen.where((alerts.c.site_id == site_id) | alerts.c.site_id.is_(None))
        fleet = fleet.where(machines.c.site_id == site_id)
    rows = db.execute(chosen.order_by(alerts.c.grade.desc(), alerts.c.id)).all()
    listed = [events.alert_heading(row) | {"new": row.opened_at >= since} for row in rows]
    plant = db.execute(fleet.order_by(machines.c.name, machines.c.id)).all()
    risen = sql.select(audit.c.alert_id).where(
        audit.c.alert_id.in_(chosen.with_only_columns(alerts.c.id).where(alerts.c.active)),
        audit.c.action == "escalated",
        audit.c.at >= since,
    )
    risen_ids = set(db.scalars(risen))
    rose_to = {row.machine_id: row.grade for row in reversed(rows) if row.id in risen_ids and row.fault}
    worsening = [
        {"machine_id": each.id, "machine": each.name, "rose_to_grade": rose_to.get(each.id), "trend": trend}
        for each in plant
        if (trend := _rising_trend(each, now)) or each.id in rose_to
    ]
    return {
        "machines": len(plant),
        "new_alerts": [alert for alert in listed if alert["new"]],
        "open_alerts": [alert for alert in listed if alert["state"] in (*OPEN_STATES, *_PARKED)],
        "getting_worse": sorted(worsening, key=_soonest_first),
        "not_watched": [
            {"machine_id": machine.id, "machine": machine.name, "reason": reason}
            for machine in sorted(plant, key=lambda machine: not _no_data(machine, now))
            if (reason := _no_data(machine, now) or "; ".join(_blind_spots(machine)))
        ],
    }


def _rising_trend(machine: Any, now: float) -> dict[str, Any] | None:
    """Old data forecasts nothing."""
    trend = None if _no_data(machine, now) else machine.body["trend"]
    return events.trend_fields(trend) if trend and trend["direction"] == "rising" else None


def _soonest_first(worsening: Any) -> tuple[int, float]:
    outlook = worsening["trend"] and worsening["trend"]["time_to_limit"]
    return -(worsening["rose_to_grade"] or 0), outlook["earliest_s"] if outlook else math.inf


def _no_data(machine: Any, now: float) -> str | None:
    if not machine.online:
        return "its edge is offline"
    if not (machine.body and machine.body["measured_at"]):
        return "it has never reported"
    return "its data has stopped" if machine.fresh_until < now else None


def _blind_spots(machine: Any) -> Iterator[str]:
    for condition, words in (("bad_signal", "bad signal from"), ("silent", "no data from")):
        if points := [each["point"] for each in machine.body["sensors"] if each["condition"] == condition]:
            yield f"{words} {', '.join(points)}"
    if not machine.body["sensors"] and machine.state in ("stale", "bad_signal"):
        yield "not every point gives a good signal"
    vibration = [each for each in machine.layout["points"].values() if not each.get("axial")]
    if points := [each["name"] for each in vibration if each["baseline"] is None]:
        yield f"no baseline yet for {', '.join(points)}"
