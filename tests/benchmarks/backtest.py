"""`backtest` on a synthetic archive of a 12-point machine at a capture a minute, beside `Monitor` alone.

`--days 365` writes 26 GB of files. Cost and memory do not depend on the length, as the two rows show.
"""

import argparse
import gc
import time
from dataclasses import replace
from datetime import timedelta
from pathlib import Path
from tempfile import TemporaryDirectory

import yaml

from rotorwatch.formats.packed import pack
from rotorwatch.monitor.commissioning import commission
from rotorwatch.monitor.measure.batch import batches
from rotorwatch.monitor.monitor import Monitor
from rotorwatch.plant.schema import Plant
from rotorwatch_backtest.run import backtest
from tests.benchmarks.aims import aim, finish
from tests.benchmarks.files import ROTORWATCH, process
from tests.benchmarks.monitor_speed import START, captures, machine

A_DAY = 1440
A_YEAR = 365 * A_DAY


def dated(day, number):
    start = START + timedelta(days=number)
    return (replace(each, measured_at=start + timedelta(minutes=n)) for n, each in enumerate(day))


def in_memory_s(plant, profile_file, day, days=8):
    """CPU seconds a capture with no file to read, at the pace of a year's summaries."""
    archive = [capture for number in range(days) for capture in dated(day, number)]
    started = time.process_time()
    backtest(plant, archive, {"K-1": profile_file}, span_s=60 * A_YEAR)
    return (time.process_time() - started) / len(archive)


def monitor_s(plant, profile, day):
    """CPU seconds a capture, with the waveforms already in memory."""
    monitor, best = Monitor(plant, {profile.machine: profile}), float("inf")
    for _ in range(5):
        started = time.process_time()
        for batch in batches(day):
            monitor.diagnose(batch)
        best = min(best, time.process_time() - started)
    return best / len(day)


def main(folder, days):
    gc.set_threshold(20_000)  # as the command does
    subject = machine()
    plant, day = Plant(machines=(subject,)), captures(subject, A_DAY)
    profile = commission(subject, captures(subject, 100, start_s=-100)).profile
    profile.save(folder / "profile.json")
    (folder / "plant.yaml").write_text(yaml.safe_dump(plant.model_dump(mode="json", exclude_unset=True)))
    (archive := folder / "archive").mkdir()
    command = [*ROTORWATCH, "backtest", archive, "--plant", folder / "plant.yaml"]
    command += ["--profile", folder / "profile.json"]
    print("| days | CPU s | peak MB |\n| --- | --- | --- |")
    runs = {}
    for length in (max(days // 10, 1), days):
        for number in range(len([*archive.iterdir()]), length):
            (archive / f"{number}.rwc").write_bytes(pack(dated(day, number)))
        _, runs[length], peak_mb = process(command, repeats=1 if length > 100 else 3)[0]
        print(f"| {length} | {runs[length]:.1f} | {peak_mb:.0f} |", flush=True)
    (few, short_s), (many, long_s) = runs.items()
    each_s, alone_s = (long_s - short_s) / (many - few) / A_DAY, monitor_s(plant, profile, day)
    year_s = long_s + (365 - many) * A_DAY * each_s
    share = alone_s * A_YEAR / year_s
    print(f"\n{1e6 * each_s:.0f} us a capture, and `Monitor` alone {1e6 * alone_s:.0f} us.")
    print(f"A year in {year_s:.0f} CPU s: {share:.2f} of `Monitor`'s rate.")
    unread_s = min(in_memory_s(plant, folder / "profile.json", day) for _ in range(2))
    print(f"With the waveforms in memory, as `Monitor` has them: {alone_s / unread_s:.2f}.")
    aim("half of Monitor's rate", share >= 0.5)
    aim("300 MB", peak_mb <= 300)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--days", type=int, default=20)
    with TemporaryDirectory() as scratch:
        main(Path(scratch), parser.parse_args().days)
    finish()
