"""The cloud's own stages on a scratch database, stepped by the reports' times in place of a clock."""

import math
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any, NamedTuple

import sqlalchemy as sql

from rotorwatch.protocol.messages import EARLIEST_MEASUREMENT, Manifest, Report
from rotorwatch.verdicts.levels import PointLevels
from rotorwatch_backtest.settings import BacktestSettings
from rotorwatch_backtest.timeline import Timelines
from rotorwatch_cloud.alerts.faults import FAULT
from rotorwatch_cloud.alerts.machines import alert_machines
from rotorwatch_cloud.detection.events import SENSOR_CONDITIONS, Detection, open_events
from rotorwatch_cloud.detection.service import detect
from rotorwatch_cloud.diagnosis.conclusion import PointEvidence
from rotorwatch_cloud.diagnosis.service import diagnose
from rotorwatch_cloud.health.assessment import recommended_action
from rotorwatch_cloud.health.retention import MACHINES_AT_ONCE, prune
from rotorwatch_cloud.health.service import assess_health
from rotorwatch_cloud.ingest.decoding import Arrival
from rotorwatch_cloud.ingest.storing import store_arrivals
from rotorwatch_cloud.runtime.cloud import Cloud
from rotorwatch_cloud.runtime.work import Stage, Step, work_once
from rotorwatch_cloud.settings import Settings
from rotorwatch_cloud.store.hours import DAY_S
from rotorwatch_cloud.store.schema import alerts, audit, detections, events, machines, work
from rotorwatch_edge.delivery.database import Marks

STAGES: dict[Stage, Step] = {
    "detection": detect,
    "diagnosis": diagnose,
    "health": assess_health,
    "alerts": alert_machines,
}
READINGS_AT_ONCE = 4000
"""Of summaries. They bring no news, so they can wait for the next change."""
RESTLESS_REPORTS = 100
"""Fewer wait where an event may have ended, since the machine is then calm again."""
KEEP_DAYS = 8
_NEVER_S = 1e12


class PastAlert(NamedTuple):
    """Field names up to `title` are those of `--json`."""

    machine: str
    condition: str
    faults: list[str]
    peak_grade: int
    opened_at: datetime
    ended_at: datetime | None
    first_notified_at: datetime | None
    title: str
    evidence: Sequence[PointEvidence] = ()
    """What each point showed when the alert was at its worst."""
    advice: str | None = None


