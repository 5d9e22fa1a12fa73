"""What a notification says. Pure."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any
from zoneinfo import ZoneInfo

from rotorwatch.signals.units import detector
from rotorwatch.verdicts.catalogue import urgency
from rotorwatch_cloud.diagnosis.conclusion import PointEvidence
from rotorwatch_cloud.notifications import events
from rotorwatch_cloud.notifications.message import Link, Message

_SINCE_THEN = {
    "acknowledged": "It has been acknowledged.",
    "returned_unacknowledged": "It has since returned to normal.",
    "normal": "It has been acknowledged, and has returned to normal.",
    "shelved": "It has been shelved.",
    "out_of_service": "It has been taken out of service.",
    "closed": "It has been closed.",
}


@dataclass
class Facts:
    notification: Any
    alert: Any
    """As it stands when the message is sent."""
    site: str | None
    machine: str | None
    edge: str | None
    check: str | None
    earlier: tuple[float, float] | None
    """A time shortly before and the leading point's level then, for a fault that is too young to trend."""
    comment: tuple[str, str] | None
    """The latest, with its author."""
    dashboard: str | None


def link_to(dashboard: str | None, label: str, place: str) -> Link | None:
    return Link(label, f"{dashboard.rstrip('/')}/#/{place}") if dashboard else None


def local_time(at: float, time_zone: str) -> str:
    return f"{datetime.fromtimestamp(at, ZoneInfo(time_zone)):%Y-%m-%d %H:%M %Z}"


def trial_message(notification: Any, dashboard: str | None) -> Message:
    body = "This route works. No machine needs attention for it."
    event = events.event("test", notification.id, notification.raised_at)
    return Message("Rotorwatch test message", body, 0, link_to(dashboard, "Dashboard", "fleet"), event)


def shown_diagnosis(alert: Any) -> Any:
    """The one behind the alert's grade, which may be its peak's."""
    present = alert.detail.get("diagnosis")
    return alert.peak if present and alert.peak and alert.grade > present["grade"] else present


def _limit(seen: PointEvidence, which: str) -> str:
    """An ISO zone is a fallback for setpoints, and trips nothing."""
    names = {"alert": "ISO zone C", "danger": "ISO zone D"} if seen.get("limits_from") == "iso" else {}
    return names.get(which) or ("its trip" if which == "danger" else "its alert level")


def compose(facts: Facts, time_zone: str, now: float) -> Message:
    alert, notification = facts.alert, facts.notification
    grade = max(notification.grade, alert.grade)
    title = f"{urgency(alert.fault, grade) if alert.fault else 'Monitoring'}: {alert.title}"
    lines = [f"{alert.title} (grade {grade} of 4)"]
    if news := alert.detail.get("news"):
        title = f"{title}. {news:.120}"
        lines.append(news)
    if notification.kind == "update":
        title = f"Update: {alert.title}"
    if notification.escalation:
        title = f"Not acknowledged. {title}"
        lines.append(f"Nobody has acknowledged this for {_span(now - notification.raised_at)}.")
    lines += [_SINCE_THEN[alert.state], ""] if alert.state in _SINCE_THEN else [""]

    fields = {"Tag": ", ".join(alert.detail.get("points", ())) or None}
    if diagnosis := shown_diagnosis(alert):
        lead = diagnosis["evidence"][0]
        fields = {
            "Tag": lead["point"],
            "Level": _level(lead),
            "Seen": lead["note"],
            "Nearest its limit": _nearer_to_trip(lead, diagnosis["evidence"]),
            "Rate of rise": _rate(lead, alert.detail.get("trend"), facts.earlier),
        }
    link = link_to(facts.dashboard, f"Alert {alert.id}", f"alerts/{alert.id}")
    fields |= {
        "Check now": facts.check,
        "Advice": alert.detail.get("advice"),
        "Site": facts.site,
        "Since": local_time(alert.onset_at, time_zone),
        "Last comment": facts.comment and f"{facts.comment[1]} ({facts.comment[0]})",
        f"Alert {alert.id}": None if link else "open it on the dashboard",
    }
    lines += [f"{name}: {value}" for name, value in fields.items() if value]
    names = {"site": facts.site, "machine": facts.machine, "edge": facts.edge}
    as_fields = events.alert_fields(alert, diagnosis, **names, check=facts.check, url=link and link.url)
    event = events.event(
        "alert.updated" if notification.kind == "update" else "alert.alarmed",
        notification.id,
        notification.raised_at,
        escalation=notification.escalation,
        alert=as_fields,
    )
    return Message(" ".join(title.split()), "\n".join(lines), grade, link, event)


def _level(seen: PointEvidence) -> str:
    level, unit, trip = seen["level"], seen["unit"], seen["danger_limit"]
    if level is None:
        return "not measured"
    axial = seen["fault"] == "axial_shift"
    measured = f"{_figure(level)} {unit}" + ("" if axial else f" {detector(unit)}")  # type: ignore[arg-type]
    if trip is None:
        return f"{measured}; no trip level is configured"
    return f"{measured}, {100 * _of_trip(seen):.0f} % of {_limit(seen, 'danger')} at {_figure(trip)} {unit}"


def _of_trip(seen: PointEvidence) -> float:
    return abs(seen["level"] or 0) / seen["danger_limit"] if seen["danger_limit"] else 0.0


def _nearer_to_trip(lead: PointEvidence, evidence: list[PointEvidence]) -> str | None:
    """The point that shows a fault best is not always the one that would trip the machine."""
    nearest = max(evidence, key=_of_trip)
    if nearest["point_id"] == lead["point_id"] or _of_trip(nearest) <= _of_trip(lead):
        return None
    return f"{nearest['point']}, {_level(nearest)}"


def trend_words(trend: Any, limited: Any) -> str:
    """`limited` says where the point's limits are from."""
    rate = f"{_figure(trend['rate_per_hour'], '+')} {trend['unit']} an hour over {_span(trend['window_s'])}"
    if outlook := trend["time_to_limit"]:
        rate += f"; it may reach {_limit(limited, outlook['limit'])} in {_span(outlook['earliest_s'])}"
    return rate


def _rate(lead: PointEvidence, trend: Any, earlier: tuple[float, float] | None) -> str:
    unit = lead["unit"]
    if trend and trend["point_id"] == lead["point_id"]:
        return trend_words(trend, lead)
    if earlier is None or lead["level"] is None:
        return "not known: there is no earlier reading of the running machine"
    change, span_s = abs(lead["level"]) - abs(earlier[1]), lead["seen_at"] - earlier[0]
    return f"{_figure(change, '+')} {unit} in the last {_span(span_s)}"


def _figure(value: float, sign: str = "") -> str:
    return f"{float(f'{value:.3g}'):{sign}g}"


def _span(seconds: float) -> str:
    for unit, size_s in (("days", 86_400), ("h", 3600), ("min", 60)):
        if seconds >= 2 * size_s:
            return f"{seconds / size_s:.0f} {unit}"
    return f"{seconds:.0f} s"
