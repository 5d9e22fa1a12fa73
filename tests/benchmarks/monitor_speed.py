"""`Monitor` and `History` on one core, beside an FFT and the paper-size network. Signals are synthetic."""

import time
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from functools import partial

import numpy as np

from rotorwatch.monitor.commissioning import commission
from rotorwatch.monitor.history.history import History
from rotorwatch.monitor.monitor import Monitor
from rotorwatch.plant.schema import Casing, Machine, Pair, Plant, Point, Shaft
from rotorwatch.simulation.plant import SimulatedMachine
from rotorwatch.simulation.scenario import SimulatedFault
from tests.benchmarks.aims import aim, finish
from tests.benchmarks.baseline import classify, paper_size_model

START = datetime(2027, 1, 1, tzinfo=UTC)
CAPTURES = 400
ROUNDS = 7
AIM, AIM_IN_FAULT, AIM_RESAMPLED = 6, 3, 1


def machine(points=12, *, paired=False):
    names = [f"VT-{index // 2}{'XY'[index % 2]}" for index in range(points)]
    return Machine(
        name="K-1",
        shafts=(Shaft(rpm=6000, rotation="ccw"),),
        casings=(Casing(name="compressor", type="compressor", bearing_type="tilting_pad"),),
        points=tuple(Point(name=name) for name in names),
        pairs=tuple(Pair(x=x, y=y) for x, y in zip(names[::2], names[1::2], strict=True)) if paired else (),
    )


def captures(machine, count, *, faults=(), start_s=0.0, asynchronous=False):
    """Waveforms alone, as they are pushed in binary."""
    simulated = SimulatedMachine(machine, seed=11, faults=faults, samples_per_rev=64 if asynchronous else 32)
    times = start_s + 0.32 * np.arange(count)
    made = [replace(simulated.capture(t, START + timedelta(seconds=t)), status={}) for t in times]
    for waveform in (w for capture in made for w in capture.waveforms if asynchronous):
        waveform.sample_rate_hz, waveform.samples_per_rev = waveform.rpm * 64 / 60, None
    return made


def best_times(*jobs):
    """CPU seconds of each job's best round. They take turns, so that they share the machine's moods."""
    best = [float("inf")] * len(jobs)
    for _ in range(ROUNDS):
        for index, job in enumerate(jobs):
            start = time.process_time()
            job()
            best[index] = min(best[index], time.process_time() - start)
    return best


def diagnosis_path(machine, work, captures_a_call, *, profile=True, asynchronous=False):
    plant = Plant(machines=(machine,))
    healthy = captures(machine, 30, start_s=-100, asynchronous=asynchronous)
    monitor = Monitor(plant, {machine.name: commission(machine, healthy).profile} if profile else None)
    smoother = History(plant)

    def run():
        for start in range(0, len(work), captures_a_call):
            smoother.update(monitor.diagnose(work[start : start + captures_a_call]))

    return run


def main():
    single, paired, large = machine(), machine(paired=True), machine(120)
    healthy = captures(single, CAPTURES)
    whirl = captures(single, CAPTURES, faults=[SimulatedFault(type="oil_whirl", size=0.8)])
    resampled = captures(single, CAPTURES // 10, asynchronous=True)
    cases = [
        ("large batches", single, healthy, 50, {}),
        ("12 points at a time", single, healthy, 1, {}),
        ("large batches, every point in fault", single, whirl, 50, {}),
        ("12 at a time, every point in fault", single, whirl, 1, {}),
        ("large batches, no profile", single, healthy, 50, {"profile": False}),
        ("large batches, X/Y pairs", paired, captures(paired, CAPTURES), 50, {}),
        ("12 at a time, X/Y pairs", paired, captures(paired, CAPTURES), 1, {}),
        ("large batches, 120 points", large, captures(large, CAPTURES // 10), 5, {}),
        ("large batches, resampled from 2,048 samples", single, resampled, 50, {"asynchronous": True}),
    ]
    model = paper_size_model()
    table = np.array([waveform.samples for capture in healthy for waveform in capture.waveforms])[:2048]
    print("| `Monitor` and `History` | us a waveform | baseline, us | times its rate |")
    print("| --- | --- | --- | --- |")
    for name, subject, work, captures_a_call, options in cases:
        ours, theirs = best_times(
            diagnosis_path(subject, work, captures_a_call, **options),
            partial(classify, model, table, 1 if captures_a_call == 1 else 256),
        )
        ours, theirs = 1e6 * ours / sum(len(capture.waveforms) for capture in work), 1e6 * theirs / len(table)
        print(f"| {name} | {ours:.1f} | {theirs:.1f} | {theirs / ours:.2f} |", flush=True)
        if "profile" not in options:
            times = AIM_IN_FAULT if work is whirl else AIM_RESAMPLED if work is resampled else AIM
            aim(f"{name}: {times} times the baseline's rate", theirs / ours >= times)


if __name__ == "__main__":
    main()
    finish()
