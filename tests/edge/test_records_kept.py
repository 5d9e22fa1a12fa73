"""What the recorder and learning keep: bounded in bytes, and never a fault as normal."""

import tracemalloc
from datetime import UTC, datetime, timedelta

import numpy as np
import pytest

from rotorwatch.formats.packed import unpack
from rotorwatch.plant.schema import Machine
from rotorwatch.signals.waveform import Capture, Waveform
from rotorwatch.verdicts.reading import Reading
from rotorwatch_edge.baselines.learner import Learner
from rotorwatch_edge.config import CommissioningSettings, RecorderSettings
from rotorwatch_edge.diagnosis.recorder import Recorder
from rotorwatch_edge.host.notices import Notices
from tests.edge.examples import report


def capture(machine, minute, samples):
    at = datetime(2026, 3, 1, tzinfo=UTC) + timedelta(minutes=minute)
    signal = np.random.default_rng(minute).random(samples, "f4")
    return Capture(machine, [Waveform("A", signal, "g", 3000.0, None, 25_600.0)], at)


def test_ten_large_pumps_share_the_recorders_memory_and_a_small_one_keeps_its_onset(tmp_path):
    recorder = Recorder(tmp_path / "recordings", RecorderSettings(), Notices())
    tracemalloc.start()
    for minute in range(17):
        recorder.see(capture("small", minute, 1024))
        for pump in range(10):
            recorder.see(capture(f"P{pump}", minute, 409_600))
    held, _ = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert held < 70e6
    for machine, captures in (("small", {16}), ("P3", {3, 4})):
        recorder.keep(report("change", machine=machine))
        (path,) = (tmp_path / "recordings" / machine).iterdir()
        assert len(list(unpack(path.read_bytes()))) in captures


def learn(folder, max_mb):
    machine = Machine(name="P", shafts=[{"rpm": 3000}], points=[{"name": "A", "unit": "g"}])
    learner = Learner(folder, machine, ["A"], CommissioningSettings(max_mb=max_mb), after=None, reviewed=True)
    for minute in range(100):
        each = capture("P", minute, 25_000)
        learner.offer(each, [Reading("P", "A", each.measured_at, 3000.0, "healthy", "learning")])
    return learner


def test_large_captures_are_learned_within_the_quota_from_fewer_records(tmp_path):
    assert learn(tmp_path, 4).ready == {"A"}
    sizes = [path.stat().st_size for path in tmp_path.iterdir()]
    assert 20 <= len(sizes) < 60 and sum(sizes) <= 4e6


def test_a_quota_too_small_to_learn_in_is_kept_and_named(tmp_path):
    for _ in range(2):  # and after a restart
        with pytest.raises(OSError, match=r"commissioning\.max_mb"):
            learn(tmp_path, 1)
    assert sum(path.stat().st_size for path in tmp_path.iterdir()) <= 1e6


@pytest.mark.parametrize(("state", "kept"), [("healthy", 1), ("fault", 0)])
def test_slow_roll_is_not_learned_from_a_bowed_rotor(tmp_path, state, kept):
    machine = Machine(name="P", shafts=[{"rpm": 6000}], points=[{"name": "A", "unit": "um"}])
    learner = Learner(tmp_path, machine, ["A"], CommissioningSettings(), after=None, reviewed=True)
    each = capture("P", 0, 1024)
    learner.offer(each, [Reading("P", "A", each.measured_at, 200.0, state, "learning")])
    assert len(list(tmp_path.glob("slow-*"))) == kept
