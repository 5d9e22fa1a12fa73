"""A rotor, a rolling bearing with one local defect, and its housing: the bearing paper's Eqs. 1-8.

Four bodies move in the radial plane: disc, journal, outer ring and housing. The rolling elements press on
the journal and the ring by Hertz's law, and lose some of their squeeze while they cross the defect.

Where it departs from the paper: Hertz's exponent is 3/2, not 2/3. The defect is 0.2794 mm deep, not 2.794,
and an element sinks only as far as the defect's width lets it. Eq. 6 has one stiffness in both directions.
The masses, stiffnesses and the disc's equation, which it does not give, are a small motor's. Slip, roughness,
unequal elements, load and unbalance are added, since real lines are shifted, smeared and modulated.
"""

import math
from typing import Literal

import numba
import numpy as np
from numpy.typing import NDArray
from pydantic import Field, NonNegativeFloat, PositiveFloat
from scipy.signal import lfilter, resample_poly

from rotorwatch.config import Strict
from rotorwatch.plant.bearings import RollingBearing
from rotorwatch.signals.units import conversion
from rotorwatch.signals.waveform import Samples

Defect = Literal["outer_race", "inner_race", "rolling_element"]

# The paper gives none of these. They are a small motor's, with resonances near 0.8 and 5 kHz.
DISC_KG, JOURNAL_KG, RING_KG, HOUSING_KG = 6.0, 2.0, 0.3, 4.0
SHAFT_N_PER_M, SEAT_N_PER_M, FOOT_N_PER_M = 2.5e7, 2.5e8, 7.5e7
DISC_N_S_PER_M, JOURNAL_N_S_PER_M, SEAT_N_S_PER_M, FOOT_N_S_PER_M = 2100.0, 1050.0, 1050.0, 2100.0
HERTZ_N_PER_M_1_5 = 8e9
GRAVITY = conversion("g", "m/s2")

STEP_RATE_HZ = 400_000.0
SETTLING_S = 0.05  # simulated and thrown away, while the bodies find their places
TRACK_RATE_HZ = 20_000.0  # slip and roughness are drawn at this rate, so the time step does not change them

_NONE, _OUTER, _INNER, _ELEMENT = range(4)
_DEFECT_CODES = {None: _NONE, "outer_race": _OUTER, "inner_race": _INNER, "rolling_element": _ELEMENT}

Floats = NDArray[np.float64]


class BearingRig(Strict):
    """What is simulated. The defaults are the paper's defect, in a bearing of a 6205's size."""

    bearing: RollingBearing
    rpm: float = Field(gt=0, le=60_000)
    defect: Defect | None = None
    defect_width_mm: PositiveFloat = 0.3556
    defect_depth_mm: PositiveFloat = 0.2794
    defect_angle_deg: float = 0.0
    """An outer-race defect's place, from the centre of the load zone."""
    pitch_diameter_mm: PositiveFloat = 39.0
    load_n: float = Field(400.0, ge=0, le=1e5)
    """Radial and downward, besides the rotor's weight."""
    unbalance_n: float = Field(20.0, ge=0, le=1e5)
    clearance_um: float = Field(2.0, ge=-30, le=100)
    """Negative for a preloaded bearing."""
    slip: float = Field(0.0, ge=-0.05, le=0.05)
    """How much slower than pure rolling the cage and the elements turn."""
    cage_jitter: float = Field(0.005, ge=0, le=0.1)
    """The standard deviation of the cage's speed, as a share of it."""
    spin_jitter: float = Field(0.01, ge=0, le=0.3)
    roughness_um: NonNegativeFloat = 0.02
    element_scatter_um: NonNegativeFloat = 0.0
    """How much the elements differ in size, which makes the cage's rate show."""
    seat_stiffness: float = Field(1.0, ge=0.1, le=4)
    """Scales the ring's seat, and so moves the resonance at which impacts ring."""


def simulate(
    rig: BearingRig,
    duration_s: float,
    sample_rate_hz: float,
    *,
    seed: int = 0,
    step_rate_hz: float = STEP_RATE_HZ,
) -> Samples:
    """The housing's vertical acceleration in g, anti-aliased."""
    rng = np.random.default_rng(seed)
    bearing, shaft_rad_s = rig.bearing, rig.rpm * math.pi / 30
    elements = max(3, round(bearing.bpfo + bearing.bpfi))
    ratio = (bearing.bpfi - bearing.bpfo) / (bearing.bpfi + bearing.bpfo)
    pitch_radius_m = rig.pitch_diameter_mm / 2000
    element_radius_m = pitch_radius_m * (1 - ratio**2) / (2 * bearing.bsf)
    defect_radius_m = {
        "outer_race": pitch_radius_m * (1 + ratio),
        "inner_race": pitch_radius_m * (1 - ratio),
    }.get(rig.defect or "", element_radius_m)

    substeps = math.ceil(step_rate_hz / sample_rate_hz)
    settling, count = math.ceil(SETTLING_S * sample_rate_hz), round(duration_s * sample_rate_hz)
    total = count + 2 * settling
    track = math.ceil(total / sample_rate_hz * TRACK_RATE_HZ) + 2
    rolling_rad_s = shaft_rad_s * (1 - rig.slip)
    cage = _angles(rng, rolling_rad_s * bearing.bpfo / elements, rig.cage_jitter, 1 / shaft_rad_s, track)
    spin = _angles(rng, rolling_rad_s * bearing.bsf, rig.spin_jitter, 3 / shaft_rad_s, track)
    roughness_um = rig.roughness_um * rng.standard_normal((track, elements), np.float32)
    roughness_um += rig.element_scatter_um * rng.standard_normal(elements, np.float32)
    acceleration = _integrate(
        total * substeps,
        1 / (sample_rate_hz * substeps),
        shaft_rad_s,
        cage,
        spin,
        roughness_um * np.float32(1e-6),
        _DEFECT_CODES[rig.defect],
        math.radians(rig.defect_angle_deg - 90),
        defect_radius_m,
        min(rig.defect_width_mm / 2000, 0.9 * defect_radius_m),
        rig.defect_depth_mm / 1000,
        element_radius_m,
        rig.clearance_um * 1e-6,
        rig.load_n,
        rig.unbalance_n,
        SEAT_N_PER_M * rig.seat_stiffness,
    )
    return np.asarray(resample_poly(acceleration, 1, substeps)[settling : settling + count], np.float32)


