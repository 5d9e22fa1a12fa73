import math
import threading
from datetime import UTC, datetime
from types import SimpleNamespace
from zoneinfo import ZoneInfo

import numpy as np
import pytest

from rotorwatch import Monitor
from rotorwatch.errors import InputError
from rotorwatch.plant.schema import Plant
from rotorwatch.signals.waveform import Capture, ChannelStatus, Waveform
from rotorwatch_edge import supervisor
from rotorwatch_edge.host.clock import Clock
from rotorwatch_edge.intake.queue import Busy, Intake, SourceBatch, Stopped
from rotorwatch_edge.intake.rack_status import RackStatus
from rotorwatch_edge.sources import SourceSettings
from rotorwatch_edge.sources.feed import Feed
from rotorwatch_edge.sources.source_time import SourceTime
from tests.edge.examples import at
from tests.servers.processes import wait_until

GEARED = Plant(
    machines=[
        {
            "name": "K-1",
            "shafts": [{"name": "slow", "rpm": 3000}, {"name": "fast", "driven_by": "slow", "ratio": 3}],
            "points": [{"name": "X", "shaft": "fast"}, {"name": "Z", "shaft": "fast", "role": "axial"}],
        }
    ]
)


class Rig:
    def __init__(self, max_bytes=1_000_000, now=None, **settings):
        self.intake, self.rack = Intake(max_bytes), RackStatus(GEARED)
        self.feed = Feed(
            "rack", GEARED, intake=self.intake, rack=self.rack,
            now=lambda: now or at(0), **settings,
        )  # fmt: skip

    def taken(self):
        return [capture for batch in self.intake.take(0) for capture in batch.captures]

    def passed(self, capture):
        self.feed.put([capture])
        return self.taken()[-1]


def capture(measured_at=None, *, machine="K-1", point="X", unit="um", rpm=None):
    return Capture(machine, [Waveform(point, np.zeros(1024, np.float32), unit, rpm, 32)], measured_at)


def naive(*fields):
    return datetime(*fields)  # noqa: DTZ001


def test_source_time_is_kept_and_read_in_the_configured_zone():
    rig = Rig(time_zone=ZoneInfo("Asia/Shanghai"))
    assert rig.passed(capture(naive(2019, 8, 3, 8))).measured_at == datetime(2019, 8, 3, tzinfo=UTC)
    assert rig.passed(capture(at(-5))).measured_at == at(-5)
    assert rig.passed(capture()).measured_at == at(0)


@pytest.mark.parametrize("utc_hour", [0, 1])
def test_the_hour_that_comes_twice_in_autumn_is_read_as_the_one_just_past(utc_hour):
    now = datetime(2026, 10, 25, utc_hour, 31, tzinfo=UTC)
    rig = Rig(now=now, time_zone=ZoneInfo("Europe/Berlin"))
    assert rig.passed(capture(naive(2026, 10, 25, 2, 30))).measured_at == now.replace(minute=30)


@pytest.mark.parametrize("stated", [datetime(2000, 1, 1, tzinfo=UTC), at(7200), naive(1, 1, 1)])
def test_a_source_time_that_cannot_be_right_gives_way_to_the_edges_and_is_reported(stated):
    rig = Rig()
    assert rig.passed(capture(stated)).measured_at == at(0)
    assert "clock" in rig.feed.clock_problem
    rig.passed(capture(at(0)))
    assert rig.feed.clock_problem is None


@pytest.mark.parametrize("edge_reads", [datetime(2000, 1, 1, tzinfo=UTC), at(0)])
def test_an_edge_whose_own_clock_may_be_behind_keeps_source_time_until_the_cloud_says(edge_reads):
    clock = Clock(at(0).timestamp(), wall=edge_reads.timestamp, monotonic=lambda: 0.0)
    rig = Rig(may_be_behind_s=clock.may_be_behind_s)
    assert rig.passed(capture(at(7200))).measured_at == at(7200)
    assert "check both" in rig.feed.clock_problem
    clock.hear_cloud(at(0))
    assert rig.passed(capture(at(7200))).measured_at == at(0)


@pytest.mark.parametrize(
    ("misfit", "cause"),
    [
        ({"machine": "K-9"}, "no machine named K-9"),
        ({"point": "Q"}, "no point named Q"),
        ({"unit": "g"}, "not g"),
    ],
)
def test_captures_that_do_not_fit_the_plant_are_refused_whole(misfit, cause):
    rig = Rig()
    with pytest.raises(InputError, match=cause):
        rig.feed.put([capture(), capture(**misfit)], marks={"file": "read"})
    assert (rig.taken(), rig.feed.marks) == ([], {})


def test_a_source_is_held_back_while_the_agent_is_behind_and_released_at_shutdown():
    rig = Rig(max_bytes=1000)
    rig.feed.put([capture()])
    with pytest.raises(Busy):
        rig.feed.put([capture()], timeout_s=0.01)
    threading.Timer(0.05, rig.intake.close).start()
    with pytest.raises(Stopped):
        rig.feed.put([capture()])
    assert len(rig.taken()) == 1


