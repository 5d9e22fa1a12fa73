"""Reading alerts, their audit trails, and what their findings add up to."""

from collections import Counter, defaultdict
from typing import Annotated, Any, Literal

import sqlalchemy as sql
from fastapi import APIRouter, Depends, Query
from pydantic import BaseModel, Field

from rotorwatch.verdicts.catalogue import FaultType
from rotorwatch_cloud.alerts.alert import AlertState, Subject, Verdict
from rotorwatch_cloud.api.access import VIEWER, TheCloud
from rotorwatch_cloud.api.listing import Id, Line, Listing, Page, Paging, Period, Time, columns_as, equal
from rotorwatch_cloud.api.spreadsheet import CsvResponse, as_csv
from rotorwatch_cloud.diagnosis.conclusion import Conclusion
from rotorwatch_cloud.health.trend import Trend
from rotorwatch_cloud.refusals import found
from rotorwatch_cloud.store.fields import Grade
from rotorwatch_cloud.store.schema import alerts, audit, edges, machines

router = APIRouter(dependencies=[VIEWER], tags=["alerts"])


class Alert(BaseModel):
    id: int
    title: str = Field(examples=["K-101: Oil whirl at the compressor drive end bearing"])
    subject: Subject
    subject_id: int
    condition: str = Field(examples=["fault"])
    site_id: int | None
    machine_id: int | None
    machine: str | None
    edge_id: int | None
    edge: str | None
    state: AlertState
    active: bool = Field(description="The condition is still present.")
    acknowledged: bool
    grade: Grade = Field(
        description="The present one or, until someone answers, the highest since they last did."
    )
    peak_grade: Grade
    news: str | None = Field(default=None, description="What was new when it last alarmed.")
    fault: FaultType | None
    advice: str | None = None
    diagnosis: Conclusion | None = Field(
        default=None, description="As last seen. Retention never removes it."
    )
    peak: Conclusion | None = Field(default=None, description="The diagnosis at its worst.")
    trend: Trend | None = None
    machines: list[str] = Field(
        default=[], description="Those that a failed source or edge leaves unwatched."
    )
    points: list[str] = Field(default=[], description="Of a sensor problem.")
    onset_at: Time
    last_seen_at: Time
    opened_at: Time
    updated_at: Time
    returned_at: Time | None
    shelved_until: Time | None
    closed_at: Time | None
    assignee: str | None
    finding: Verdict | None
    actual_fault: FaultType | None
    actual_text: str | None = Field(description="What it was, in the words of who closed it.")
    follows: int | None = Field(description="The alert that was closed while this same condition went on.")
    version: int = Field(
        description="Send it with an action to have it refused if the alert has since changed."
    )


class AuditEntry(BaseModel):
    id: int
    alert_id: int
    at: Time
    actor: str | None = Field(description="Null is Rotorwatch itself.")
    action: str = Field(examples=["escalated"])
    state: AlertState
    grade: Grade
    page: bool = Field(description="Whether someone was to be told at once.")
    comment: str | None
    detail: dict[str, Any] | None


class Precision(BaseModel):
    fault: FaultType
    confirmed: int
    wrong_type: int
    false_alarm: int
    precision: float = Field(description="Confirmed, over all that were closed.", examples=[0.8])


def _alert_listing(*keys: Any) -> Listing[Alert]:
    query = (
        sql.select(alerts, machines.c.name.label("machine"), edges.c.name.label("edge"))
        .outerjoin(machines, machines.c.id == alerts.c.machine_id)
        .outerjoin(edges, edges.c.id == alerts.c.edge_id)
    )
    return Listing(
        query, keys, lambda row: Alert.model_validate({**row.detail, **row._mapping}), descending=True
    )


ALERTS = _alert_listing(alerts.c.id)
_STANDING = {"unacknowledged": 3, "returned_unacknowledged": 2, "acknowledged": 1}
_BY_PRIORITY = _alert_listing(sql.case(_STANDING, value=alerts.c.state, else_=0), alerts.c.grade, alerts.c.id)
_AUDIT = Listing(sql.select(audit), [audit.c.id], columns_as(AuditEntry))


_SEPARATORS = " -_."


def _alert_filters(
    period: Period,
    state: Annotated[list[AlertState] | None, Query(description="May be repeated.", max_length=7)] = None,
    active: bool | None = None,
    site_id: Id | None = None,
    machine_id: Id | None = None,
    edge_id: Id | None = None,
    condition: Line | None = None,
    fault: FaultType | None = None,
    assignee: Line | None = None,
    min_grade: Grade = 0,
    min_peak_grade: Grade = 0,
    finding: Verdict | None = None,
    search: Annotated[
        Line | None, Query(description="Words of the title, in any case or hyphenation.")
    ] = None,
) -> list[Any]:
    columns = alerts.c["active", "site_id", "machine_id", "edge_id", "condition", "fault", "assignee"]
    where = equal(
        *zip(columns, (active, site_id, machine_id, edge_id, condition, fault, assignee), strict=True)
    )
    where += [alerts.c.state.in_(state)] if state else []
    where += [*equal((alerts.c.finding, finding)), alerts.c.peak_grade >= min_peak_grade]
    title: Any = alerts.c.title
    for separator in _SEPARATORS:
        title = sql.func.replace(title, separator, "")
    words = (search or "").translate(str.maketrans("", "", _SEPARATORS.strip())).split()
    where += [title.icontains(word, autoescape=True) for word in words]
    return [*where, alerts.c.grade >= min_grade, *period.around(alerts.c.onset_at, alerts.c.last_seen_at)]


