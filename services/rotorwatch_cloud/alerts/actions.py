"""What people do to an alert. Each action joins the audit trail, or is refused with the reason."""

from typing import NamedTuple

from rotorwatch_cloud.alerts.alert import Alert, Verdict
from rotorwatch_cloud.alerts.lifecycle import alarm_if_active
from rotorwatch_cloud.refusals import Refused


class Act(NamedTuple):
    actor: str
    now: float
    comment: str | None = None
    request_id: str | None = None

    def record(self, alert: Alert, action: str, **detail: str | float | None) -> None:
        detail |= {"request_id": self.request_id} if self.request_id else {}
        alert.record(action, self.now, page=False, actor=self.actor, comment=self.comment, **detail)


def _require(alert: Alert, allowed: bool = True, otherwise: str = "") -> None:
    if alert.closed_at is not None:
        raise Refused(f"the alert is already closed as {alert.finding}")
    if not allowed:
        raise Refused(otherwise)


def acknowledge(alert: Alert, act: Act) -> None:
    _require(alert)
    alert.acknowledged, alert.owes_page = True, False
    act.record(alert, "acknowledged")


def shelve(alert: Alert, act: Act, duration_s: float) -> None:
    _require(alert, not alert.out_of_service, "the alert is out of service")
    alert.owes_page, alert.shelved_until = False, act.now + duration_s
    act.record(alert, "shelved", duration_s=duration_s)


def unshelve(alert: Alert, act: Act) -> None:
    _require(alert, alert.shelved_until is not None, "the alert is not shelved")
    alert.shelved_until = None
    alarm_if_active(alert, act.now)
    act.record(alert, "unshelved")


def take_out_of_service(alert: Alert, act: Act) -> None:
    _require(alert)
    alert.owes_page, alert.shelved_until, alert.out_of_service = False, None, True
    act.record(alert, "taken_out_of_service")


def return_to_service(alert: Alert, act: Act) -> None:
    _require(alert, alert.out_of_service, "the alert is in service")
    alert.out_of_service = False
    alarm_if_active(alert, act.now)
    act.record(alert, "returned_to_service")


def assign(alert: Alert, act: Act, assignee: str | None) -> None:
    _require(alert)
    previous, alert.assignee = alert.assignee, assignee
    act.record(alert, "assigned", assignee=assignee, previous=previous)


def comment(alert: Alert, act: Act) -> None:
    act.record(alert, "commented")


class Finding(NamedTuple):
    verdict: Verdict
    actual_fault: str | None = None
    actual_text: str | None = None


def close(alert: Alert, act: Act, finding: Finding) -> None:
    _require(alert)
    _check(alert, finding)
    alert.acknowledged, alert.owes_page, alert.shelved_until, alert.out_of_service = True, False, None, False
    alert.closed_at = act.now
    _find(alert, act, "closed", finding)


def correct_finding(alert: Alert, act: Act, finding: Finding) -> None:
    """What a machine really had is often known only once it is opened."""
    if alert.closed_at is None:
        raise Refused("the alert is not closed, and so has no finding to correct")
    _check(alert, finding)
    _find(alert, act, "corrected", finding)


def _check(alert: Alert, finding: Finding) -> None:
    if finding.verdict == "wrong_type" and alert.fault is None:
        raise Refused("the alert names no fault type")
    if finding.verdict == "wrong_type" and finding.actual_fault == alert.fault and not finding.actual_text:
        raise Refused("that is the fault that the alert names")


def _find(alert: Alert, act: Act, action: str, finding: Finding) -> None:
    alert.finding, alert.actual_text = finding.verdict, finding.actual_text
    actual = {"confirmed": alert.fault, "wrong_type": finding.actual_fault or "unknown"}
    alert.actual_fault = actual.get(finding.verdict)
    words = {"actual_text": alert.actual_text} if alert.actual_text else {}
    act.record(alert, action, finding=alert.finding, actual_fault=alert.actual_fault, **words)
