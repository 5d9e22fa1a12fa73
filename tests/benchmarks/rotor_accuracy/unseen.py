"""Changes that are no rotor fault, added to a machine's healthy records. All are `unknown`."""

from dataclasses import replace

import numpy as np


def _line(turns, order, rng):
    return np.cos(2 * np.pi * order * turns + rng.uniform(0, 2 * np.pi))


def belt(turns, rpm, rng):
    """Harmonics of a rate below the shaft's, pulling one way."""
    order = rng.uniform(0.12, 0.55)
    return sum(size * _line(turns, k * order, rng) for k, size in enumerate((0.7, 1.0, 0.5, 0.3), 1))


def mains(turns, rpm, rng):
    return _line(turns, rng.choice([50, 60]) * 60 / rpm, rng)


def electrical(turns, rpm, rng):
    """Twice the supply, beating at a pole-pass rate."""
    supply = 2 * rng.choice([50, 60]) * 60 / rpm
    return _line(turns, supply, rng) * (1 + 0.5 * _line(turns, rng.uniform(0.02, 0.06), rng))


def gear(turns, rpm, rng):
    """A mesh with two pairs of sidebands."""
    return _line(turns, rng.integers(9, 14), rng) * (
        1 + 0.8 * _line(turns, 1, rng) + 0.5 * _line(turns, 2, rng)
    )


def knocks(turns, rpm, rng):
    """A few blows from outside, which ring the structure."""
    since = turns[:, None] - rng.uniform(0, 30, 5)
    return 3 * (np.exp(-np.abs(since)) * np.sin(2 * np.pi * rng.uniform(1.3, 6) * since) * (since > 0)).sum(
        axis=1
    )


def sweep(turns, rpm, rng):
    """A neighbour that is starting or stopping."""
    first = rng.uniform(0.3, 3)
    return np.cos(2 * np.pi * first * turns * (1 + rng.choice([-1, 1]) * rng.uniform(0.1, 0.3) * turns / 64))


def twin(turns, rpm, rng):
    """A neighbour at nearly the same speed, with its own 2X."""
    order = 1 + rng.choice([-1, 1]) * rng.uniform(0.07, 0.14)
    return _line(turns, order, rng) + 0.3 * _line(turns, 2 * order, rng)


def bursts(turns, rpm, rng):
    """A valve that chatters for a few turns at a time."""
    return 2 * _line(turns, rng.uniform(1.2, 9), rng) * (_line(turns, rng.uniform(0.05, 0.2), rng) > 0.5)


def switching(turns, rpm, rng):
    """A drive's sawtooth on the cable, with every harmonic of its own rate."""
    order = rng.uniform(0.55, 3.5)
    return sum(np.sin(2 * np.pi * k * order * turns) / k for k in range(1, int(15 / order)))


def hunting(turns, rpm, rng):
    """A neighbour whose speed swings."""
    return np.cos(2 * np.pi * rng.uniform(0.6, 7) * turns + rng.uniform(1, 4) * _line(turns, 0.07, rng))


def jump(turns, rpm, rng):
    """A probe's bracket that slips once."""
    return 2.0 * (turns > rng.uniform(6, 26))


TRAINED = (belt, gear, knocks, sweep)
"""The virtual faults have spectra like these. They have none like the next."""
NEVER_TRAINED = (mains, electrical, twin, bursts, switching, hunting, jump)


def with_change(capture, kind, rng):
    """At 0.3 to 1 times the first probe's 1X. Pickup is the same on both, and the rest shakes one way."""
    first = capture.waveforms[0]
    turns = np.arange(len(first.samples)) / first.samples_per_rev
    one_x = 2 * abs(np.mean(first.samples * np.exp(-2j * np.pi * turns)))
    added = (rng.uniform(0.3, 1) * one_x * kind(turns, first.rpm, rng)).astype(np.float32)
    shares = 1, 1 if kind is mains else float(rng.uniform(-1.5, 1.5))
    changed = [
        replace(w, samples=w.samples + share * added)
        for w, share in zip(capture.waveforms, shares, strict=True)
    ]
    return replace(capture, waveforms=changed)
