"""One simulated fault gives one verdict, whatever file carries it."""

import numpy as np
import openpyxl
import pytest
import scipy.io
import soundfile
from nptdms import ChannelObject, RootObject, TdmsWriter

from rotorwatch.formats.options import SignalOptions
from rotorwatch.formats.packed import pack
from rotorwatch.formats.reading import read_captures
from rotorwatch.simulation.racks.folder import system1_csv
from tests.formats.whirling import PLANT, RPM, assert_same_diagnosis, radial_readings, whirling
from tests.formats.writers import write_ams, write_uff

RATE_HZ = 32 * RPM / 60
CAPTURE = whirling().capture(1.0 - 1e-6)
X, Y = (waveform.samples for waveform in CAPTURE.waveforms)
TIMES = np.arange(len(X)) / RATE_HZ
# The same revolutions as a DAQ would take them, from a little before the first mark.
DAQ_HZ = 25_600
DAQ = whirling().stream(0.995, 8500, DAQ_HZ)
DAQ_COLUMNS = np.column_stack([DAQ.signals["VT-7X"], DAQ.signals["VT-7Y"], DAQ.keyphasors_v["main"]])


def table(path, columns, header, separator=","):
    np.savetxt(path, np.column_stack(columns), "%.7g", separator, header=header, comments="")


def workbook(path):
    book = openpyxl.Workbook()
    book.active.append(["Exported for the vibration group"])
    sheet = book.create_sheet("data")
    for row in (["Speed (rpm)", RPM], ["Unit", "µm"], ["Time [ms]", "VT-7X", "VT-7Y"]):
        sheet.append(row)
    for row in np.column_stack([1000 * TIMES, X, Y]).tolist():
        sheet.append(row)
    book.save(path)


def tdms(path):
    stated = {"wf_increment": 1 / RATE_HZ, "unit_string": "um"}
    channels = [ChannelObject("run", name, v, stated) for name, v in (("VT-7X", X), ("VT-7Y", Y))]
    with TdmsWriter(str(path)) as writer:
        writer.write_segment([RootObject({"RPM": RPM}), *channels])


SYNCHRONOUS = {"rpm": RPM, "samples_per_rev": 32, "unit": "um", "point": "VT-7X"}
# Each file's writer, the options it needs, and whether it gives phase.
FILES = {
    "system1.csv": (lambda p: p.write_text(system1_csv(CAPTURE)), {}, True),
    "paper.csv": (lambda p: np.savetxt(p, X[None], "%.5f", ","), SYNCHRONOUS, True),
    "paper.txt": (lambda p: np.savetxt(p, X[None]), SYNCHRONOUS, True),
    "column.csv": (lambda p: np.savetxt(p, X), SYNCHRONOUS, True),
    "times.csv": (lambda p: table(p, [TIMES, X, Y], "time (s),VT-7X (um),VT-7Y (um)"), {"rpm": 5900}, False),
    "mil.tsv": (
        lambda p: table(
            p, [X / 25.4, Y / 25.4], f"rpm\t{RPM}\nSamples per rev\t32\nVT-7X [mil]\tVT-7Y [mil]", "\t"
        ),
        {},
        True,
    ),
    "keyphasor.csv": (
        lambda p: table(p, DAQ_COLUMNS.T, "Sample rate,25.6 kHz\nVT-7X (um),VT-7Y (um),Keyphasor (V)"),
        {},
        True,
    ),
    "book.xlsx": (workbook, {}, False),
    "ams.txt": (lambda p: write_ams(p, X, RATE_HZ), {"rpm": RPM, "machine": "K-7", "point": "VT-7X"}, False),
    "text.uff": (lambda p: write_uff(p, {"VT-7X": X, "VT-7Y": Y}, RATE_HZ, binary=False), {}, False),
    "binary.uff": (lambda p: write_uff(p, {"VT-7X": X, "VT-7Y": Y}, RATE_HZ, binary=True), {}, False),
    "run.tdms": (tdms, {}, False),
    "24bit.wav": (
        lambda p: soundfile.write(p, DAQ_COLUMNS[:, ::2] / 200, DAQ_HZ, "PCM_24"),
        {"unit": "um", "scale": 200, "keyphasor": "ch2", "point": "VT-7X"},
        True,
    ),
    "named.mat": (
        lambda p: scipy.io.savemat(p, {"VT_7X": X, "VT_7Y": Y, "fs": RATE_HZ, "rpm": RPM, "unit": "um"}),
        {},
        False,
    ),
    "struct.mat": (
        lambda p: scipy.io.savemat(p, {"run": {"t": TIMES, "data": X[:, None]}}),
        SYNCHRONOUS,
        True,
    ),
    "one.npy": (lambda p: np.save(p, X), SYNCHRONOUS, True),
    "rows.npy": (lambda p: np.save(p, np.asfortranarray([X, Y], ">f8")), SYNCHRONOUS, True),
    "named.npz": (
        lambda p: np.savez(p, **{"VT-7X": X, "VT-7Y": Y}, rpm=RPM, samples_per_rev=32, unit="um"),
        {},
        True,
    ),
    "kept.rwc": (lambda p: p.write_bytes(pack([CAPTURE])), {}, True),
}


@pytest.mark.parametrize("name", FILES)
def test_the_same_verdict_and_amplitudes_within_one_percent(tmp_path, name):
    write, options, phased = FILES[name]
    write(tmp_path / name)
    options = SignalOptions(**options)
    assert next(read_captures(tmp_path / name, options))  # the plant is not what supplies unit or speed
    readings = radial_readings(list(read_captures(tmp_path / name, options, plant=PLANT)))
    expected = radial_readings([CAPTURE])[: len(readings)]
    assert len(readings) == (1 if options.point and name != "rows.npy" else 2)
    assert_same_diagnosis(readings, expected, phase=phased)
    if name not in ("keyphasor.csv", "24bit.wav"):  # these hold eight times the samples, with their own noise
        assert [r.overall.value for r in readings] == pytest.approx(
            [r.overall.value for r in expected], rel=0.01
        )
