"""Tables as people, Windows and spreadsheets save them."""

import re
from datetime import datetime, timedelta

import numpy as np
import pytest

from rotorwatch.errors import InputError
from rotorwatch.formats.options import SignalOptions
from rotorwatch.formats.reading import read_captures
from rotorwatch.formats.tables.delimited import Dialect, rows_of
from rotorwatch.simulation.racks.folder import system1_csv
from tests.formats.whirling import whirling

VALUES = np.round(1200 * np.sin(np.arange(300) * 0.7), 3)
ROWS = [f"{i / 2048:.6f},{value:.3f}" for i, value in enumerate(VALUES)]
COLUMNS = "\n".join(["Machine,P-1", "Speed,1480.5 rpm", "time (s),VT-1 (µm)", *ROWS, ""])
WHEN = datetime.fromisoformat("2026-03-08 13:04:05")
SYSTEM1 = system1_csv(whirling().capture(0.0, WHEN)).replace("\r", "")


@pytest.fixture
def read(tmp_path):
    def read(content, **options):
        (tmp_path / "a.csv").write_bytes(content if isinstance(content, bytes) else content.encode())
        return list(read_captures(tmp_path / "a.csv", SignalOptions(**options)))

    return read


def summary(captures):
    return [
        (
            c.machine.casefold(),
            c.measured_at,
            w.point.casefold(),
            w.unit,
            w.rpm,
            w.samples_per_rev,
            w.sample_rate_hz,
            w.samples.tolist(),
        )
        for c in captures
        for w in c.waveforms
    ]


def european(text):
    return re.sub(r"(?<=\d)\.(?=\d)", ",", text.replace(",", ";"))


def each_line(change):
    return lambda text: "".join(change(line) + "\n" for line in text.splitlines())


SAVED_AS = {
    "semicolons": lambda text: text.replace(",", ";"),
    "tabs": lambda text: text.replace(",", "\t"),
    "decimal commas": european,
    "thousands points": lambda text: re.sub(r"(?<=;)(-?\d)(\d{3},)", r"\1.\2", european(text)),
    "quoted decimal commas": lambda text: each_line(lambda line: '"' + line.replace(";", '","') + '"')(
        european(text)
    ),
    "byte-order mark": lambda text: text.encode("utf-8-sig"),
    "UTF-16": lambda text: text.encode("utf-16"),
    "Windows code page": lambda text: text.replace("\n", "\r\n").encode("cp1252"),
    "old Mac lines": lambda text: text.replace("\n", "\r"),
    "title rows": lambda text: "sep=,\nMonthly survey, north plant\n2026\n\n" + text,
    "empty rows": lambda text: text.replace("5\n", "5\n\n,\n") + "\n,,\n  \n",
    "padded by a spreadsheet": each_line(lambda line: line + ",,"),
    "spaces": lambda text: text.replace(",", " , "),
    "upper case": lambda text: text.replace("µ", "u").upper(),
    "typographic minus": lambda text: text.replace(",-", ",\u2212"),
    "a footer": lambda text: text + "Total,12.5\nEnd of export",
}


@pytest.mark.parametrize("clean", [COLUMNS, SYSTEM1], ids=["columns", "System 1"])
@pytest.mark.parametrize("form", SAVED_AS)
def test_another_form_gives_the_clean_files_result(read, clean, form):
    assert summary(read(SAVED_AS[form](clean))) == summary(read(clean))


def test_the_clean_file_gives_what_was_written(read):
    assert summary(read(COLUMNS)) == [
        ("p-1", None, "vt-1", "um", 1480.5, None, 2048, VALUES.astype("f4").tolist())
    ]


@pytest.mark.parametrize(
    "heading",
    [
        "rpm,1480\nt,VT-1\ns,um",
        "rpm,1480,checked\nPoint,VT-1,checked\nunit,um\ntime,Probe X 1",
        "# rpm: 1480\n# Unit = micron\n# seconds,VT-1",
        "Speed,1,480 rpm\nunit,um pp\ntime_s,VT-1",
        "Shaft speed (Hz),24.666666666666668\nZeit [s],VT-1_um",
        "rpm,1480\nPoint,VT-1\nunit,um",
    ],
)
def test_headings_in_other_words(read, heading):
    (waveform,) = read("\n".join([heading, *ROWS]))[0].waveforms
    assert (waveform.point, waveform.unit, waveform.rpm, waveform.sample_rate_hz) == (
        "VT-1",
        "um",
        1480,
        2048,
    )


