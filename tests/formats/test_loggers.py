"""Files as loggers and test benches really write them. The signal is a 1X of 0.2 g peak at 1,500 rpm."""

import os
import tracemalloc
from datetime import datetime

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.io import savemat

from rotorwatch import Monitor, Plant, SignalOptions, read_captures
from rotorwatch.errors import InputError
from tests.formats.writers import write_uff

RATE_HZ = 3200
TIMES = np.arange(8192) / RATE_HZ
SIGNAL = 0.2 * np.cos(2 * np.pi * 25 * TIMES) + np.random.default_rng(0).normal(0, 0.004, len(TIMES))


def read(path, content=None, **options):
    if content is not None:
        path.write_text(content)
    return list(read_captures(path, SignalOptions(**options)))


def rows(*columns, separator=","):
    return "".join(
        separator.join(f"{value:.7f}" for value in row) + "\n" for row in zip(*columns, strict=True)
    )


def assert_is_the_signal(captures, point=None):
    (capture,) = captures
    waveform = capture.waveforms[0]
    assert waveform.point == (point or waveform.point)
    plant = Plant(
        machines=[
            {
                "name": capture.machine,
                "points": [{"name": w.point, "unit": w.unit} for w in capture.waveforms],
            }
        ]
    )
    reading = Monitor(plant).diagnose([capture])[0]
    assert (waveform.sample_rate_hz, len(waveform.samples)) == (RATE_HZ, len(TIMES))
    assert (reading.rpm, reading.one_x.amplitude) == pytest.approx((1500, 0.1414), rel=0.01)


@pytest.mark.parametrize(
    ("notches", "options"),
    [(1, {"rpm": 1480}), (2, {"rpm": 1500}), (4, {"rpm": 1400}), (2, {"pulses_per_rev": 2})],
)
def test_several_keyphasor_pulses_a_turn(tmp_path, notches, options):
    pulses = np.where((25 * notches * TIMES + 0.5) % 1 < 0.2, -18, -10)
    captures = read(
        tmp_path / "a.csv", "t (s),a (g),Keyphasor (V)\n" + rows(TIMES, SIGNAL, pulses), **options
    )
    assert_is_the_signal(captures)
    assert captures[0].waveforms[0].keyphased == (notches == 1)


@settings(max_examples=10, deadline=None)
@given(seed=st.integers(0, 999), share=st.floats(0.001, 0.03))
def test_rows_dropped_here_and_there_are_filled_in(tmp_path_factory, seed, share):
    kept = np.random.default_rng(seed).random(len(TIMES)) > share
    kept[[0, -1]] = True
    text = "time (s),a (g)\n" + rows(TIMES[kept], SIGNAL[kept])
    assert_is_the_signal(read(tmp_path_factory.mktemp("dropped") / "a.csv", text, rpm=1480))


