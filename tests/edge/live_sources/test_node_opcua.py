"""Against a server that shares no code with our client or our simulated rack."""

import time
from datetime import UTC, datetime, timedelta
from pathlib import Path

import httpx
import pytest

from tests.edge.source_rig import SourceRig
from tests.formats.whirling import PLANT, assert_same_diagnosis, radial_readings, whirling
from tests.servers.fixtures import Process, free_port, need, wait_until

START = datetime(2026, 5, 4, 3, 2, 1, tzinfo=UTC)


def at(second):
    return START + timedelta(seconds=second)


@pytest.fixture(scope="module")
def ports():
    script, ports = Path(__file__).parents[2] / "servers" / "opcua_server.js", (free_port(), free_port())
    modules = {"NODE_PATH": str(need("node-opcua-server"))}
    with Process([need("node"), script, *ports], port=ports[1], env=modules):
        yield ports


class Rack:
    """Nodes under one prefix. Y is stamped 1 ms after X, and the speed 2 ms after."""

    def __init__(self, ports, prefix):
        self.control, self.prefix = f"http://127.0.0.1:{ports[1]}", prefix
        self.set(("thrust", 120.0, at(0)))
        self.play(0)
        node = f"nsu=urn:test:rack;s={prefix}/{{}}".format
        points = {f"VT-7{axis}": {"waveform": node(axis), "samples_per_rev": 32} for axis in "XY"}
        self.source = {
            "type": "opcua",
            "machine": "K-7",
            "url": f"opc.tcp://127.0.0.1:{ports[0]}",
            "points": points | {"ZT-7": {"position": node("thrust")}},
            "speeds": {"main": node("speed")},
        }

    def set(self, *values, status="Good"):
        body = [
            {"name": f"{self.prefix}/{n}", "value": v, "time": t.isoformat(), "status": status}
            for n, v, t in values
        ]
        httpx.post(self.control, json=body, trust_env=False).raise_for_status()

    def play(self, *seconds):
        values = []
        for second in seconds:
            x, y = (waveform.samples.tolist() for waveform in whirling().capture(second).waveforms)
            values += [
                ("speed", 6000 + second / 100, at(second + 0.002)),
                ("X", x, at(second)),
                ("Y", y, at(second + 0.001)),
            ]
        self.set(*values)


def recorded(rig):
    return [capture for capture in rig.captures if capture.waveforms]


def test_nodes_by_uri_pair_across_a_millisecond_and_a_steady_thrust_stays_fresh(ports, tmp_path):
    rack = Rack(ports, "live")
    with SourceRig(PLANT, rack.source | {"stale_after_s": 0.9}, tmp_path) as rig:
        wait_until(lambda: recorded(rig))
        rack.play(1)
        wait_until(lambda: len(recorded(rig)) == 2)
        statuses = len(rig.captures)
        wait_until(lambda: len(rig.captures) >= statuses + 4)
        assert (rig.rack.gone_stale(datetime.now(UTC)), rig.supervisor.problem) == ([], None)
    assert rig.captures[-1].status["ZT-7"].position_um == 120
    assert_same_diagnosis(radial_readings(recorded(rig)), radial_readings(map(whirling().capture, (0, 1))))
    assert all(reading.orbit for reading in radial_readings(recorded(rig)))
    assert [capture.waveforms[0].rpm for capture in recorded(rig)] == [6000, 6000.01]


def test_a_bad_status_that_keeps_its_old_time_is_news(ports, tmp_path):
    rack = Rack(ports, "failing")
    with SourceRig(PLANT, rack.source | {"gather_s": 0.1}, tmp_path) as rig:
        wait_until(lambda: recorded(rig))
        rack.set(("X", recorded(rig)[0].waveforms[0].samples.tolist(), at(0)), status="BadSensorFailure")
        wait_until(lambda: len(recorded(rig)) == 2)
    assert [reading.reason for reading in radial_readings(recorded(rig)[1:])] == ["rack_not_ok"]
    assert recorded(rig)[1].measured_at.timestamp() == pytest.approx(time.time(), abs=60)


@pytest.mark.parametrize(("prefix", "caught_up"), [("old/kept", list(range(1, 40))), ("unkept", [])])
def test_an_outage_is_read_from_history_behind_the_live_value_and_only_once(
    ports, tmp_path, prefix, caught_up
):
    def run(marks, until):
        with SourceRig(PLANT, rack.source, tmp_path, marks=marks) as rig:
            wait_until(lambda: until(rig))
        return rig

    rack = Rack(ports, prefix)
    before = run(None, recorded)
    rack.play(*range(1, 41))
    cut_short = run(before.marks, lambda rig: len(recorded(rig)) > bool(caught_up))
    rest = run(cut_short.marks, lambda rig: rig.captures and rig.marks.keys() == {"VT-7X", "VT-7Y"})
    captures, seconds = recorded(cut_short) + recorded(rest), [40, *caught_up]
    assert [capture.measured_at for capture in captures] == list(map(at, seconds))
    assert [[w.rpm for w in c.waveforms] for c in captures] == [
        [6000 + second / 100] * 2 for second in seconds
    ]


def test_a_namespace_that_the_server_lacks_is_named(ports, tmp_path):
    source = Rack(ports, "other").source | {"process": {"load": "nsu=urn:typo;s=load"}}
    with SourceRig(PLANT, source, tmp_path) as rig:
        wait_until(lambda: recorded(rig))
    assert "urn:typo" in rig.feed.problem and "urn:test:rack" in rig.feed.problem