class SteppedCloud:
    """Takes an edge's messages in place of its outbox. Use it inside `with stepped.cloud`."""

    durable = True

    def __init__(self, folder: Path, chosen: BacktestSettings) -> None:
        # Not from the environment, which may point at a real plant's database.
        settings = Settings.model_construct(
            data_dir=folder,
            silent_after_s=_NEVER_S,  # a gap in an archive is no alert
            keep_readings_days=KEEP_DAYS,
            **chosen.cloud.model_dump(exclude_none=True),
        )
        self.cloud = Cloud(settings, lambda: self._now)
        sql.event.listen(
            self.cloud.engines.writer, "connect", lambda db, _: db.execute("PRAGMA synchronous=OFF")
        )
        self._min_grade, self.timelines = chosen.min_grade, Timelines()
        self._levels: dict[str, dict[str, PointLevels]] = {}
        self._now = self._pruned_at = 0.0
        self._waiting: list[Report | Manifest] = []
        self._readings = self._machines = self._declared = 0
        self.calm: set[str] = set()
        """Machines whose summaries bring no news: until the next change, no event of theirs can end."""

    def declare(self, manifest: Manifest, now: float) -> None:
        # It is made ahead of reports that are yet to be handed over, so its turn stands for its time.
        self._machines, self._declared = len(manifest.plant.machines), self._declared + 1
        self._levels = manifest.levels
        issued_at = EARLIEST_MEASUREMENT + timedelta(microseconds=self._declared)
        self._waiting.append(manifest.model_copy(update={"issued_at": issued_at}))

    def add(self, reports: Sequence[Report], marks: Marks, now: float) -> None:
        for report in reports:
            if report.kind == "change" and report.measured_at.timestamp() > self._now:
                self.settle()
            self._waiting.append(report)
            self.timelines.add(report, self._levels[report.machine])
            self._now = max(self._now, report.measured_at.timestamp())
            self._readings += len(report.readings)
            restless = report.machine not in self.calm and len(self._waiting) >= RESTLESS_REPORTS
            if report.kind == "change" or restless or self._readings >= READINGS_AT_ONCE:
                self.settle()

    def tend(self, now: float) -> None:
        """Keeps the scratch database small."""
        if self._now - self._pruned_at > KEEP_DAYS * DAY_S:
            self._pruned_at = self._now
            for _ in range(math.ceil(self._machines / MACHINES_AT_ONCE)):
                prune(self.cloud, trust_clock=True)

    def settle(self) -> None:
        if not self._readings:
            return
        arrivals = [Arrival("backtest", b"", self._now, each.id, each) for each in self._waiting]
        self._waiting, self._readings = [], 0
        store_arrivals(self.cloud, arrivals)
        while sum(work_once(self.cloud, stage, step) for stage, step in STAGES.items()):
            pass
        with self.cloud.read() as db:
            states = db.execute(
                sql.select(machines.c.name, detections.c.body).join(
                    detections, detections.c.machine_id == machines.c.id
                )
            )
            self.calm = {name for name, state in states if _all_still_seen(state)}
            failures = [*db.scalars(sql.select(work.c.error).where(work.c.failures > 0))]
        if failure := next(filter(None, failures + [arrival.problem for arrival in arrivals]), None):
            raise RuntimeError(f"the cloud could not take a report: {failure}")  # a gap would pass for quiet

    def alerts(self) -> list[PastAlert]:
        notified = sql.select(sql.func.min(audit.c.at)).where(
            audit.c.alert_id == alerts.c.id, audit.c.page, audit.c.grade >= self._min_grade
        )
        # Summaries are taken in batches, so it is the events that know when an alert ended.
        ended = sql.select(sql.func.max(events.c.settled_at)).where(
            events.c.machine_id == alerts.c.machine_id,
            events.c.started_at.between(alerts.c.onset_at, alerts.c.last_seen_at),
            (events.c.condition == alerts.c.condition)
            | (events.c.condition.not_in(SENSOR_CONDITIONS) & (alerts.c.condition == FAULT)),
            (alerts.c.subject == "machine") | (events.c.point_id == alerts.c.subject_id),
        )
        query = sql.select(
            alerts,
            machines.c.name,
            notified.scalar_subquery().label("notified_at"),
            ended.scalar_subquery().label("ended_at"),
        ).join(machines, machines.c.id == alerts.c.machine_id)
        with self.cloud.read() as db:
            return [_past(row) for row in db.execute(query.order_by(alerts.c.opened_at, alerts.c.id))]


def _all_still_seen(state: Detection) -> bool:
    return all(event["last_seen_at"] == state["latest"][event["point"]][1] for event in open_events(state))


def _past(row: Any) -> PastAlert:
    worst = (row.peak or row.detail.get("diagnosis")) if row.condition == FAULT else None
    return PastAlert(
        machine=row.name,
        condition=row.condition,
        faults=row.detail["named"],
        peak_grade=row.peak_grade,
        opened_at=datetime.fromtimestamp(row.opened_at, UTC),
        ended_at=None if row.active else datetime.fromtimestamp(row.ended_at or row.returned_at, UTC),
        first_notified_at=row.notified_at and datetime.fromtimestamp(row.notified_at, UTC),
        title=row.title,
        evidence=worst["evidence"] if worst else (),
        advice=recommended_action(worst) if worst else row.detail.get("advice"),
    )
