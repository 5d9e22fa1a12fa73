"""From a point's profile to what `History` needs of it."""

from cmath import phase

import numpy as np

from rotorwatch.monitor.measure.channel import Channel
from rotorwatch.monitor.profile import PointProfile
from rotorwatch.signals.spectra import REVOLUTIONS
from rotorwatch.signals.units import PROBE_V_PER_UM
from rotorwatch.verdicts.usual import ONE_X, Usual

BESIDE_SHARE = 0.25
"""Of the largest low harmonic. It is added to the scale of each of the others, which may be mere noise."""
LEAST_UM = 5.0
"""Peak-to-peak. A few per cent of a smaller 1X are what warmth does to the probe track."""
JOURNAL_SCALE_UM = 400.0
"""A large bearing's clearance."""


def usual_of(channel: Channel, learned: PointProfile) -> list[Usual]:
    """For each band of speed."""
    return [_usual(channel, learned, index) for index in range(len(learned.bands))]


def _usual(channel: Channel, learned: PointProfile, index: int) -> Usual:
    band, rotor = learned.bands[index], learned.rotor[index]
    per_um = channel.per_um
    sizes, spreads = (
        channel.gain * np.array(of[REVOLUTIONS::REVOLUTIONS]) for of in (rotor.mean, rotor.spread)
    )
    values = sizes.astype(complex)
    for at, vector in enumerate((rotor.one_x, rotor.two_x)):
        if vector:
            values[at], spreads[at] = complex(vector).conjugate() * channel.gain, vector.spread * channel.gain
    largest = max(sizes[:4].max(), 0.0 if channel.casing else LEAST_UM * per_um, 1e-20)
    scales = sizes + BESIDE_SHARE * largest
    scales[ONE_X] = max(sizes[ONE_X], largest / 2, 0.0 if channel.casing else LEAST_UM * per_um)
    journal = learned.position[index] if learned.position else None
    mark = phase(values[ONE_X]) if rotor.one_x else spreads[ONE_X] / scales[ONE_X]
    return Usual(
        key=f"{band.rpm:.3f} {mark:.9f}",
        rpm=band.rpm,
        load=band.load,
        values=(*values.tolist(), journal.mean if journal else 0.0),
        spreads=(*spreads.tolist(), journal.spread if journal else 0.0),
        scales=(*scales.tolist(), JOURNAL_SCALE_UM * per_um or 1.0),
        phased=(bool(rotor.one_x), bool(rotor.two_x)),
        gain=channel.gain,
        per_volt=journal.from_gap * per_um / PROBE_V_PER_UM if journal else None,
        casing=channel.casing,
    )
