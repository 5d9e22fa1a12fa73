import math
import struct
from datetime import UTC, datetime

import pytest

from rotorwatch.signals.waveform import Capture, Waveform
from rotorwatch.simulation.racks.modbus import Player
from rotorwatch.simulation.racks.rack import Place
from rotorwatch_edge.sources.modbus import Flag, PointMap, Register
from tests.edge.source_rig import SourceRig
from tests.formats.whirling import PLANT, RPM, assert_same_diagnosis, radial_readings, whirling
from tests.servers.processes import free_port, wait_until

QUICK = {"interval_s": 0.05, "timeout_s": 20}


class Watched(Player):
    functions: set

    async def _on_request(self, function, *rest):
        self.functions.add(function)
        await super()._on_request(function, *rest)


def test_the_gateways_values_complete_a_waveform_that_has_no_speed_and_only_reads_are_sent(tmp_path):
    truth = whirling().capture(0.0)
    rack = Watched(whirling(), Place(free_port()))
    rack.functions = set()
    with rack, SourceRig(PLANT, rack.source() | QUICK, tmp_path) as rig:
        wait_until(lambda: rig.captures)
        bare = [Waveform(w.point, w.samples, w.unit, None, 32) for w in truth.waveforms]
        capture = Capture("K-7", bare, datetime.now(UTC))
        wait_until(
            lambda: (
                setattr(capture, "measured_at", datetime.now(UTC))
                or rig.rack.merge_into(capture)
                or capture.status
            )
        )
    assert_same_diagnosis(radial_readings([capture]), radial_readings([truth]))
    assert capture.process == pytest.approx(truth.process)
    assert capture.status["VT-7X"].gap_v == pytest.approx(truth.status["VT-7X"].gap_v)
    assert capture.status["VT-7X"].direct == pytest.approx(truth.status["VT-7X"].direct)
    assert rig.captures[0].status["ZT-7"].position_um == pytest.approx(truth.status["ZT-7"].position_um)
    assert rack.functions == {2, 4}


def test_a_nan_or_an_unmapped_address_spoils_its_own_value_only(tmp_path):
    class WithNan(Player):
        def static_values(self, elapsed_s):
            return (
                (keys, math.nan if keys[-1] == "position" else v)
                for keys, v in super().static_values(elapsed_s)
            )

    with WithNan(whirling(), Place(free_port())) as rack:
        settings = rack.source() | QUICK
        settings["points"]["VT-7Y"]["gap"] = {"address": 9000}
        with SourceRig(PLANT, settings, tmp_path) as rig:
            wait_until(lambda: rig.captures)
    assert not rig.captures[0].status["ZT-7"].ok
    assert rig.rack.latest("K-7", "VT-7Y")[0].stale
    status, rpm = rig.rack.latest("K-7", "VT-7X")
    assert (status.ok, status.stale, rpm) == (True, False, RPM)
    assert rig.feed.problem == "the gateway refuses input address 9000"


def test_polling_starts_when_the_gateway_does_and_resumes_after_it_restarts(tmp_path):
    place = Place(free_port())
    with SourceRig(PLANT, Player(whirling(), place).source() | QUICK, tmp_path) as rig:
        for _ in range(2):
            wait_until(lambda: rig.supervisor.problem)
            rig.captures.clear()
            with Player(whirling(), place):
                wait_until(lambda: rig.captures and not rig.supervisor.problem)


@pytest.mark.parametrize(
    ("register", "order", "words", "value"),
    [
        ({}, "ABCD", struct.unpack(">2H", struct.pack(">f", -9.75)), -9.75),
        ({}, "CDAB", struct.unpack(">2H", struct.pack(">f", -9.75))[::-1], -9.75),
        ({"type": "uint16", "range": (-24, 0), "full_scale": 4000}, "CDAB", [1000], -18),
        ({"type": "int16"}, "ABCD", [65534], -2),
        ({"type": "uint32"}, "CDAB", [2, 1], 65538),
    ],
)
def test_registers_are_decoded_by_the_map(register, order, words, value):
    cells = {("input", 10 + i): word for i, word in enumerate(words)}
    assert Register(address=10, **register).value(cells, order) == value


@pytest.mark.parametrize(("word", "when", "ok"), [(0b100, 1, False), (0b011, 1, True), (0b100, 0, True)])
def test_a_status_bit_marks_the_channel_not_ok(word, when, ok):
    point = PointMap(not_ok=Flag(address=3, table="holding", bit=2, when=when))
    assert point.status({("holding", 3): word}, "ABCD", "um").ok is ok


def test_word_order_is_never_guessed(tmp_path):
    with pytest.raises(ValueError, match="word_order"):
        SourceRig(PLANT, Player(whirling(), Place(1)).source() | {"word_order": None}, tmp_path)


def test_a_map_of_holding_registers_is_read_with_function_3(tmp_path):
    rack = Watched(whirling(), Place(free_port()))
    rack.functions, settings = set(), rack.source() | QUICK
    thrust = {"position": settings["points"]["ZT-7"]["position"] | {"table": "holding"}}
    settings |= {"points": {"ZT-7": thrust}, "speeds": {}, "process": {}}
    with rack, SourceRig(PLANT, settings, tmp_path) as rig:
        wait_until(lambda: rig.captures)
    truth = whirling().capture(0.0).status["ZT-7"].position_um
    assert (rack.functions, rig.captures[0].status["ZT-7"].position_um) == ({3}, pytest.approx(truth))
