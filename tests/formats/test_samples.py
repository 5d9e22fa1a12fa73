"""Files made by other people's tools give the results that their notes state."""

from datetime import datetime

import numpy as np
import pytest

from rotorwatch.errors import InputError
from rotorwatch.formats.assembly.description import machine_from
from rotorwatch.formats.options import SignalOptions
from rotorwatch.formats.reading import read_captures
from rotorwatch.monitor.monitor import Monitor
from rotorwatch.plant.schema import Plant


@pytest.fixture
def read(recordings):
    return lambda name, **options: list(
        read_captures(recordings / "formats" / name, SignalOptions(**options))
    )


def diagnose(captures, **options):
    units = {waveform.point: waveform.unit for waveform in captures[0].waveforms}
    machine = machine_from(captures[0].machine, units, SignalOptions(**options))
    return Monitor(Plant(machines=(machine,))).diagnose(captures)


def test_system1_needs_no_options(read):
    healthy, whirling, stopped = diagnose(captures := read("system1_layout.csv"))
    assert (healthy.point, healthy.rpm, healthy.state, healthy.overall.unit) == (
        "VT-101X",
        4762,
        "healthy",
        "um",
    )
    for reading in (healthy, whirling):
        assert reading.one_x.amplitude == pytest.approx(24, rel=0.01)
        assert reading.one_x.phase_deg == pytest.approx(40, abs=1)
    assert (whirling.rpm, whirling.measured_at) == (14049, datetime.fromisoformat("2026-08-03 08:29:22"))
    line = whirling.faults[0].evidence[0]
    assert (line.order, line.amplitude) == pytest.approx((0.4375, 12), rel=0.01)
    assert (stopped.state, captures[2].waveforms[0].sample_rate_hz) == ("stopped", 1280)


def test_ams_reports_are_read_down_each_column_pair(read):
    (pump,) = read("ams_pump_2925rpm.txt", rpm=2925)[0].waveforms
    assert (len(pump.samples), pump.sample_rate_hz, pump.unit) == (2048, 2560, "g")
    assert pump.samples[[1, 512, 1326]] == pytest.approx([0.626, -0.076, 9.1e-5])
    first, second = (capture.waveforms[0] for capture in read("ams_two_reports_1490rpm.txt", rpm=1490))
    assert len(first.samples) == 4096
    assert np.array_equal(first.samples, second.samples)


def test_cwru_gives_three_channels_its_speed_and_an_inner_race(read):
    captures = read("cwru_274.mat", sample_rate=12000, unit="g")
    assert {(w.point, w.rpm) for w in captures[0].waveforms} == {("DE", 1796), ("FE", 1796), ("BA", 1796)}
    assert diagnose(captures, bearing="6203")[1].faults[0].type == "inner_race"


def test_text_and_binary_uff_are_one_signal(read):
    text, binary = (
        read(name, unit="g", rpm=1000)[0].waveforms[0]
        for name in ("Sample_UFF58_ascii.uff", "Sample_UFF58b_bin.uff")
    )
    assert text.sample_rate_hz == binary.sample_rate_hz == 65536
    np.testing.assert_allclose(text.samples, binary.samples, rtol=1e-4)


@pytest.mark.parametrize(
    ("name", "options", "channels", "length", "rate_hz", "unit"),
    [
        ("binary8byte.uff", {}, 1, 250, 100, "g"),
        ("time-history-not-all-columns-filled.uff", {}, 1, 13, 20_000, "m/s2"),
        ("raw1.tdms", {"unit": "g"}, 7, 2000, 50_000, "g"),
        ("big_endian.tdms", {"unit": "g"}, 2, 3500, 1000, "g"),
        ("digiducer_24bit.wav", {"unit": "g"}, 2, 170_325, 8000, "g"),
    ],
)
def test_channels_come_with_their_rates(read, name, options, channels, length, rate_hz, unit):
    (capture,) = read(name, rpm=1000, **options)
    assert [(len(w.samples), w.sample_rate_hz, w.unit) for w in capture.waveforms] == [
        (length, rate_hz, unit)
    ] * channels


def test_the_wav_holds_its_tone(read):
    readings = diagnose(read("digiducer_24bit.wav", unit="g", rpm=5900))
    assert [reading.rpm / 60 for reading in readings] == pytest.approx([100, 100], rel=0.005)


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("non_ascii_header.uff", "not a waveform"),
        ("dataset_milestone_in_header.uff", "cut short"),
        ("ams_pump_2925rpm.txt", "--rpm"),
        ("cwru_274.mat", "--unit.*--sample-rate"),
        ("raw1.tdms", "'Volts' is not a unit of vibration"),
        ("digiducer_24bit.wav", "--unit"),
    ],
)
def test_what_is_missing_or_wrong_is_named(read, name, cause):
    with pytest.raises(InputError, match=f"{name}: .*{cause}"):
        read(name)
