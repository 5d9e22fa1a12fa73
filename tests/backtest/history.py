"""A day in the life of two machines, as captures in order."""

import numpy as np

from tests.cloud.rig import HOUR, START
from tests.promises.works import compressor, record

PLANT = {"site": "works", "machines": [compressor("K"), compressor("L")]}
PHASES = {
    "K": [(3, {}), (2, {"whirl_pp": 16}), (1, {"whirl_pp": 90}), (2, {"pp": 0.0, "rpm": 0.0})],
    "L": [(2, {}), (1, {"pp": 50}), (3, {}), (1, {"flat": True}), (1, {})],
}
"""Hours, and the machine's state in them."""


def captures(start=START, every_s=60):
    rng, made = np.random.default_rng(1), []
    for machine, phases in PHASES.items():
        shapes = [shape for hours, shape in phases for _ in range(hours * HOUR // every_s)]
        made += [record(rng, start + i * every_s, machine, **shape) for i, shape in enumerate(shapes)]
    return sorted(made, key=lambda capture: capture.measured_at)
