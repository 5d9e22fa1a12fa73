"""`commission`, `diagnose` and every file reader, on synthetic recordings, each beside its baseline."""

import os
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import openpyxl
import scipy.io
import soundfile
from nptdms import ChannelObject, TdmsWriter

from rotorwatch.formats.options import SignalOptions
from rotorwatch.formats.packed import pack
from rotorwatch.formats.reading import read_captures
from rotorwatch.signals.waveform import Capture, Waveform
from rotorwatch.simulation.racks.folder import system1_csv
from tests.benchmarks.aims import aim, finish
from tests.benchmarks.baseline import paper_size_model
from tests.formats.writers import write_ams, write_uff

REPEATS = 3
ROTORWATCH = [sys.executable, "-m", "rotorwatch"]
SYNCHRONOUS = ["--rpm", "6000", "--samples-per-rev", "32", "--unit", "um"]
RATE_HZ = 3200
# A child starts as large as the process that made it, so a small one makes the measured ones.
LAUNCHER = """
import os, subprocess, sys, time
started = time.perf_counter()
_, status, used = os.wait4(subprocess.Popen(sys.argv[1:], stdout=subprocess.DEVNULL).pid, 0)
print(time.perf_counter() - started, used.ru_utime + used.ru_stime, used.ru_maxrss / 1000)
sys.exit(status != 0)
"""


def waveforms(count, *, whirling=0.0, seed=0, samples=1024, per_rev=32):
    """(count, samples), with whirl in that share of them."""
    rng, turns = np.random.default_rng(seed), 2 * np.pi * np.arange(samples) / per_rev
    rows = 0.3 * rng.standard_normal((count, samples), np.float32)
    rows += (12 * np.cos(turns - 0.7) + 1.5 * np.cos(2 * turns)).astype(np.float32)
    rows[: int(whirling * count)] += 5 * np.cos(0.44 * turns).astype(np.float32)
    return rows


def process(*commands, repeats=REPEATS):
    """The least wall seconds, processor seconds and peak MB of each command. They take turns."""
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONDONTWRITEBYTECODE"}
    runs = [
        [
            subprocess.check_output([sys.executable, "-c", LAUNCHER, *command], env=environment).split()
            for command in commands
        ]
        for _ in range(repeats)
    ]
    return np.array(runs, float).min(axis=0)


def row(what, ours, baseline=None, *, seconds=None, times=None):
    """The aim is a processor time, or a multiple of the baseline's rate."""
    against, target = " | |", f"{seconds} s" if seconds else f"{times} times" if times else ""
    if baseline is not None:
        wall, cpu = baseline[:2] / ours[:2]
        against = f"{baseline[0]:.2f} / {baseline[1]:.2f} | {wall:.2f} / {cpu:.2f} |"
    print(f"| {what} | {ours[0]:.2f} / {ours[1]:.2f} | {ours[2]:.0f} | {against} {target} |", flush=True)
    aim(f"{what}: {target}", ours[1] <= (baseline[1] / times if times else seconds or np.inf))
    return ours


def commands(folder):
    def diagnose(path, *options):
        return [*ROTORWATCH, "diagnose", path, "--json", *(options or ("--profile", folder / "profile.json"))]

    print("| whole process | wall / CPU, s | peak MB | baseline, s | times its rate | target |")
    print("| --- | --- | --- | --- | --- | --- |")
    for words in (["--help"], ["diagnose", "--help"]):
        row(f"`{' '.join(words)}`", *process([*ROTORWATCH, *words]), seconds=0.3)

    np.savez(folder / "train.npz", **{f"VT-{point}": waveforms(1000, seed=point) for point in range(12)})
    commission = [*ROTORWATCH, "commission", *SYNCHRONOUS, "--out", folder / "profile.json"]
    row(
        "`commission`, 12 points of 1,000 waveforms", *process([*commission, folder / "train.npz"]), seconds=2
    )
    np.save(folder / "a.npy", waveforms(100, seed=1))
    subprocess.run([*commission, folder / "a.npy"], check=True, stdout=subprocess.DEVNULL)
    np.save(folder / "a.npy", waveforms(1)[0])
    row("`diagnose`, one record", *process(diagnose(folder / "a.npy")), seconds=1)

    paper_size_model()
    network = [sys.executable, "-m", "tests.benchmarks.baseline", folder / "a.npy"]
    for what, share in (("healthy", 0), ("all with whirl", 1)):
        np.save(folder / "a.npy", waveforms(60_000, whirling=share))
        row(f"60,000 waveforms in one .npy, {what}", *process(diagnose(folder / "a.npy"), network), times=2.5)
    asynchronous = ["--rpm", "6000", "--sample-rate", "5120", "--unit", "um"]  # it runs 1 % below that speed
    np.save(folder / "b.npy", waveforms(100, seed=1, samples=2048, per_rev=51.7))
    learn = [*ROTORWATCH, "commission", folder / "b.npy", *asynchronous, "--out", folder / "b.json"]
    subprocess.run(learn, check=True, stdout=subprocess.DEVNULL)
    np.save(folder / "b.npy", waveforms(60_000, samples=2048, per_rev=51.7))
    measured = process(diagnose(folder / "b.npy", "--profile", folder / "b.json"), network)
    row("60,000 asynchronous records of 2,048 samples", *measured, times=1)

    table = folder / "a.csv"
    signal = waveforms(5200).ravel()
    for what, write, heading_lines, options in (
        ("a record a row", lambda: np.savetxt(table, waveforms(11_000), "%.5f", ","), 0, ()),
        (
            "four columns",
            lambda: np.savetxt(table, waveforms(11_000).reshape(4, -1).T, "%.5f", ","),
            0,
            SYNCHRONOUS,
        ),
        ("time and value", lambda: timed_columns(table, signal), 1, ("--rpm", "6000")),
    ):
        write()
        loadtxt = f"import numpy; numpy.loadtxt({str(table)!r}, delimiter=',', skiprows={heading_lines})"
        measured = process(diagnose(table, *options), [sys.executable, "-c", loadtxt])
        row(f"{table.stat().st_size / 1e6:.0f} MB of CSV, {what}", *measured, times=0.6)

    (folder / "many").mkdir()
    peaks_mb = []
    for count in (1000, 10_000):
        for number, samples in enumerate(waveforms(count)):
            np.save(folder / "many" / f"{number}.npy", samples)
        peaks_mb.append(row(f"a folder of {count:,} files", *process(diagnose(folder / "many")))[2])
    aim("flat memory over a folder", peaks_mb[1] < 1.2 * peaks_mb[0])


