"""What load explains is no alert, and a small change that stays is one, through any restart."""

import numpy as np
import pytest

from tests.cloud.rig import DAY, HOUR
from tests.promises.works import record


def run(works, hours, extra=0.0, middle=80.0):
    """1X follows a daily load by a per cent a point."""
    for _ in range(hours):
        works.rig.now += HOUR
        load = middle + 20 * np.sin(2 * np.pi * works.rig.now / DAY)
        capture = record(works.rng, works.rig.now, pp=24 * (1 + (load - 80) / 100 + extra))
        capture.process = {"load_percent": load}
        works.feed(capture)


@pytest.fixture
def learned(works):
    for _ in range(14):
        works.rig.now += 30
        capture = record(works.rng, works.rig.now)
        capture.process = {"load_percent": 80.0}
        works.feed(capture)
    run(works, 54)
    return works


def test_a_load_never_seen_is_learned_by_itself_and_then_watched(learned):
    run(learned, 96, middle=100)
    assert learned.rig.alerts() == []
    run(learned, 24, 0.12, middle=100)
    assert [alert.fault for alert in learned.fault_alerts()] == ["imbalance"]


def test_a_lasting_tenth_is_named_with_its_beginning_and_outlasts_a_restart_and_a_damaged_file(learned):
    run(learned, 12, 0.1)
    (alert,) = learned.fault_alerts()
    assert (alert.fault, alert.grade) == ("imbalance", 1)
    assert "since about 2026-01-03" in alert.detail["diagnosis"]["evidence"][0]["note"]

    learned.pipeline.step([], final=True)
    (learned.config.data_dir / "courses.json").write_text("{")
    learned.restart()
    run(learned, 72, 0.1)
    assert [alert.active for alert in learned.fault_alerts()] == [True]
    run(learned, 12)
    assert [alert.active for alert in learned.fault_alerts()] == [False]
