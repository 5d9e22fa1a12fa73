"""Random bearings and rigs for the dynamic model, over the range that plants have."""

import math

import numpy as np
from numpy.random import Generator

from rotorwatch.plant.bearings import RollingBearing
from rotorwatch.simulation.bearing_dynamics import BearingRig, Defect

DEFECTS: tuple[Defect | None, ...] = (None, "outer_race", "inner_race", "rolling_element")
"""In the order of the model's classes."""
STEP_RATE_HZ = 160_000.0  # coarse for a waveform, but envelope lines have settled well before it


def log_uniform(rng: Generator, low: float, high: float) -> float:
    return math.exp(rng.uniform(math.log(low), math.log(high)))


def random_bearing(rng: Generator) -> RollingBearing:
    """Mostly deep-groove ball bearings, and otherwise roller and angular-contact ones."""
    deep_groove = rng.random() < 0.65
    elements = int(rng.integers(7, 12) if deep_groove else rng.integers(11, 23))
    fill = rng.uniform(0.5, 0.68) if deep_groove else rng.uniform(0.58, 0.9)  # of the pitch circle
    return RollingBearing.model_validate(
        {
            "elements": elements,
            "element_diameter_mm": fill * np.pi / elements,
            "pitch_diameter_mm": 1,
            "contact_angle_deg": 0 if deep_groove else rng.uniform(0, 30),
        }
    )


def random_rig(rng: Generator, bearing: RollingBearing, rpm: float, defect: Defect | None) -> BearingRig:
    load_n = log_uniform(rng, 50, 3000)
    whirling = rng.random() < 0.3  # a load that turns with the shaft gives an outer-race defect sidebands
    return BearingRig(
        bearing=bearing,
        rpm=rpm,
        defect=defect,
        defect_width_mm=log_uniform(rng, 0.15, 2.5),
        defect_angle_deg=rng.normal(0, 25),
        pitch_diameter_mm=log_uniform(rng, 25, 100),
        load_n=load_n,
        unbalance_n=(load_n + 80) * (rng.uniform(0.3, 1.6) if whirling else rng.uniform(0, 0.2)),
        clearance_um=rng.uniform(-10, 0) if rng.random() < 0.5 else rng.uniform(0, 12),
        slip=float(np.clip(rng.normal(0, 0.004 if rng.random() < 0.6 else 0.01), -0.02, 0.02)),
        cage_jitter=log_uniform(rng, 0.0002, 0.02),
        spin_jitter=log_uniform(rng, 0.004, 0.08),
        roughness_um=log_uniform(rng, 0.003, 0.04),
        element_scatter_um=log_uniform(rng, 0.05, 2.5),
        seat_stiffness=log_uniform(rng, 0.2, 2.5),
    )
