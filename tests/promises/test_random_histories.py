"""The promises over random lives of a machine, its edge, its source's clock and its operators."""

import random
import shutil
from math import inf
from typing import NamedTuple

import numpy as np
import pytest

from rotorwatch_cloud.detection.events import SENSOR_CONDITIONS
from rotorwatch_cloud.store import schema
from tests.cloud.rig import DAY, HOUR
from tests.promises.works import ALERT, DANGER, compressor

INTERVALS_S = (0.1, 1, 10, 60, 600, HOUR, DAY)
CONDITIONS = {
    "healthy": {},
    "stopped": {"pp": 0.0, "rpm": 0.0},
    "slow": {"rpm": 4000.0},
    "dead probe": {"flat": True},
    "spike": {"spike": 300},
    "imbalance": {"pp": 48},
    "oil_whirl": {"whirl_pp": 16},
    "alert": {"pp": 70},
    "danger": {"pp": 110},
    "whirl in danger": {"whirl_pp": 90},
    "slow in danger": {"pp": 200, "rpm": 4000.0},
    "clipped in danger": {"pp": 240, "clip": 100},
    "no key in danger": {"pp": 200, "no_key": True},
}
ANSWERS = {
    "acknowledge": {},
    "shelve": {"duration_s": 28_800},
    "unshelve": {},
    "out-of-service": {},
    "return-to-service": {},
    "close": {"finding": "false_alarm"},
}
CLOCK_STEPS_BACK, SHELVED_WHEN_OVER = (17, 40, 59), (1061,)
"""Seeds in which these happen."""


class Record(NamedTuple):
    at: float
    level: float
    """What the signal proves."""
    shape: dict
    may_be_starting: bool = False


class Life:
    def __init__(self, works, seed):
        self.works, self.dice, self.records = works, random.Random(seed), []
        self.trip_multiply, self.rpm, self.speed_changed_at = self.dice.choice([1, 2]), 6000.0, 0.0
        self.dangers = 0
        works.restart(compressor(trip_multiply=self.trip_multiply))
        for _ in range(14):
            self.measure(30, {})

    def run(self):
        every_s = self.dice.choice(INTERVALS_S)
        shape = CONDITIONS[self.dice.choice([*CONDITIONS, *["healthy"] * 5])]
        for _ in range(self.dice.choice([1, 1, 2, 4, 12])):
            self.measure(every_s, shape)

    def change_speed(self):
        every_s, rough = self.dice.choice(INTERVALS_S[:4]), self.dice.choice([20, 70, 110, 200])
        for step in range(1, 11) if self.rpm < 3000 else range(9, -1, -1):
            self.measure(every_s, {"rpm": 600.0 * step, "pp": rough if step == 5 else 2.4 * step})

    def restart(self):
        if self.dice.random() < 0.3:
            shutil.rmtree(self.works.config.data_dir)
        self.works.restart()

    def step_clock(self):
        self.works.source_clock_s = self.dice.choice([0, 0, -HOUR, HOUR, -400 * DAY])

    def answer(self):
        if alerts := self.works.fault_alerts():
            action = self.dice.choice(list(ANSWERS))
            response = self.works.rig.api.post(f"alerts/{alerts[-1].id}/{action}", json=ANSWERS[action])
            assert response.status_code in (200, 409), response.text
            self.works.rig.settle()

    def measure(self, every_s, shape):
        works, rpm, pages = self.works, shape.get("rpm", 6000.0), self.pages()
        in_mind = [alert.returned_at or works.rig.now for alert in works.fault_alerts()]
        forgotten = works.rig.now - max([0, *in_mind, *(page.at for page in pages)]) > 2 * HOUR
        capture = works.run(1, every_s, **shape)
        if rpm != self.rpm:
            self.rpm, self.speed_changed_at = rpm, works.rig.now
        level = min(np.ptp(waveform.samples) for waveform in capture.waveforms) * ("spike" not in shape)
        may_be_starting = works.rig.now - self.speed_changed_at <= 120
        self.records.append(Record(capture.measured_at.timestamp(), level, shape, may_be_starting))
        if level >= ALERT:
            assert "healthy" not in {verdict.state for verdict in works.verdicts()}
        if level >= DANGER * (self.trip_multiply if may_be_starting else 1):
            self.check_that_danger_reached_a_person(pages if forgotten else [])

    def pages(self):
        return self.works.rig.rows(schema.audit, schema.audit.c.page, schema.audit.c.grade == 4)

    def check_that_danger_reached_a_person(self, too_old):
        self.dangers += 1
        works, at = self.works, self.records[-1].at
        alerts = [alert for alert in works.fault_alerts() if alert.peak_grade == 4]
        if abs(at - works.rig.now) < 1 and at == max(record.at for record in self.records):
            alerts = [a for a in alerts if a.active and (a.grade == 4 or a.closed_at)]
        assert alerts
        seen = any(a.out_of_service or (a.active and a.closed_at and a.grade == 4) for a in alerts)
        if not seen:
            assert {page.alert_id for page in self.pages() if page not in too_old} & {a.id for a in alerts}
            assert any(title.startswith("Act now") for title in works.told)

    def check_how_faults_ended(self):
        """A level over its limit may pass to a fault of another name, and to nothing else."""
        events = [e for e in self.works.rig.rows(schema.events) if e.condition not in SENSOR_CONDITIONS]
        for event in (event for event in events if event.settled_at):
            since, until = event.body["clear_since"] - 0.01, event.settled_at + 0.01
            after = [record for record in self.records if since <= record.at <= until]
            running = [r.shape for r in after if r.shape.get("rpm", 1) and not r.shape.get("flat")]
            assert any(shape != CONDITIONS.get(event.condition) for shape in running), event
            for record in (r for r in after if r.level >= ALERT and not r.may_be_starting):
                assert any(
                    other.peak_grade >= 3
                    and other.started_at <= record.at + 0.01 <= (other.settled_at or inf)
                    for other in events
                    if other.point_id == event.point_id and other is not event
                ), (event, record)


@pytest.mark.parametrize("seed", [*range(12), *CLOCK_STEPS_BACK, *SHELVED_WHEN_OVER])
def test_danger_reaches_a_person_and_a_fault_ends_only_on_clean_readings(works, seed):
    life = Life(works, seed)
    steps = [life.run] * 8 + [life.answer] * 4 + [life.change_speed, life.restart, life.step_clock]
    while life.dangers < 5 or len(life.records) < 100:
        life.dice.choice(steps)()
    life.check_how_faults_ended()
    levels = [
        r.overall.value
        for report in works.sent
        for r in report.readings
        if r.state == "healthy" and r.overall
    ]
    assert levels and max(levels) < ALERT