def timed_columns(path, signal, separator=","):
    columns = np.column_stack([np.arange(len(signal)) / RATE_HZ, signal])
    np.savetxt(path, columns, ["%.6f", "%.4f"], separator, header=f"time (s){separator}VT (um)", comments="")


def decimal_commas(path, signal):
    timed_columns(path, signal, ";")
    path.write_bytes(path.read_bytes().replace(b".", b","))


def captures_of(signal):
    return [Capture("K", [Waveform("VT", samples, "um", 6000, 32)]) for samples in signal.reshape(-1, 1024)]


def workbook(path, signal):
    book = openpyxl.Workbook(write_only=True)
    sheet = book.create_sheet()
    for value in signal.tolist():
        sheet.append([value])
    book.save(path)


def tdms(path, signal):
    with TdmsWriter(str(path)) as writer:
        writer.write_segment([ChannelObject("run", "VT", signal)])


WRITERS = {
    "rows.csv": lambda path, signal: np.savetxt(path, signal.reshape(-1, 1024), "%.5f", ","),
    "columns.csv": timed_columns,
    "decimal-commas.csv": decimal_commas,
    "system1.csv": lambda path, signal: path.write_text("\n".join(map(system1_csv, captures_of(signal)))),
    "ams.txt": lambda path, signal: write_ams(path, signal, RATE_HZ),
    "book.xlsx": workbook,
    "text.uff": lambda path, signal: write_uff(path, {"VT": signal}, RATE_HZ, binary=False),
    "binary.uff": lambda path, signal: write_uff(path, {"VT": signal}, RATE_HZ, binary=True),
    "run.tdms": tdms,
    "sound.wav": lambda path, signal: soundfile.write(path, signal / 100, RATE_HZ, "PCM_24"),
    "variables.mat": lambda path, signal: scipy.io.savemat(path, {"VT": signal}),
    "rows.npy": lambda path, signal: np.save(path, signal.reshape(-1, 1024)),
    "arrays.npz": lambda path, signal: np.savez(path, VT=signal.reshape(-1, 1024)),
    "kept.rwc": lambda path, signal: path.write_bytes(pack(captures_of(signal))),
}


def reading_s(path, samples):
    options = SignalOptions(rpm=6000, samples_per_rev=32, unit="um")
    started = time.process_time() + sum(os.times()[2:4])
    assert sum(len(w.samples) for c in read_captures(path, options) for w in c.waveforms) == samples
    return time.process_time() + sum(os.times()[2:4]) - started


def readers(folder):
    print("\n| reader | 102,400 samples, CPU ms | ten times as many | ratio | million samples/s |")
    print("| --- | --- | --- | --- | --- |")
    for name, write in WRITERS.items():
        times_s = []
        for count in (100, 1000):
            write(folder / name, waveforms(count).ravel())
            times_s.append(min(reading_s(folder / name, 1024 * count) for _ in range(REPEATS)))
        small, large = times_s
        aim(f"{name}: time in step with size", large < 20 * small)
        print(
            f"| {name} | {1e3 * small:.1f} | {1e3 * large:.1f} | {large / small:.1f} | {1.024 / large:.1f} |"
        )


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        for part in (commands, readers):
            if part.__name__ in (sys.argv[1:] or [part.__name__]):
                part(Path(scratch))
    finish()