@pytest.mark.parametrize(
    ("written", "options"),
    [
        ("3/8/2026 1:04:05 PM", {}),
        ("08.03.2026 13:04:05", {}),
        ("8 Mar 2026 13:04:05", {}),
        ("2026/03/08 13:04:05", {}),
        ('"March 8, 2026 13:04:05"', {}),
        ("46089.544502315", {}),
        ("08/03/2026 13:04:05", {"date_order": "dmy"}),
    ],
)
def test_dates_in_other_spellings(read, written, options):
    assert read(SYSTEM1.replace(WHEN.isoformat(), written), **options)[0].measured_at == WHEN


def test_one_date_that_shows_its_order_settles_the_files_others(read):
    text = SYSTEM1.replace(WHEN.isoformat(), "8/3/2026 1:04:05 PM") + SYSTEM1.replace(
        WHEN.isoformat(), "25/3/2026 1:00 PM"
    )
    assert read(text)[0].measured_at == WHEN


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (SYSTEM1.replace(WHEN.isoformat(), "08/03/2026 13:04:05"), "--date-order"),
        (COLUMNS.replace(ROWS[100], "0.048828,oops"), "line 104: 'oops' is not a number"),
        (COLUMNS.replace(ROWS[100], "oops,1.5"), "line 104: 'oops' is not a number"),
        (COLUMNS.replace(ROWS[0], "about 0.000,0.000"), "line 4: 'about 0.000' is not a number"),
        (COLUMNS.replace("1480.5 rpm", "fast"), "cannot read Speed"),
        (COLUMNS.replace(" (µm)", ""), r"the unit \(--unit\)"),
        ("time,VT-1 (um)\n" + "".join(f"{i * 0.39},{v}\n" for i, v in enumerate(VALUES)), "--sample-rate"),
        (re.sub(r"(?<=\d)\.(?=\d{3}\b)", ",", COLUMNS), "names 2 columns"),
        ("a (um),a (um)\n" + "1,2\n2,1\n" * 20, "two channels are named a"),
        ("time (s),VT-1 (um)\n", "no waveform"),
    ],
    ids=lambda value: value if value and len(value) < 50 else "",
)
def test_what_is_ambiguous_or_wrong_is_named(read, text, cause):
    with pytest.raises(InputError, match=f"a.csv: .*{cause}"):
        read(text)


@pytest.mark.parametrize("cell", ["", "NaN", "n/a", "#DIV/0!"])
@pytest.mark.parametrize("row", [0, 100])
def test_a_missing_value_stays_missing(read, cell, row):
    samples = read(COLUMNS.replace(ROWS[row], f"{row / 2048:.6f},{cell}"))[0].waveforms[0].samples
    assert (len(samples), np.flatnonzero(np.isnan(samples)).tolist()) == (300, [row])


def test_a_line_that_cannot_be_read_may_be_overridden_and_a_start_of_zero_is_no_date(read):
    (capture,) = read("Start time,0.0\n" + COLUMNS.replace("1480.5 rpm", "variable"), rpm=1500)
    assert (capture.waveforms[0].rpm, capture.measured_at) == (1500, None)


def test_a_spoilt_first_value_of_one_column_is_named_and_an_unknown_key_is_not(read):
    values, options = "\n".join(map(str, VALUES)), {"unit": "g", "sample_rate": 2000, "rpm": 1200}
    assert len(read(f"operator,AB\ngain,1.25\n{values}", **options)[0].waveforms[0].samples) == 300
    with pytest.raises(InputError, match=r"line 2: 'about 1\.25' is not a number"):
        read(f"accel\nabout 1.25\n{values}", **options)


