"""Rubs from ROSS, a rotor model that we did not write, as a pickle. It runs under ROSS's own Python."""

import contextlib
import io
import pickle
import sys
from pathlib import Path

import numpy as np
import ross

TURNS, STEPS = 200, 128
SEALS = 3
"""For each rotor and speed."""


def random_rotor(rng):
    steel = ross.Material(name="steel", rho=7850, E=2.1e11, G_s=8.1e10)
    length, diameter = rng.uniform(0.6, 1.1) / 10, rng.uniform(0.018, 0.03)
    shaft = [ross.ShaftElement(length, 0, diameter, material=steel, alpha=16, beta=1e-5) for _ in range(10)]
    disks = [ross.DiskElement(n, m=rng.uniform(2, 6), Id=0.004, Ip=0.008) for n in (rng.integers(3, 6), 7)]
    stiffness = 10 ** rng.uniform(5.7, 6.7)
    bearings = [
        ross.BearingElement(n, kxx=stiffness, kyy=stiffness * rng.uniform(1, 2), cxx=rng.uniform(50, 400))
        for n in (0, 10)
    ]
    return ross.Rotor(shaft, disks, bearings)


def cases(rng):
    """A healthy record and some with a tight seal, each (2, 4096) um: X and Y over 32 turns."""
    rotor = random_rotor(rng)
    critical = rotor.run_modal(0).wn[0]
    speed, node = (
        critical * rng.choice([rng.uniform(0.45, 0.85), *rng.uniform(1.3, 3.6, 3)]),
        rotor.disk_elements[0].n,
    )
    times = np.arange(TURNS * STEPS) * 2 * np.pi / speed / STEPS
    seal, probe = int(rng.integers(3, 8)), int(rng.choice([1, 2, 8, 9]))

    def run(clearance, stiffness=0.0, friction=0.0):
        result = rotor.run_rubbing(
            seal,
            clearance,
            stiffness,
            40,
            friction,
            [node],
            [2e-4],
            [0],
            speed,
            times,
            model_reduction={"num_modes": 12},
        )
        return [result.yout[-32 * STEPS :, n * rotor.number_dof :][:, :2].T for n in (seal, probe)]

    at_seal, healthy = run(1.0)
    rubs = [
        run(
            np.hypot(*at_seal).max() * rng.uniform(0.6, 0.98),
            10 ** rng.uniform(5.3, 6.5),
            rng.uniform(0.05, 0.4),
        )[1]
        for _ in range(SEALS)
    ]
    return {"rpm": speed * 30 / np.pi, "healthy": 1e6 * healthy, "rubs": [1e6 * rub for rub in rubs]}


if __name__ == "__main__":
    made = []
    for number in range(int(sys.argv[2])):
        # A contact that the integrator cannot follow is no case.
        with contextlib.redirect_stdout(io.StringIO()), contextlib.suppress(RuntimeError, Warning):
            made.append(cases(np.random.default_rng([int(sys.argv[1]), number])))
    Path(sys.argv[3]).write_bytes(
        pickle.dumps([{k: np.asarray(v).tolist() for k, v in c.items()} for c in made])
    )
