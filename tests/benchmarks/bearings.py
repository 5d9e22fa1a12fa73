"""Bearing diagnosis through `Monitor`: accuracy and speed on measured recordings, beside the open peer.

python -m tests.benchmarks.bearings --data DIR [--peer PYTHON]
"""

import argparse
import json
import pickle
import subprocess
import tempfile
from collections import Counter
from dataclasses import replace
from pathlib import Path

from rotorwatch.plant.bearings import RollingBearing
from rotorwatch_training.experiments.tables import markdown_table
from tests.benchmarks.aims import aim, finish
from tests.benchmarks.bearing_peer import best_pass
from tests.monitor.bearing import cases
from tests.monitor.bearing.cases import CWRU_BEARINGS, IMS_BEARING, IMS_FIRST_DAY, PARTS, RACES
from tests.monitor.casing import recordings
from tests.monitor.casing.recordings import UESTC_BEARING

NAMEPLATE_RPM = 1780


def peer(python, bearing, waveforms):
    """Its verdicts and seconds."""
    b = RollingBearing.model_validate(bearing)
    orders = {"BPFO": b.bpfo, "BPFI": b.bpfi, "BSF": b.bsf, "FTF": b.ftf}
    with tempfile.TemporaryDirectory() as folder:
        job = Path(folder, "records.pickle")
        job.write_bytes(
            pickle.dumps([(w.samples.tobytes(), w.sample_rate_hz, w.rpm, orders) for w in waveforms])
        )
        script = Path(__file__).with_name("bearing_peer.py")
        done = subprocess.run([python, "-P", script, job], check=True, stdout=subprocess.PIPE, cwd=folder)
    result = json.loads(done.stdout)
    return result["verdicts"], result["seconds"]


def ours(bearing, healthy, waveforms):
    monitor = cases.monitor(bearing, healthy)
    return best_pass(lambda: cases.verdicts(monitor, waveforms))


def cwru_row(title, pairs):
    said = Counter(
        ("healthy", verdict == label) if label == "healthy"
        else (label in RACES, "right") if verdict == label
        else "wrong" if verdict in (*PARTS, "cage")
        else "missed" if verdict == "healthy"
        else "other"
        for label, verdict in pairs
    )  # fmt: skip
    counts = (True, "right"), (False, "right"), "wrong", "other", "missed", ("healthy", True)
    return [title, *(said[key] for key in counts)]


def cwru(data, python, timings):
    variants = {
        "with a profile": lambda w: w,
        f"with a profile, told {NAMEPLATE_RPM} rpm throughout": lambda w: replace(w, rpm=NAMEPLATE_RPM),
        "with a profile, first second only": lambda w: replace(w, samples=w.samples[: int(w.sample_rate_hz)]),
        "no profile": lambda w: w,
    }
    pairs = {title: [] for title in [*variants, *["peer"] * bool(python)]}
    for folder, bearing in CWRU_BEARINGS.items():
        healthy, records = cases.cwru(data / folder)
        labels, waveforms = [case.label for case in records], [case.waveform for case in records]
        seconds = {}
        for title in pairs:
            if title == "peer":
                said, seconds[title] = peer(python, bearing, waveforms)
            else:
                changed = [variants[title](w) for w in waveforms]
                said, seconds[title] = ours(bearing, healthy * title.startswith("with"), changed)
            pairs[title] += zip(labels, said, strict=True)
        timings.append((folder, waveforms, seconds["with a profile"], seconds.get("peer")))
    _, races, _, wrong, *_ = cwru_row("", pairs["with a profile"])
    aim("CWRU: 63 race faults named, and at most 5 wrong parts", races >= 63 and wrong <= 5)
    header = ["CWRU", "races named, of 73", "balls named, of 24", "wrong part, of 97"]
    header += ["unknown or other", "called healthy", "healthy, of 2"]
    return markdown_table(header, [cwru_row(title, said) for title, said in pairs.items()])