AlertFilters = Annotated[list[Any], Depends(_alert_filters)]


@router.get("/alerts")
def list_alerts(
    cloud: TheCloud, paging: Paging, where: AlertFilters, order: Literal["newest", "priority"] = "newest"
) -> Page[Alert]:
    """`priority` puts unacknowledged alerts first, those that have returned next, and each by grade."""
    return (ALERTS if order == "newest" else _BY_PRIORITY).page(cloud, paging, *where)


@router.get("/alerts.csv", response_class=CsvResponse, status_code=200)
def export_alerts(cloud: TheCloud, where: AlertFilters) -> CsvResponse:
    columns = [
        "id", "title", "machine", "edge", "condition", "fault", "grade", "state", "onset_at", "opened_at",
        "returned_at", "closed_at", "assignee", "finding", "actual_fault", "peak_grade",
        "actual_text", "follows",
    ]  # fmt: skip
    return as_csv("alerts", ALERTS.every(cloud, *where), columns)


@router.get("/alerts/{id}")
def get_alert(cloud: TheCloud, id: Id) -> Alert:
    return found(ALERTS.all(cloud, alerts.c.id == id), "alert")


@router.get("/alerts/{id}/audit")
def get_audit_trail(cloud: TheCloud, id: Id, paging: Paging) -> Page[AuditEntry]:
    """All that happened to an alert, oldest first. No entry is ever changed or removed."""
    get_alert(cloud, id)
    return _AUDIT.page(cloud, paging, audit.c.alert_id == id)


@router.get("/audit.csv", response_class=CsvResponse, status_code=200)
def export_audit_trail(cloud: TheCloud, period: Period, alert_id: Id | None = None) -> CsvResponse:
    pages = _AUDIT.every(cloud, *equal((audit.c.alert_id, alert_id)), *period.around(audit.c.at))
    return as_csv(
        "audit", pages, ["id", "alert_id", "at", "actor", "action", "state", "grade", "page", "comment"]
    )


_JUDGED = alerts.c.finding.is_not(None) & alerts.c.fault.is_not(None)


@router.get("/findings/precision")
def get_precision(cloud: TheCloud, where: AlertFilters) -> Page[Precision]:
    """For each fault type, how its closed alerts turned out. One that outlasted its alert counts once."""
    later = alerts.alias()
    judged_again = sql.select(later.c.follows, later.c.fault).where(
        later.c.follows.is_not(None), later.c.finding.is_not(None), later.c.fault.is_not(None)
    )
    last_word = sql.tuple_(alerts.c.id, alerts.c.fault).not_in(judged_again)
    query = sql.select(alerts.c.fault, alerts.c.finding, sql.func.count()).where(_JUDGED, last_word, *where)
    tallies: dict[FaultType, Counter[str]] = defaultdict(Counter)
    with cloud.read() as db:
        for fault, finding, count in db.execute(query.group_by(alerts.c.fault, alerts.c.finding)):
            tallies[fault][finding] = count
    items = [
        Precision(
            fault=fault,
            confirmed=tally["confirmed"],
            wrong_type=tally["wrong_type"],
            false_alarm=tally["false_alarm"],
            precision=tally["confirmed"] / tally.total(),
        )
        for fault, tally in sorted(tallies.items())
    ]
    return Page(items=items, next=None)


class _Label(BaseModel):
    alert: Alert
    point: str
    label: str


@router.get("/findings/labels.csv", response_class=CsvResponse, status_code=200)
def export_labels(cloud: TheCloud, where: AlertFilters) -> CsvResponse:
    """A row for each point and span that someone judged, to match with the waveforms that the edge kept."""
    pages = (
        [
            _Label(alert=alert, point=point, label=alert.actual_fault or "healthy")
            for alert in page
            if alert.diagnosis
            for point in dict.fromkeys(seen["point"] for seen in alert.diagnosis["evidence"])
        ]
        for page in ALERTS.every(cloud, _JUDGED, *where)
    )
    columns = [
        "alert.id",
        "alert.machine",
        "point",
        "alert.onset_at",
        "alert.last_seen_at",
        "alert.fault",
        "alert.finding",
        "label",
    ]
    return as_csv("labels", pages, columns)
