"""Bearing diagnosis through `Monitor` on synthetic signals, and the speed of the dynamic model."""

import time
from collections import Counter
from functools import cache
from itertools import islice

import numpy as np

from rotorwatch.monitor.bearing.baseline import learn
from rotorwatch.monitor.bearing.features import CLASSES
from rotorwatch.monitor.bearing.naming import find_defects, load_model
from rotorwatch.simulation.bearing_dynamics import BearingRig, simulate
from rotorwatch_training.bearing.virtual import virtual_records
from rotorwatch_training.experiments.tables import markdown_table
from tests.benchmarks.aims import aim, finish
from tests.monitor.bearing import cases

RECORDS = 1000
SEED = 3  # the shipped model was trained with 0, and the rules were tuned on 1 and 2


def faultless(rng):
    monitor, rows = cache(cases.monitor), []
    for kind, title in (("noise", "white noise"), ("harmonics", "plain shaft harmonics")):
        records = (cases.faultless(rng, kind) for _ in range(RECORDS))
        said = Counter(cases.verdicts(monitor(bearing), [waveform])[0] for bearing, waveform in records)
        aim(f"{title}: 99 % healthy", said["healthy"] >= 0.99 * RECORDS)
        rows.append([title, ", ".join(f"{count} {verdict}" for verdict, count in said.most_common())])
    return markdown_table([f"{RECORDS:,} records, no profile", "verdicts"], rows)


def textbook(rng, count=40):
    monitor, rows = cache(cases.monitor), []
    for size in (0.25, 0.5, 1, 3):
        said = Counter()
        for part in cases.PARTS * count:
            bearing = str(rng.choice(["6203", "6205", "UER204", "ZA-2115"]))
            rpm, rate_hz = 600 * 10 ** rng.random(), float(rng.choice([10_000, 20_000, 50_000, 100_000]))
            samples = cases.damaged(rng, part, bearing, rpm, rate_hz, rng.uniform(1, 2), size)
            (verdict,) = cases.verdicts(monitor(bearing), [cases.waveform(samples, rpm, rate_hz)])
            said[verdict if verdict == part or verdict not in cases.PARTS else "wrong"] += 1
        rows.append([size, *(f"{said[part]} of {count}" for part in cases.PARTS), said["wrong"]])
    return markdown_table(["impacts over noise, RMS; no profile", *cases.PARTS, "wrong part"], rows)


def virtual(rng):
    """The analyser alone, on fresh machines from the training generator, with all its interference."""
    model, said = load_model(), {"with a baseline": Counter(), "none": Counter()}
    for waveform, earlier, bearing, label in islice(virtual_records(rng), RECORDS):
        for counts, baseline in zip(said.values(), (learn([earlier], bearing), None), strict=True):
            findings = find_defects(model, waveform, bearing, baseline)
            if not findings.not_assessed:
                verdict = findings.faults[0].type if findings.faults else "healthy"
                outcome = (
                    "right" if verdict == CLASSES[label] else "wrong" if verdict in cases.PARTS else verdict
                )
                counts.update([bool(label), (bool(label), outcome)])
    rows = [
        [title, *(f"{c[faulty, outcome]} of {c[faulty]}" for faulty, outcome in
            ((False, "wrong"), (False, "unknown"), (True, "right"), (True, "wrong")))]
        for title, c in said.items()
    ]  # fmt: skip
    return markdown_table(
        ["virtual machines", "healthy: a part named", "healthy: unknown", "faults named", "wrong part"], rows
    )


def dynamics(seconds=5):
    rig = BearingRig(bearing="6203", rpm=1797, defect="inner_race")
    simulate(rig, 0.1, 12_000)  # compiles
    start = time.process_time()
    simulate(rig, seconds, 12_000)
    return (
        f"The dynamic model runs {seconds / (time.process_time() - start):.0f} times faster than real time."
    )


if __name__ == "__main__":
    for table in (faultless, textbook, virtual):
        print(table(np.random.default_rng(SEED)), end="\n\n", flush=True)
    print(dynamics())
    finish()