def ims(data, python, timings):
    failing, neighbour = cases.ims(data)
    rows, seconds = [], {}
    for title in ["first day as profile", "no profile", *["peer"] * bool(python)]:
        results = []
        for records in (failing, neighbour):
            waveforms = [case.waveform for case in records]
            healthy = waveforms[:IMS_FIRST_DAY] if title.startswith("first") else ()
            said, spent = (
                peer(python, IMS_BEARING, waveforms)
                if title == "peer"
                else ours(IMS_BEARING, healthy, waveforms)
            )
            seconds[title] = seconds.get(title, 0) + spent
            results += list(zip(records, said, strict=True))[IMS_FIRST_DAY:]
        well = [said for case, said in results if case.label == "healthy"]
        named = [int(c.name) for c, said in results if c.label != "healthy" and said == "outer_race"]
        late = [said for case, said in results if case.label == "outer_race"]
        alarms = f"{sum(said != 'healthy' for said in well)} of {len(well)}"
        if title.startswith("first"):
            aim("IMS: at most 1 % false alarms", well.count("healthy") >= 0.99 * len(well))
            aim("IMS: named by snapshot 545", min(named, default=1000) <= 545)
        stop = next(said for case, said in results if case.label == "stopped")
        rows.append(
            [title, alarms, min(named, default="never"), f"{late.count('outer_race')} of {len(late)}", stop]
        )
    waveforms = [case.waveform for case in failing + neighbour]
    timings.append(("ims_run_to_failure", waveforms, seconds["first day as profile"], seconds.get("peer")))

    readings = cases.monitor(IMS_BEARING, waveforms[:IMS_FIRST_DAY]).diagnose(
        cases.captures(waveforms[: len(failing)])
    )
    firsts = {
        reading.grade: case.name for case, reading in reversed(list(zip(failing, readings, strict=True)))
    }
    grades = ", ".join(f"grade {grade} at {name}" for grade, name in sorted(firsts.items()) if grade)
    header = ["IMS", "alarms on healthy snapshots after day 1", "outer race first named after 500"]
    return f"{markdown_table([*header, 'named from 541 on', 'last snapshot'], rows)}\n\nFirst {grades}."


def uestc(data, python, timings):
    """Only timed here: the casing benchmark has its verdicts."""
    trials = list(recordings.uestc(data))
    tested = [[waveform for _, waveform in trial.tested] for trial in trials]
    seconds = sum(
        ours(UESTC_BEARING, trial.learned, own)[1] for trial, own in zip(trials, tested, strict=True)
    )
    waveforms = [waveform for own in tested for waveform in own]
    timings.append(
        ("uestc_bearings", waveforms, seconds, python and peer(python, UESTC_BEARING, waveforms)[1])
    )


def speed(timings):
    rows = []
    _, sets, our_times, peer_times = zip(*timings, strict=True)
    total = ("all", [w for some in sets for w in some], sum(our_times), sum(filter(None, peer_times)))
    for name, waveforms, seconds, peer_seconds in [*timings, total]:
        millions = sum(len(w.samples) for w in waveforms) / 1e6
        beside = (
            [f"{millions / peer_seconds:.2f}", f"{peer_seconds / seconds:.1f}"] if peer_seconds else ["", ""]
        )
        aim(f"{name}: 10 times the peer's rate", not peer_seconds or peer_seconds / seconds >= 10)
        rows.append([name, f"{millions / seconds:.1f}", *beside])
    return markdown_table(["million samples a CPU second", "whole Monitor", "peer", "ratio"], rows)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--peer", help="A Python that has predictive-maintenance-mcp 0.13.0 installed.")
    arguments = parser.parse_args()
    python, timings = arguments.peer and str(Path(arguments.peer).absolute()), []
    uestc(arguments.data, python, timings)
    print(
        cwru(arguments.data, python, timings),
        ims(arguments.data, python, timings),
        speed(timings),
        sep="\n\n",
    )
    finish()
