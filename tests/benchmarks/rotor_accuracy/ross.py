"""Rubs from ROSS (ross-rotordynamics, Apache-2.0), on a pair: a rotor model that we did not write."""

import pickle
import subprocess
from pathlib import Path

import numpy as np

from rotorwatch.plant.schema import Machine
from rotorwatch.signals.waveform import Capture, Waveform
from tests.benchmarks.rotor_accuracy.exam import at_least, commonest, of_both, show

ROTORS = 140
BEYOND_ONE_X = 0.1
"""Of the healthy 1X, as RMS. A rub that leaves less, such as a full annular one, looks like imbalance."""
DIVERGED = 30
"""Times the healthy orbit: 600 um, which no bearing has room for.
ROSS's friction can feed a run without end."""


def _made(exam):
    path = exam.out / f"ross-{exam.seed}.pickle"
    if exam.ross and not path.exists():
        script = Path(__file__).parents[1] / "ross_cases.py"
        arguments = [exam.ross, "-P", script, str(exam.seed), str(ROTORS), path]
        subprocess.run(arguments, check=True, stdout=subprocess.DEVNULL)
    return pickle.loads(path.read_bytes()) if path.exists() else []


def _beyond_one_x(probes):
    lines = np.fft.rfft(probes)
    lines[:, [0, 32]] = 0
    return np.fft.irfft(lines).std()


def rubs(exam):
    rng, said, diverged = np.random.default_rng(exam.seed), [], []
    for rotor in _made(exam):
        healthy, rpm = np.array(rotor["healthy"]), rotor["rpm"]
        scale = 7 / healthy.std()  # about 20 um pp

        def capture(probes, scale=scale, rpm=rpm):
            noisy = scale * np.array(probes) * rng.normal(1, 0.02) + rng.normal(0, 0.2, np.shape(probes))
            return Capture(
                "ROSS",
                [Waveform(p, x.astype("f4"), "um", rpm, 128) for p, x in zip("XY", noisy, strict=True)],
            )

        points, shaft = [{"name": "X"}, {"name": "Y"}], {"rpm": rpm, "rotation": "ccw"}
        machine = Machine(name="ROSS", shafts=[shaft], points=points, pairs=[{"x": "X", "y": "Y"}])
        monitor = exam.monitor(machine, [capture(healthy) for _ in range(exam.commission)])
        telling = [rub for rub in rotor["rubs"] if _beyond_one_x(rub) > BEYOND_ONE_X * healthy.std()]
        diverged += [np.std(rub) > DIVERGED * healthy.std() for rub in telling]
        said += [of_both(pair)[0] for pair in monitor.by_capture(map(capture, telling))]
    if not said:
        print("No ROSS cases: give --ross.\n")
        return
    held = [verdict for verdict, lost in zip(said, diverged, strict=True) if not lost]
    rows = [[len(held), sum(diverged), commonest(held, 12)]]
    show("ROSS (synthetic)", ["rubs that leave more than 1X", "and runs that diverged", "said"], rows)
    for name, verdicts, aim in (("rubs", held, 0.9), ("rubs and diverged runs", said, None)):
        first = np.mean([verdict[0] == "rub" for verdict in verdicts])
        yield at_least(f"ROSS's {name} named rub first, X/Y pair", "synthetic", first, aim)