def test_many_long_gaps_are_named(tmp_path):
    kept = np.repeat(np.random.default_rng(1).random(len(TIMES) // 8) > 0.1, 8)
    with pytest.raises(InputError, match=r"time has \d+ gaps, the first after sample"):
        read(tmp_path / "a.csv", "time (s),a (g)\n" + rows(TIMES[kept], SIGNAL[kept]), rpm=1480)


def test_binary_uff_under_its_own_extension(tmp_path):
    write_uff(tmp_path / "a.ufb", {"a": SIGNAL}, RATE_HZ, binary=True)
    assert_is_the_signal(read(tmp_path / "a.ufb", rpm=1480, unit="g"))


@pytest.mark.parametrize("start", ["07-11 00:0000:00:00:000", "0000-00-00 00:00:00", "00/00/00 00:00"])
def test_a_start_time_that_is_no_date_is_no_time(tmp_path, start):
    savemat(tmp_path / "a.mat", {"Data": SIGNAL, "SampleFrequency": RATE_HZ, "StartTime": start})
    captures = read(tmp_path / "a.mat", rpm=1480, unit="g")
    assert_is_the_signal(captures)
    assert captures[0].measured_at is None


@pytest.mark.parametrize("above", ["Data Length,8192,", "Gain,2.5", "Saved,2026-01-05"])
def test_a_headers_value_is_not_a_columns_name(tmp_path, above):
    text = f"Sample Rate,{RATE_HZ}\n{above}\n" + rows(TIMES, SIGNAL)
    assert_is_the_signal(read(tmp_path / "a.csv", text, rpm=1480, unit="g"), "signal")


def lvm(x_columns, segments=1):
    timed = {
        "No": [SIGNAL, 9.8 * SIGNAL],
        "One": [TIMES, SIGNAL, 9.8 * SIGNAL],
        "Multi": [TIMES, SIGNAL, TIMES, 9.8 * SIGNAL],
    }
    body = rows(*timed[x_columns], separator="\t")
    gap = "\t\t" if x_columns == "Multi" else "\t"
    step = "3.125000E-4" if x_columns == "No" else "0.000313"
    facts = {
        "Samples": ("8192",) * 2,
        "Date": ("2026/03/04",) * 2,
        "Time": ("10:15:00.2500001430511474609",) * 2,
    }
    facts |= {"Y_Unit_Label": ("g", "m/s^2"), "X_Dimension": ("Time",) * 2, "Delta_X": (step,) * 2}
    segment = "\t\nChannels\t2\t\n" + "".join(f"{label}\t{gap.join(own)}\t\n" for label, own in facts.items())
    names = "DE\tX_Value\tNDE" if x_columns == "Multi" else "DE\tNDE"
    segment += f"***End_of_Header***\t\t\nX_Value\t{names}\tComment\n"
    segment += "".join(f"\t{row}" for row in body.splitlines(True)) if x_columns == "No" else body
    return (
        f"LabVIEW Measurement\t\nSeparator\tTab\nX_Columns\t{x_columns}\n***End_of_Header***\t\n"
        + segment * segments
    )


@pytest.mark.parametrize("x_columns", ["No", "One", "Multi"])
@pytest.mark.parametrize(
    "saved",
    [
        lambda text: text.replace("\n", "\r\n"),
        lambda text: text.replace(".", ","),
        lambda text: text.replace("Tab", "Comma").replace("\t", ","),
    ],
)
def test_labview_measurements(tmp_path, x_columns, saved):
    first, second = read(tmp_path / "a.lvm", saved(lvm(x_columns, 2)), rpm=1480)
    assert_is_the_signal([second], "DE")
    assert [(w.point, w.unit) for w in first.waveforms] == [("DE", "g"), ("NDE", "m/s2")]
    np.testing.assert_allclose(first.waveforms[1].samples, 9.8 * SIGNAL, atol=1e-6)
    assert first.measured_at == datetime.fromisoformat("2026-03-04T10:15:00.25")


@pytest.mark.parametrize("start", ["", "t,v\n0,1\n", "t,v\n0,1"])
def test_a_file_padded_with_nul_is_refused_unread(tmp_path, start):
    (tmp_path / "a.csv").write_text(start)
    os.truncate(tmp_path / "a.csv", 300_000_000)
    tracemalloc.start()
    try:
        with pytest.raises(InputError, match="NUL"):
            read(tmp_path / "a.csv")
        assert tracemalloc.get_traced_memory()[1] < 10_000_000
    finally:
        tracemalloc.stop()


def test_a_short_heading_above_very_long_rows(tmp_path):
    row = ";".join(f"{value:.7f}".replace(".", ",") for value in np.tile(SIGNAL, 5))
    captures = read(tmp_path / "a.csv", f"unit;g\n{row}\n{row}\n", rpm=1480, sample_rate=RATE_HZ)
    assert [len(capture.waveforms[0].samples) for capture in captures] == [5 * len(SIGNAL)] * 2