def _angles(rng: np.random.Generator, rad_s: float, jitter: float, memory_s: float, count: int) -> Floats:
    """The angle of something whose speed wanders about `rad_s`, at `TRACK_RATE_HZ`."""
    keep = math.exp(-1 / (memory_s * TRACK_RATE_HZ))
    wander = lfilter([math.sqrt(1 - keep**2)], [1, -keep], rng.standard_normal(count))
    return np.asarray(rng.uniform(0, math.tau) + np.cumsum(rad_s * (1 + jitter * wander)) / TRACK_RATE_HZ)


@numba.njit(cache=True, fastmath=True)  # type: ignore[untyped-decorator]
def _drop(offset_m: float, half_width_m: float, depth_m: float, element_radius_m: float) -> float:
    """How far an element sinks, `offset_m` from the defect's centre. It pivots on the nearer edge."""
    reach = min(half_width_m - abs(offset_m), element_radius_m)
    if reach <= 0:
        return 0.0
    return min(depth_m, element_radius_m - math.sqrt(element_radius_m**2 - reach**2))


@numba.njit(cache=True, fastmath=True)  # type: ignore[untyped-decorator]
def _integrate(
    steps: int,
    step_s: float,
    shaft_rad_s: float,
    cage: Floats,
    spin: Floats,
    roughness_m: NDArray[np.float32],
    defect: int,
    defect_rad: float,
    defect_radius_m: float,
    half_width_m: float,
    depth_m: float,
    element_radius_m: float,
    clearance_m: float,
    load_n: float,
    unbalance_n: float,
    seat_n_per_m: float,
) -> NDArray[np.float32]:
    """Semi-implicit Euler. A position, velocity or force in the plane is the complex number x + iy."""
    elements = roughness_m.shape[1]
    pockets = np.exp(2j * np.pi * np.arange(elements) / elements)
    fixed_defect = np.exp(1j * defect_rad)
    shaft, shaft_step = 1 + 0j, np.exp(1j * shaft_rad_s * step_s)
    disc = journal = ring = housing = disc_v = journal_v = ring_v = housing_v = 0j
    acceleration_g = np.empty(steps, np.float32)
    for step in range(steps):
        place = step * step_s * TRACK_RATE_HZ
        index = int(place)
        share = place - index
        cage_rad = cage[index] + share * (cage[index + 1] - cage[index])
        first = complex(math.cos(cage_rad), math.sin(cage_rad))
        shaft *= shaft_step
        toward_defect = (shaft if defect == _INNER else fixed_defect).conjugate()

        contact = 0j  # Eq. 7: the elements' force on the outer ring
        for element in range(elements):
            direction = first * pockets[element]
            squeeze = ((journal - ring) * direction.conjugate()).real - clearance_m
            before, after = roughness_m[index, element], roughness_m[index + 1, element]
            squeeze += before + share * (after - before)
            if squeeze <= 0:
                continue
            if defect == _ELEMENT:
                if element == 0:  # its defect meets a race twice in each spin
                    turned = math.sin(spin[index] + share * (spin[index + 1] - spin[index]))
                    squeeze -= _drop(defect_radius_m * turned, half_width_m, depth_m, element_radius_m)
            elif defect != _NONE:
                apart = direction * toward_defect
                if apart.real > 0:
                    squeeze -= _drop(defect_radius_m * apart.imag, half_width_m, depth_m, element_radius_m)
            if squeeze > 0:
                contact += HERTZ_N_PER_M_1_5 * squeeze * math.sqrt(squeeze) * direction  # Eq. 8

        bending = SHAFT_N_PER_M * (disc - journal)
        seat = seat_n_per_m * (ring - housing) + SEAT_N_S_PER_M * (ring_v - housing_v)
        on_disc = unbalance_n * shaft - 1j * load_n - bending - DISC_N_S_PER_M * disc_v
        on_journal = bending - JOURNAL_N_S_PER_M * journal_v - contact  # Eqs. 3 and 4
        on_housing = seat - FOOT_N_PER_M * housing - FOOT_N_S_PER_M * housing_v  # Eqs. 1 and 2
        housing_a = on_housing * (1 / HOUSING_KG) - 1j * GRAVITY
        disc_v += step_s * (on_disc * (1 / DISC_KG) - 1j * GRAVITY)
        journal_v += step_s * (on_journal * (1 / JOURNAL_KG) - 1j * GRAVITY)
        ring_v += step_s * ((contact - seat) * (1 / RING_KG) - 1j * GRAVITY)  # Eqs. 5 and 6
        housing_v += step_s * housing_a
        disc += step_s * disc_v
        journal += step_s * journal_v
        ring += step_s * ring_v
        housing += step_s * housing_v
        acceleration_g[step] = housing_a.imag / GRAVITY
    return acceleration_g
