"""How an alert follows its condition. Pure: it changes alerts in place and reads no clock."""

from rotorwatch_cloud.alerts.alert import Alert, Condition
from rotorwatch_cloud.settings import Settings

FRESH_S = 300.0
"""Evidence older than this came in a backlog, the rest of which may show that it is over."""
BACKLOG_WAIT_S = 60.0
QUIET_RETURN_S = 3600.0
"""A condition that is back within this time is chatter: it pages nobody, and an acknowledgement stands."""
REPAIR_GRACE_S = 8 * 3600.0
"""A real fault that is still seen a shift after its alert was closed has not been repaired."""


def follow(alert: Alert | None, condition: Condition, now: float, settings: Settings) -> Alert:
    """The alert that stands for a present condition: the latest one with its key, or a new one."""
    action: str | None
    if alert is None or _is_news(alert, condition, now, settings):
        if alert is not None:
            alert.active = False
        alert = open_alert(condition, now)
        action = "opened"
    elif alert.closed_at is not None:
        alert.last_seen_at = max(alert.last_seen_at, condition.last_seen_at)
        return alert
    else:
        action = _update(alert, condition, now, settings)

    page = alert.owes_page and alert.state == "unacknowledged" and not condition.recovering
    page = page and (now - condition.last_seen_at < FRESH_S or now - alert.alarmed_at >= BACKLOG_WAIT_S)
    alert.owes_page = alert.owes_page and not page
    if action or page:
        alert.record(action or "persisted", now, page=page, title=alert.title, fault=alert.fault)
    return alert


def open_alert(condition: Condition, now: float) -> Alert:
    return Alert(
        subject=condition.key.subject,
        subject_id=condition.key.subject_id,
        condition=condition.key.condition,
        machine_id=condition.machine_id,
        edge_id=condition.edge_id,
        site_id=condition.site_id,
        grade=condition.grade,
        alarmed_grade=condition.grade,
        alarmed_grade_seen_at=now,
        fault=condition.fault,
        title=condition.title,
        detail=condition.detail,
        onset_at=condition.onset_at,
        last_seen_at=condition.last_seen_at,
        opened_at=now,
        alarmed_at=now,
        updated_at=now,
    )


def return_to_normal(alert: Alert, now: float) -> None:
    if alert.active:
        alert.active, alert.returned_at = False, now
        alert.record("returned", now)


def expire_shelf(alert: Alert, now: float) -> None:
    if alert.shelved_until is not None and alert.shelved_until <= now:
        alert.shelved_until = None
        alarm_if_active(alert, now)
        alert.record("unshelved", now)


def alarm_if_active(alert: Alert, now: float) -> None:
    """The next `follow` pages, unless by then someone has acknowledged it."""
    if alert.active:
        alert.acknowledged, alert.owes_page, alert.alarmed_at = False, True, now


def _is_news(alert: Alert, condition: Condition, now: float, settings: Settings) -> bool:
    """Whether the condition deserves an alert of its own."""
    if alert.closed_at is None:
        parked = alert.out_of_service or alert.shelved_until is not None
        return (
            not (alert.active or parked)
            and condition.onset_at - alert.last_seen_at > settings.reopen_within_s
        )
    if not alert.active:
        return True
    if condition.last_seen_at <= alert.closed_at:
        return condition.grade > alert.alarmed_grade
    unrepaired = alert.finding != "false_alarm" and condition.last_seen_at > alert.closed_at + REPAIR_GRACE_S
    other_fault = condition.fault not in (alert.fault, "unknown", *alert.detail.get("also", ()))
    return unrepaired or other_fault or condition.grade > alert.alarmed_grade


def _update(alert: Alert, condition: Condition, now: float, settings: Settings) -> str | None:
    """Returns the audit trail's word for what happened, if anything did."""
    action = None
    named_before = {alert.fault, *alert.detail.get("named", ())}
    if condition.fault != alert.fault and condition.fault not in named_before:
        action = "rediagnosed"
    if not alert.active:
        action, alert.active = "recurred", True
        if condition.onset_at - alert.last_seen_at > QUIET_RETURN_S:
            alarm_if_active(alert, now)
        alert.returned_at = None
    alert.fault, alert.title, alert.grade = condition.fault, condition.title, condition.grade
    alert.detail = {**condition.detail, "named": sorted(name for name in named_before if name)}
    alert.onset_at = min(alert.onset_at, condition.onset_at)
    alert.last_seen_at = max(alert.last_seen_at, condition.last_seen_at)

    if condition.grade > alert.alarmed_grade:
        action, alert.shelved_until = "escalated", None
        alarm_if_active(alert, now)
    if condition.grade >= alert.alarmed_grade or now - alert.alarmed_grade_seen_at > settings.reopen_within_s:
        alert.alarmed_grade, alert.alarmed_grade_seen_at = condition.grade, now
    return action
