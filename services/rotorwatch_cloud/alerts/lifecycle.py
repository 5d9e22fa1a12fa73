"""How an alert follows its condition. Pure: it changes alerts in place and reads no clock."""

from typing import Any

from rotorwatch_cloud.alerts.alert import Alert, Condition
from rotorwatch_cloud.alerts.news import QUIET_RETURN_S, cover, news_of
from rotorwatch_cloud.settings import Settings

FRESH_S = 300.0
"""Evidence older than this came in a backlog, the rest of which may show that it is over."""
BACKLOG_WAIT_S = 60.0
DANGER = 4
"""This grade pages at once, however old its evidence and even if it is already over."""
REPAIR_GRACE_S = 8 * 3600.0
"""A real fault that is still seen a shift after its alert was closed has not been repaired."""


def follow(alert: Alert | None, condition: Condition, now: float, settings: Settings) -> Alert:
    """The alert that stands for a present condition: the latest one with its key, or a new one."""
    action: str | None
    worst = _worst_unseen(alert, condition)
    if alert is None or _deserves_its_own(alert, condition, worst.grade, now, settings):
        news = news_of(alert, condition) if alert and alert.active else None
        follows = alert.id if alert and alert.active else None
        if alert is not None:
            alert.active = False
        alert, action = open_alert(condition, now, worst), "opened"
        alert.detail["news"], alert.follows = news, follows
    elif alert.closed_at is not None:
        alert.last_seen_at = max(alert.last_seen_at, condition.last_seen_at)
        cover(alert, condition)
        return alert
    else:
        action = _update(alert, condition, worst, now, settings)
    standing = now - condition.last_seen_at < FRESH_S or now - alert.alarmed_at >= BACKLOG_WAIT_S
    due = alert.grade == DANGER or (standing and not condition.recovering)
    page = alert.owes_page and alert.state == "unacknowledged" and due
    alert.owes_page = alert.owes_page and not page
    if action or page:
        said = {"title": alert.title, "fault": condition.fault, "news": alert.detail.get("news")}
        alert.record(action or "persisted", now, page=page, **said)
    return alert


def open_alert(condition: Condition, now: float, worst: Condition) -> Alert:
    alert = Alert(
        subject=condition.key.subject,
        subject_id=condition.key.subject_id,
        condition=condition.key.condition,
        machine_id=condition.machine_id,
        edge_id=condition.edge_id,
        site_id=condition.site_id,
        grade=worst.grade,
        peak_grade=0,
        alarmed_grade=worst.grade,
        alarmed_grade_seen_at=now,
        fault=worst.fault,
        title=worst.title,
        detail=_detail(condition, worst.detail, [worst.fault]),
        onset_at=condition.onset_at,
        last_seen_at=condition.last_seen_at,
        opened_at=now,
        alarmed_at=now,
        updated_at=now,
    )
    cover(alert, condition)
    keep_peak(alert, condition.peak or condition)
    return alert


def keep_peak(alert: Alert, peak: Condition) -> None:
    def height(diagnosis: dict[str, Any] | None) -> tuple[int, float]:
        return (diagnosis["grade"], abs(diagnosis["evidence"][0]["level"] or 0)) if diagnosis else (0, 0.0)

    alert.peak_grade = max(alert.peak_grade, peak.grade)
    alert.peak = max(alert.peak, peak.detail.get("diagnosis"), key=height)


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


def _worst_unseen(alert: Alert | None, condition: Condition) -> Condition:
    """Reports come in batches, so a fault may have peaked and eased since the alert last followed it."""
    peak = condition.peak
    if peak is None or peak.grade <= condition.grade:
        return condition
    unseen = alert is None or peak.last_seen_at > alert.last_seen_at or peak.grade > alert.peak_grade
    return peak if unseen else condition


def _detail(condition: Condition, shown: dict[str, Any], led: list[str | None]) -> dict[str, Any]:
    """The present condition's, with the advice for the grade that is shown, and each fault that has led."""
    named = [fault for fault in dict.fromkeys([*led, condition.fault]) if fault]
    return {**condition.detail, "advice": shown.get("advice"), "named": named}


def _deserves_its_own(alert: Alert, condition: Condition, grade: int, now: float, settings: Settings) -> bool:
    if alert.closed_at is None:
        parked = alert.out_of_service or alert.shelved_until is not None
        return (
            not (alert.active or parked)
            and condition.onset_at - alert.last_seen_at > settings.reopen_within_s
        )
    if not alert.active or grade > alert.alarmed_grade or news_of(alert, condition):
        return True
    _forget_old_heights(alert, condition, now, settings)
    return alert.finding != "false_alarm" and condition.last_seen_at > alert.closed_at + REPAIR_GRACE_S


def _update(
    alert: Alert, condition: Condition, worst: Condition, now: float, settings: Settings
) -> str | None:
    """Returns the audit trail's word for what happened, if anything did."""
    answered, news = alert.answered, news_of(alert, condition)
    led = alert.detail.get("named") or [alert.fault]
    action = "rediagnosed" if condition.fault and condition.fault not in led else None
    back, alert.active, alert.returned_at = not alert.active, True, None
    if back:
        action, quiet_s = "recurred", condition.onset_at - alert.last_seen_at
        if answered if condition.blind else quiet_s > QUIET_RETURN_S:
            if worst.grade == DANGER or quiet_s > settings.reopen_within_s:  # a shelf is for chatter
                alert.shelved_until = None
            alarm_if_active(alert, now)
            cover(alert, condition, afresh=True)
            alert.alarmed_grade, alert.detail = worst.grade, alert.detail | {"news": None}
    if worst.grade > alert.alarmed_grade or (news and (answered or not condition.blind)):
        action = "escalated" if worst.grade > alert.alarmed_grade else "renewed"
        alert.shelved_until, alert.detail = None, alert.detail | {"news": news}
        alarm_if_active(alert, now)
    shown = alert.detail
    if answered or worst.grade >= alert.grade:
        alert.fault, alert.title, alert.grade, shown = worst.fault, worst.title, worst.grade, worst.detail
    alert.detail = _detail(condition, shown, [*led, worst.fault]) | {"news": alert.detail.get("news")}
    alert.machine_id, alert.onset_at = condition.machine_id, min(alert.onset_at, condition.onset_at)
    alert.last_seen_at = max(alert.last_seen_at, condition.last_seen_at)
    cover(alert, condition)
    keep_peak(alert, condition.peak or condition)
    _forget_old_heights(alert, worst, now, settings)
    return action


def _forget_old_heights(alert: Alert, condition: Condition, now: float, settings: Settings) -> None:
    """A grade that has not been seen for a day alarms again."""
    forgotten = (
        condition.grade < alert.alarmed_grade and now - alert.alarmed_grade_seen_at > settings.reopen_within_s
    )
    if forgotten:
        cover(alert, condition, afresh=True)
    if forgotten or condition.grade >= alert.alarmed_grade:
        alert.alarmed_grade, alert.alarmed_grade_seen_at = condition.grade, now
