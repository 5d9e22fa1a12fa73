"""What a plant would be told: each change lasts a quarter of an hour, and goes through `backtest`."""

import logging
from collections import defaultdict
from dataclasses import replace
from datetime import timedelta
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from rotorwatch.monitor.commissioning import commission
from rotorwatch.plant.schema import Plant
from rotorwatch_backtest.run import backtest
from tests.benchmarks.rotor_accuracy.exam import at_least, at_most, commonest, show
from tests.benchmarks.rotor_accuracy.operation import START
from tests.benchmarks.rotor_accuracy.population import paper
from tests.benchmarks.rotor_accuracy.synthetic import INSTABILITIES, VIEWS
from tests.benchmarks.rotor_accuracy.unseen import NEVER_TRAINED, with_change

RECORDS, HEALTHY_BEFORE = 15, 9


def _cases(sheet, seed):
    """Group, name, truth and captures. A fault's one record is repeated, with fresh noise."""
    rng, questions = np.random.default_rng(seed), [q for q in sheet.questions if q.capture]
    healthy = [question.capture for question in questions if not question.wanted][:RECORDS]
    for kind in NEVER_TRAINED:
        changed = [with_change(capture, kind, np.random.default_rng(seed)) for capture in healthy]
        yield "never trained", kind.__name__, {"unknown"}, changed
    for question in {
        (q.group, q.name): q for q in questions if q.group == "paper sizes" and q.wanted
    }.values():
        waveforms = question.capture.waveforms
        noisy = [
            [replace(w, samples=w.samples + rng.normal(0, 0.05, 1024).astype("f4")) for w in waveforms]
            for _ in healthy
        ]
        yield (
            "paper sizes",
            question.name,
            question.truth,
            [replace(question.capture, waveforms=each) for each in noisy],
        )


def _told(sheet, cases, probes, folder, records):
    """For each case, the faults that led its alerts. Each is a machine of one plant."""
    own = {"points": sheet.machine.points[:probes], "pairs": sheet.machine.pairs[: probes - 1]}
    machines = [sheet.machine.model_copy(update=own | {"name": f"M-{n}"}) for n in range(len(cases))]

    def of(machine, capture, minute):
        at = START + timedelta(minutes=minute)
        return replace(capture, machine=machine.name, waveforms=capture.waveforms[:probes], measured_at=at)

    profile = commission(
        machines[0], [of(machines[0], c, n - 99) for n, c in enumerate(sheet.healthy[:records])]
    ).profile
    for machine in machines:
        profile.model_copy(update={"machine": machine}).save(folder / machine.name)
    runs = [sheet.healthy[-HEALTHY_BEFORE:] + changed for *_, changed in cases]
    captures = [of(m, run[n], n) for n in range(len(runs[0])) for m, run in zip(machines, runs, strict=True)]
    alerts = backtest(Plant(machines=machines), captures, {m.name: folder / m.name for m in machines}).alerts
    return [
        tuple(dict.fromkeys(f for a in alerts if a.machine == m.name for f in a.faults)) for m in machines
    ]


def told(exam):
    if exam.scorer or exam.rotor_model:
        return
    logging.disable(logging.WARNING)
    said = defaultdict(list)
    with TemporaryDirectory() as folder:
        for seed in exam.machine_seeds():
            sheet = paper(exam.out, seed)
            cases = list(_cases(sheet, seed))
            for probes, view in enumerate(VIEWS, 1):
                for (group, name, truth, _), faults in zip(
                    cases, _told(sheet, cases, probes, Path(folder), exam.commission), strict=True
                ):
                    said[view, group, name].append((truth, faults or ("no alert",)))
    rows = [[*key, len(each), commonest(faults for _, faults in each)] for key, each in sorted(said.items())]
    show("Faults that led an alert (synthetic)", ["view", "set", "case", "machines", "said"], rows)
    for view in VIEWS:
        faults, unseen = (
            [case for key, each in said.items() if key[:2] == (view, group) for case in each]
            for group in ("paper sizes", "never trained")
        )
        right = np.mean([truth == set(names) for truth, names in faults])
        yield at_least(f"alerts led by the paper-size fault alone, {view}", "synthetic", right, 0.99)
        # A small foreign line is `unknown` at the point, and opens no alert.
        unnamed = np.mean([names[-1] in ("unknown", "no alert") for _, names in unseen])
        yield at_least(f"kinds never trained that end with no wrong name, {view}", "synthetic", unnamed, 0.9)
        alarming = np.mean([bool(INSTABILITIES & set(names)) for _, names in unseen])
        yield at_most(f"of those, ever led by surge, whirl or whip, {view}", "synthetic", alarming, 0)
