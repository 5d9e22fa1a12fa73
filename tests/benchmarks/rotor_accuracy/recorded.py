"""Measured recordings: commissioned on the first half of the healthy records, one verdict a record."""

import csv

import numpy as np

from rotorwatch.plant.schema import Machine, Point
from rotorwatch.signals.waveform import Capture
from rotorwatch_training.experiments.rotor.recordings import POINT, RIGS, read_rig, read_waveforms
from tests.benchmarks.rotor_accuracy.exam import (
    PaperLines,
    at_least,
    at_most,
    commonest,
    named,
    percent,
    show,
)

TARGETS = {"Wuhan rig": 0.97, "shaft rig": 0.99}
IMS_BEARING = {"bpfo": 7.092, "bpfi": 8.908, "bsf": 4.197, "ftf": 0.443}


def _rigs(data):
    for folder, (name, unit) in RIGS.items():
        yield name, Point(name=POINT, unit=unit), read_rig(data / folder, unit)
    folder = data / "ims_run_to_failure"
    with (folder / "records.csv").open() as lines:
        healthy = sum(row["bearing1_label"] == "healthy" for row in csv.DictReader(lines))
    for name, file in (("IMS bearing 1", "bearing1.npy"), ("IMS bearing 3", "bearing3_healthy.npy")):
        waveforms = read_waveforms(folder / file, "g", 2000, 20480)[:healthy]
        yield name, Point(name=POINT, unit="g", bearing=IMS_BEARING), {"healthy": waveforms}


def real(exam):
    if not exam.data.is_dir():
        print(f"No recordings in {exam.data}: the real rows are left out.\n")
        return
    rows = []
    for name, point, labelled in _rigs(exam.data):
        half = len(labelled["healthy"]) // 2
        learned, labelled["healthy"] = labelled["healthy"][:half], labelled["healthy"][half:]
        monitor = exam.monitor(Machine(name=name, points=(point,)), [Capture(name, [w]) for w in learned])
        baseline, ours, theirs = PaperLines(learned), {}, {}
        for label, waveforms in labelled.items():
            said = [named(reading) for reading in monitor.diagnose([Capture(name, [w]) for w in waveforms])]
            ours[label] = np.mean([verdict[0] == label for verdict in said])
            theirs[label] = np.mean([baseline(waveform) == (label,) for waveform in waveforms])
            rows.append(
                [name, label, len(said), percent(ours[label]), percent(theirs[label]), commonest(said)]
            )
        if name in TARGETS:
            means = [np.mean(list(shares.values())) for shares in (ours, theirs)]
            yield at_least(f"{name}, mean over classes", "real", means[0], TARGETS[name], means[1])
        yield at_most(
            f"{name}, healthy not called so", "real", 1 - ours["healthy"], 0.01, 1 - theirs["healthy"]
        )
    show("Real recordings", ["rig", "class", "records", "named first", "baseline", "said"], rows)