def test_a_flooding_source_does_not_starve_another():
    intake, sources = Intake(1), []

    def flood():
        with pytest.raises(Stopped):
            while True:
                intake.put(SourceBatch("flood", (), {}), None)

    threads = [
        threading.Thread(target=flood),
        threading.Thread(target=intake.put, args=(SourceBatch("quiet", (), {}), None)),
    ]
    for thread in threads:
        thread.start()
    wait_until(lambda: sources.extend(p.source for p in intake.take(1)) or "quiet" in sources, interval_s=0)
    intake.close()
    for thread in threads:
        thread.join()


def test_rack_values_fill_what_a_capture_lacks_through_the_gears():
    rig = Rig()
    channels = {"X": ChannelStatus(gap_v=-9.5), "Z": ChannelStatus(position_um=120.0)}
    rig.feed.put_status("K-1", channels=channels, rpm={"slow": 2990.0}, process={"load": 80.0})
    (axial,) = rig.taken()
    assert (axial.waveforms, axial.status) == ((), {"Z": ChannelStatus(position_um=120.0, rpm=8970.0)})
    merged = rig.passed(capture())
    assert (merged.waveforms[0].rpm, merged.status, merged.process) == (
        8970,
        {"X": channels["X"]},
        {"load": 80},
    )
    assert rig.passed(capture(rpm=9001.0)).waveforms[0].rpm == 9001


def test_present_rack_values_are_not_attached_to_an_old_export():
    rig = Rig()
    rig.feed.put_status(
        "K-1", channels={"X": ChannelStatus(ok=False)}, rpm={"fast": 0.0}, process={"load": 0.0}
    )
    old = rig.passed(capture(at(-3600)))
    assert (old.waveforms[0].rpm, old.status, old.process) == (None, {}, {})


def test_a_nan_in_a_register_spoils_only_that_value():
    rig = Rig()
    channels = {"X": ChannelStatus(gap_v=math.nan, direct=20.0), "Z": ChannelStatus(position_um=math.nan)}
    rig.feed.put_status("K-1", channels=channels, rpm={"slow": math.nan}, process={"a": math.inf, "b": 1.0})
    assert rig.taken()[0].status == {"Z": ChannelStatus(ok=False)}
    merged = rig.passed(capture())
    assert (merged.waveforms[0].rpm, merged.status["X"], merged.process) == (
        None,
        ChannelStatus(direct=20),
        {"b": 1},
    )


def test_an_axial_point_goes_stale_when_its_gateway_falls_silent():
    rig = Rig(stale_after_s=0.01)
    rig.feed.put_status("K-1", channels={"Z": ChannelStatus(position_um=120.0)})
    (stale,) = wait_until(lambda: rig.rack.gone_stale(at(1)))
    assert stale.status == {"Z": ChannelStatus(stale=True)}


def test_polling_resumes_after_any_number_of_failures_and_the_problem_clears(monkeypatch):
    rig, pauses, problems = Rig(), [], []

    def run(settings, feed):
        if len(pauses) < 2000:
            raise ConnectionRefusedError("the gateway is off")
        problems.append(source.problem)
        feed.put([capture()])
        problems.append(source.problem)
        feed.stopping.set()

    monkeypatch.setattr(supervisor, "source_module", lambda name: SimpleNamespace(run=run))
    monkeypatch.setattr(rig.feed, "wait", pauses.append)
    source = supervisor.Supervisor(SourceSettings(type="modbus"), rig.feed)
    source.run()
    assert problems == ["Source rack: the gateway is off", None]
    assert (pauses[0], max(pauses)) == (supervisor.FIRST_PAUSE_S, supervisor.MAX_PAUSE_S)


def test_the_gateways_not_ok_spoils_a_waveform_whose_own_source_says_nothing_is_wrong():
    rig, own = Rig(), capture()
    rig.feed.put_status("K-1", channels={"X": ChannelStatus(ok=False)}, rpm={}, process={})
    own.status = {"X": ChannelStatus(gap_v=-9.0)}
    assert rig.passed(own).status == {"X": ChannelStatus(ok=False, gap_v=-9.0)}


def test_the_racks_own_level_is_graded_once_it_is_over_its_setpoint_twice_running():
    point = {"name": "X", "limits": {"alert": 50, "danger": 70}}
    plant = Plant(machines=[{"name": "K-1", "shafts": [{"rpm": 3000}], "points": [point]}])
    rack, grades = RackStatus(plant), []
    for direct in (20.0, 90.0, 20.0, 90.0, 90.0):
        status = rack.update("rack", "K-1", {"X": ChannelStatus(direct=direct)}, {}, {}, at(0), 30)
        grades += [
            [reading.grade for reading in Monitor(plant).diagnose([Capture("K-1", (), status=status)])]
        ]
    assert grades == [[], [], [], [], [4]]


def test_a_backlog_that_gains_on_the_clock_keeps_its_times():
    times = SourceTime(UTC, lambda: 60.0)
    for second in range(120):
        old = capture(at(5 * second - 3600))
        times.stamp([old], at(second))
        assert (old.measured_at, times.problem) == (at(5 * second - 3600), None)
