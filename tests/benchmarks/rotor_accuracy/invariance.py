"""What must not change the verdict, and how true the amplitudes and phases are."""

from collections import defaultdict
from dataclasses import replace

import numpy as np

from rotorwatch.plant.schema import Limits, Machine, Point
from rotorwatch.signals.waveform import Capture, Waveform
from rotorwatch.simulation.rotor_cases import record
from rotorwatch.simulation.rotor_machines import RotorMachine
from tests.benchmarks.rotor_accuracy.exam import Figure, named
from tests.benchmarks.rotor_accuracy.population import paper

MACHINES = 10


def _altered(captures, scale=1.0, offset=0.0, unit="um"):
    return [
        replace(c, waveforms=[replace(w, samples=w.samples * scale + offset, unit=unit) for w in c.waveforms])
        for c in captures
    ]


def _with_limits(machine, scale):
    """A rack's setpoints scale with its signal."""
    limits = Limits(alert=500 * scale, danger=700 * scale)
    return machine.model_copy(
        update={"points": tuple(p.model_copy(update={"limits": limits}) for p in machine.points)}
    )


def same_verdict(exam):
    """The same faults on both probes, for healthy records and faults of the paper's sizes."""
    agreed = defaultdict(list)
    for seed in exam.machine_seeds(MACHINES):
        sheet, rotor = paper(exam.out, seed), RotorMachine(seed)
        questions = [q for q in sheet.questions if q.group == "paper sizes" and q.capture][::3]
        healthy, seen = sheet.healthy[: exam.commission], [q.capture for q in questions]
        monitor = exam.monitor(_with_limits(sheet.machine, 1), healthy)
        variants = {
            f"scaled by {scale:g}": exam.monitor(
                _with_limits(sheet.machine, scale), _altered(healthy, scale)
            ).diagnose(_altered(seen, scale))
            for scale in (0.01, 100.0)
        }
        variants["offset by 1,270 um"] = monitor.diagnose(_altered(seen, offset=-1270.0))
        variants["in mils"] = monitor.diagnose(_altered(seen, 1 / 25.4, unit="mil"))
        for per_rev in (64, 128, 256):
            resampled = [
                record(rotor, q.wanted, seed=q.seed, samples_per_rev=per_rev).capture for q in questions
            ]
            variants[f"sampled at {per_rev} a revolution"] = monitor.diagnose(resampled)
        plain = monitor.diagnose(seen)
        for name, readings in variants.items():
            agreed[name] += [set(named(a)) == set(named(b)) for a, b in zip(plain, readings, strict=True)]
    for name, same in agreed.items():
        yield Figure(f"same verdict {name}", "synthetic", f"{sum(same)} of {len(same)}", "all", all(same))


def _tones(rng, sampling, lines):
    """A record of (order, peak to peak, lag in degrees) lines, with a trace of noise."""
    rpm, marks = 6000.0, None
    if sampling == "by the clock":
        per_rev, lead = rng.uniform(70, 200), rng.uniform(0.1, 0.9)
        turns, marks = np.arange(int(34 * per_rev)) / per_rev - lead, (lead + np.arange(33)) * per_rev
        how = {"sample_rate_hz": per_rev * rpm / 60, "marks": marks}
    else:
        turns, how = np.arange(32 * sampling) / sampling, {"samples_per_rev": sampling}
    samples = sum(pp / 2 * np.cos(2 * np.pi * order * turns - np.radians(lag)) for order, pp, lag in lines)
    samples = (samples + rng.normal(0, 0.01, len(turns))).astype(np.float32)
    return Capture("tones", [Waveform("X", samples, "um", rpm, **how)])


def known_tones(exam):
    rng, machine = np.random.default_rng(exam.seed), Machine(name="tones", points=(Point(name="X"),))
    amplitude_errors, phase_errors = [], []
    for sampling in 8 * (32, 64, 128, 256, "by the clock"):
        one_x, two_x = (
            (1, rng.uniform(15, 40), rng.uniform(0, 360)),
            (2, rng.uniform(3, 8), rng.uniform(0, 360)),
        )
        whirl = (rng.uniform(0.36, 0.47), rng.uniform(8, 15), rng.uniform(0, 360))
        monitor = exam.monitor(machine, [_tones(rng, sampling, [one_x, two_x]) for _ in range(12)])
        pure, mixed = monitor.diagnose(
            [_tones(rng, sampling, lines) for lines in ([one_x], [one_x, two_x, whirl])]
        )
        behind = [
            e.amplitude for fault in mixed.faults for e in fault.evidence if abs(e.order - whirl[0]) < 0.01
        ]
        amplitude_errors += [
            pure.overall.value / one_x[1] - 1,
            behind[0] / whirl[1] - 1 if behind else np.inf,
        ]
        for vector, (_, pp, lag) in ((mixed.one_x, one_x), (mixed.two_x, two_x)):
            amplitude_errors.append(vector.amplitude / pp - 1)
            phase_errors.append((vector.phase_deg - lag + 180) % 360 - 180)
    amplitude, phase = np.abs(amplitude_errors).max(), np.abs(phase_errors).max()
    yield Figure(
        "worst error of overall, 1X, 2X and evidence",
        "known tones",
        f"{100 * amplitude:.2f} %",
        "within 1 %",
        amplitude <= 0.01,
    )
    yield Figure(
        "worst error of 1X and 2X phase",
        "known tones",
        f"{phase:.2f} degrees",
        "within 2 degrees",
        phase <= 2,
    )