def test_one_column_of_decimal_commas_is_not_two_columns(read):
    (capture,) = read(european("\n".join(map(str, VALUES / 1000))), unit="g", rpm=1000, sample_rate=2000)
    np.testing.assert_allclose(capture.waveforms[0].samples, VALUES / 1000, rtol=1e-6)
    assert len(capture.waveforms) == 1


def test_row_numbers_labels_speed_and_temperature_are_not_signals(read):
    rows = [
        f"K-1,{i},{WHEN + timedelta(seconds=i / 2000):%Y-%m-%dT%H:%M:%S.%f},{v},{1490 + i % 3},71.5"
        for i, v in enumerate(VALUES)
    ]
    (capture,) = read("\n".join(["unit id,n,timestamp,DE (g),Speed,Oil (°C)", *rows]))
    assert [(w.point, w.rpm, w.sample_rate_hz) for w in capture.waveforms] == [("DE", 1491, 2000)]
    assert capture.measured_at == WHEN


def test_a_break_in_time_starts_a_new_record(read):
    later = [f"{60 + i / 2048:.6f},{value}" for i, value in enumerate(VALUES)]
    captures = read(COLUMNS + "\n".join(ROWS + later))
    assert [(len(c.waveforms[0].samples), c.waveforms[0].sample_rate_hz) for c in captures] == [
        (300, 2048)
    ] * 3


def test_rounded_times_give_the_true_rate(read):
    rows = "".join(f"{i / 2.56:.0f},{np.sin(i):.3f}\n" for i in range(4096))
    assert read("t (ms),v (g)\n" + rows, rpm=1000)[0].waveforms[0].sample_rate_hz == pytest.approx(
        2560, rel=1e-4
    )


@pytest.mark.parametrize("layout", ["bare", "data frame", "labelled"])
def test_a_wide_table_has_a_record_a_row_and_a_short_row_spoils_only_itself(read, layout):
    table = np.random.default_rng(0).normal(size=(5, 1024)).round(3)
    rows = [",".join(map(str, row)) for row in table]
    rows[2] = rows[2][:3000].rpartition(",")[0]
    if layout == "data frame":
        rows = [",".join(["", *map(str, range(1024))]), *(f"{i},{row}" for i, row in enumerate(rows))]
    elif layout == "labelled":
        rows = [",".join([*(f"s{i}" for i in range(1024)), "label"]), *(f"{row},normal" for row in rows)]
        rows[3] = rows[3].removesuffix(",normal")
    samples = np.array(
        [c.waveforms[0].samples for c in read("\n".join(rows), unit="um", rpm=1, samples_per_rev=32)]
    )
    assert np.isnan(samples).any(axis=1).tolist() == [False, False, True, False, False]
    np.testing.assert_allclose(samples[[0, 1, 3, 4]], table[[0, 1, 3, 4]], rtol=1e-6)


def test_system1s_own_checks_are_heeded(read, caplog):
    assert not read(SYSTEM1.replace("Valid", "Invalid"))[0].status["VT-7X"].ok
    assert not caplog.text
    read(re.sub("Wf Amp,.*", "Wf Amp,1.2", SYSTEM1))
    assert "Wf Amp is 1.2" in caplog.text


@pytest.mark.parametrize(
    ("separator", "mark"), [(",", "."), (";", ","), ("\t", "."), (None, "."), (None, ",")]
)
def test_numbers_keep_their_rows_and_lines_however_the_text_is_cut_into_chunks(separator, mark):
    rng = np.random.default_rng(0)
    table = rng.normal(size=(300, 3)).round(4)
    lines = [(separator or " ").join(map(str, row)).replace(".", mark) for row in table]
    lines[150], lines[151] = f"{lines[150]}{separator or ' '}7", lines[151].rpartition(separator or " ")[0]
    chunks = ["\n".join(lines[start : start + 100]).encode() + b"\n" for start in (0, 100, 200)]
    rows = dict(rows_of(chunks, Dialect(separator, mark)))
    assert np.array_equal(rows[1], table[:100]) and np.array_equal(rows[201], table[200:])
    assert (len(rows[151]), len(rows[152])) == (4, 2)
