"""How often a limit comes before the earliest time stated, on real runs to failure and synthetic probes."""

import argparse
import logging
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from rotorwatch import Plant, commission
from rotorwatch.signals.waveform import Capture, Waveform
from rotorwatch_cloud.health.service import TREND_WINDOW_S
from rotorwatch_cloud.health.trend import fit_trend
from rotorwatch_edge.config import EdgeConfig
from rotorwatch_edge.diagnosis.pipeline import Pipeline
from rotorwatch_edge.host.clock import Clock
from rotorwatch_edge.host.notices import Notices
from rotorwatch_edge.intake.queue import SourceBatch
from rotorwatch_training.experiments.tables import markdown_table
from tests.benchmarks.aims import aim, finish
from tests.cloud.rig import START, Rig, utc
from tests.conftest import RECORDINGS
from tests.edge.agent_rig import settings
from tests.monitor.vector_lives import ALERT, HOUR, Life

FEMTO_RPM = {"1": 1800, "2": 1650, "3": 1500}
COLUMNS = [
    "growth shown",
    "times shown",
    "limit before the earliest",
    "before the expected",
    "median wait over earliest",
]


class Uplink:
    """An edge's outbox that hands each message straight to the cloud."""

    durable = True

    def __init__(self, rig):
        self._rig = rig

    def declare(self, manifest, now):
        self._rig.send(manifest)

    def add(self, reports, marks, now):
        self._rig.send(*reports)


def shown_over(records, rpm, rate_hz, every_s):
    """The level and the cloud's trend at each record. The rigs have no setpoints: they are 2 and 4 times the
    first seventh's level, which is also the baseline."""
    times, levels, first = START + every_s * np.arange(len(records)), records.std(axis=1), len(records) // 7
    usual = float(levels[:first].mean())
    point = {"name": "A", "unit": "g", "limits": {"alert": 2 * usual, "danger": 4 * usual, "detector": "rms"}}
    plant = {"machines": [{"name": "M", "shafts": [{"rpm": rpm}], "points": [point]}]}
    captures = [
        Capture("M", [Waveform("A", samples, "g", rpm, None, rate_hz)], utc(at))
        for samples, at in zip(records, times, strict=True)
    ]
    with TemporaryDirectory() as folder, Rig(data_dir=folder) as rig:
        commission(Plant(**plant).machines[0], captures[:first]).profile.save(
            profile := Path(folder, "M.json")
        )
        config = EdgeConfig.model_validate(
            settings(Path(folder), plant=plant, profiles={"M": profile})
            | {"reporting": {}, "recorder": {"max_mb": 0}}
        )
        pipeline, trends = Pipeline(config, Uplink(rig), Clock(wall=lambda: rig.now), Notices()), []
        for capture, rig.now in zip(captures, times.tolist(), strict=True):
            pipeline.step([SourceBatch("simulator", [capture], {})])
            trends.append(rig.health["trend"] if rig.health["state"] != "stopped" else None)
    return times, levels, trends


def shown_of(life):
    """The same for a shaft probe, from its hourly levels, as if a fault stood throughout."""
    steady = [
        c for c in life.captures() if c.waveforms[0].rpm > 0.95 * life.rpm and not c.measured_at.minute
    ][2:]
    times = np.array([capture.measured_at.timestamp() for capture in steady])
    levels = np.array([np.ptp(capture.waveforms[0].samples) for capture in steady])
    point, hours = (
        {"name": "X", "unit": "um", "alert": 0.6 * ALERT, "danger": ALERT},
        int(TREND_WINDOW_S // HOUR),
    )
    spans = [slice(max(end - hours, 0), end) for end in range(1, len(times) + 1)]
    return times, levels, [fit_trend(times[span], levels[span], 1, point, faulty=True) for span in spans]


def waits(times, levels, trends):
    """For each time shown: how long the limit took, and the earliest and expected times.
    Infinite if it never came."""
    for at, trend in enumerate(trends):
        if outlook := trend and trend["time_to_limit"]:
            later = times[at + 1 :][levels[at + 1 :] >= outlook["value"]]
            if levels[at] < outlook["value"]:
                yield min(later, default=np.inf) - trend["at"], outlook["earliest_s"], outlook["expected_s"]


def row(name, runs):
    growth = sum(trend["direction"] == "rising" for *_, trends in runs for trend in trends if trend)
    took, earliest, likely = np.array([wait for run in runs for wait in waits(*run)]).reshape(-1, 3).T
    late = int((took < earliest).sum())
    aim(f"{name}: the limit comes first in at most a tenth", late <= len(took) / 10)
    return [
        name,
        growth,
        len(took),
        late,
        int((took < likely).sum()),
        f"{np.median(took / np.maximum(earliest, 1)):.1f}" if len(took) else "",
    ]


def real():
    ims = shown_over(np.load(RECORDINGS / "ims_run_to_failure" / "bearing1.npy"), 2000, 20_480, 2400.0)
    files = sorted((RECORDINGS / "femto_run_to_failure").glob("*.npy"))
    femto = [shown_over(np.load(file), FEMTO_RPM[file.stem[-3]], 25_600, 60.0) for file in files]
    return [row("IMS (real)", [ims]), row("FEMTO, six bearings (real)", femto)]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=1, help="0 gives the kind of machines that were in view")
    options = parser.parse_args()
    logging.disable(logging.WARNING)
    seeds = range(10_000 * options.seed, 10_000 * options.seed + 12)
    rows = [
        row(
            f"{kind}, 12 probes (synthetic)",
            [shown_of(Life(seed, kind, exam=options.seed > 0)) for seed in seeds],
        )
        for kind in ("crack", "imbalance")
    ]
    if RECORDINGS.is_dir():
        rows += real()
    else:
        print("Real runs skipped: measured recordings not found; set ROTORWATCH_DATA.")
    print(markdown_table(["", *COLUMNS], rows))
    finish()
