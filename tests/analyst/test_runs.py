"""Starts and stops, from the edge's captures to the plots."""

from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rotorwatch.protocol.messages import MAX_PACKET_BYTES, pack
from rotorwatch.signals.waveform import Capture
from rotorwatch.verdicts.reading import Reading, Vector
from rotorwatch_cloud.store import schema
from rotorwatch_edge.config import ReportingSettings
from rotorwatch_edge.reporting.reporter import Reporter
from rotorwatch_edge.reporting.runs import RunWatch
from tests.analyst.machine import CRITICAL, LIFT_UM, RATED, response
from tests.cloud.rig import START, utc, verdict


def traces(rig, run, **more):
    plots = rig.items(f"machines/1/runs/{run['id']}/plots", point_id=1, **more)
    return {(plot["kind"], trace["name"]): trace for plot in plots for trace in plot["figure"]["data"]}


def test_a_coast_down_is_kept_whole_without_its_runout_over_the_one_before(watched, rig):
    watched.sweep(RATED, 0)
    watched.sweep(0, RATED, 20)
    watched.run(1, one_x=1.3)
    watched.sweep(RATED, 0, one_x=1.3)
    rig.send(*watched.sent)  # as after a lost receipt
    stop, start, earlier = rig.items("machines/1/runs")
    ends = [(run["kind"], run["from_rpm"], run["to_rpm"]) for run in (stop, start)]
    assert ends == [("stop", RATED, 0), ("start", 0, RATED)]
    assert len(rig.items(f"machines/1/runs/{stop['id']}")) == 101

    drawn = traces(rig, stop, reference_id=earlier["id"])
    for name, size in (("this run", 1.3), ("reference run", 1.0)):
        rpm = np.array(drawn["bode", name]["x"])
        np.testing.assert_allclose(drawn["bode", name]["y"], size * np.abs(response(rpm)), atol=0.15)
    lags = np.array(drawn["bode", "this run, phase"]["y"], float)[rpm > 1500] % 360
    assert lags == pytest.approx(np.angle(response(rpm[rpm > 1500]), deg=True), abs=1.5)
    assert drawn["bode", "critical"]["x"] == pytest.approx([CRITICAL], abs=61)
    assert drawn["polar", "critical"]["theta"] == pytest.approx([97], abs=8)
    path = drawn["centreline", "this run"]
    assert [path["x"][-1], path["y"][-1]] == pytest.approx([0, LIFT_UM], abs=0.3)
    in_mil = traces(rig, stop, unit="mil")["bode", "this run"]["y"]
    assert in_mil == pytest.approx(np.array(drawn["bode", "this run"]["y"]) / 25.4, rel=1e-3)


def readings(rpm, points=1):
    return [
        Reading("K", f"P{n}", None, rpm, "healthy", "baseline", one_x=Vector(rpm / (n + 7), rpm * n % 360))
        for n in range(points)
    ]


def runs_of(speeds, every_s=1.0):
    watch, found = RunWatch(), {}
    for second, rpm in enumerate(speeds):
        watch.see(readings(float(rpm)), START + second * every_s)
        for part in watch.take() or ():
            found.setdefault(part.began_at, []).extend(step.rpm for step in part.steps)
    return list(found.values())


def test_hunting_and_load_following_are_no_run_and_a_soak_does_not_split_a_start():
    assert runs_of(6000 + 900 * np.sin(np.arange(2000) / 20)) == []
    soaked = [*np.linspace(0, 2000, 30), *[2000] * 120, *np.linspace(2000, 6000, 30)]
    assert [(run[0], run[-1]) for run in runs_of(soaked, 60)] == [(0, 6000)]


@settings(derandomize=True, max_examples=40, deadline=None)
@given(st.lists(st.sampled_from([0, 300, 3000, 5500, 6000]), min_size=2, max_size=6), st.integers(1, 60))
def test_each_run_goes_one_way_and_every_trip_is_one(knots, steps):
    runs = runs_of([knots[0], *(rpm for a, b in pairwise(knots) for rpm in np.linspace(a, b, steps + 1)[1:])])
    assert all(run in (sorted(run), sorted(run, reverse=True)) and min(run) <= 0.6 * max(run) for run in runs)
    trips = sum(a >= 5500 and b == 0 for a, b in pairwise(knots))
    assert sum(run[0] >= 5500 and run[-1] == 0 for run in runs) >= trips


def test_the_largest_machines_run_fits_in_packets():
    reporter, reports = Reporter(ReportingSettings()), []
    for second, rpm in enumerate(np.linspace(6000, 3500, 40)):
        seen = readings(float(rpm), 1024)
        reports += reporter.add("rack", Capture("K", [], utc(START + second)), seen, seen, second)
    reports += reporter.flush("rack", 99)
    assert sum(len(part.steps) for report in reports for part in report.runs or ()) == 40
    assert max(len(pack(report)) for report in reports) < MAX_PACKET_BYTES / 4


@pytest.mark.parametrize(("count", "minutes"), [(30, 30), (600, 600), (96, 5760)])
def test_speed_gap_and_process_values_go_beside_a_short_trend_and_a_long_one(rig, count, minutes):
    reports = [
        rig.edge.report(START + 60 * m, verdict(gap_v=-10 + m / 1000)).model_copy(
            update={"process": {"load": m}}
        )
        for m in range(0, minutes, minutes // count)
    ]
    rig.now += 60 * minutes
    rig.send(rig.edge.manifest(), *reports)
    period = {"since": utc(START).isoformat(), "until": utc(rig.now).isoformat()}
    samples = rig.items("points/1/context", **period)
    rig.live(2 * 86_400)
    rig.run(1)
    rig.pack()
    assert rig.items("points/1/context", **period) == samples and rig.rows(schema.blocks)
    assert len(samples) == (count if count < 500 else 72)
    assert samples[-1]["process"] == reports[-1].process
    assert [each["gap_v"] for each in samples] == pytest.approx(
        [-10 + each["process"]["load"] / 1000 for each in samples]
    )
