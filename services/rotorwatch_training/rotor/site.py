"""Training for one machine: virtual faults on its own baselines, and any real faults that it has had."""

from collections.abc import Callable, Iterable, Sequence

import numpy as np
from numpy.random import Generator

from rotorwatch.errors import InputError
from rotorwatch.monitor.measure.batch import Batch, Channels, batches
from rotorwatch.monitor.measure.channel import Channel
from rotorwatch.monitor.monitor import channels_of
from rotorwatch.monitor.profile import Profile
from rotorwatch.monitor.rotor.analyser import CLASSES, RotorAnalyser
from rotorwatch.monitor.rotor.baseline import RotorBaseline
from rotorwatch.monitor.rotor.features import samples_of
from rotorwatch.monitor.rotor.peaks import find_peaks
from rotorwatch.monitor.rotor.reference import Sensor
from rotorwatch.signals.waveform import Capture
from rotorwatch_training.rotor.virtual_machines import VirtualMachine
from rotorwatch_training.rotor.virtual_samples import Labelled

OWN_SHARE = 0.7
"""The rest are random machines, so that the model still serves the next baseline and other speeds."""


def _baselines(profile: Profile) -> tuple[Channels, dict[Channel, Sequence[RotorBaseline]]]:
    channels, learned = channels_of(profile.machine, profile)
    return channels, {channel: point.rotor for channel, point in learned.items() if point}


def machines_like(profile: Profile) -> Callable[[Generator], VirtualMachine]:
    known = [(each, Sensor.of(channel)) for channel, own in _baselines(profile)[1].items() for each in own]
    if not known:
        raise InputError("the profile holds no radial or casing point")

    def draw(rng: Generator) -> VirtualMachine:
        if rng.random() > OWN_SHARE:
            return VirtualMachine.random(rng)
        return VirtualMachine.like(*known[rng.integers(len(known))], rng)

    return draw


def real_samples(profile: Profile, names: Sequence[str], captures: Iterable[Capture]) -> Labelled:
    """Features of the records that differ from the profile, all labelled as having these faults."""
    if stray := [name for name in names if name not in CLASSES]:
        raise InputError(f"{stray[0]} is not one of {', '.join(CLASSES)}")
    channels, baselines = _baselines(profile)
    analyser, rows = RotorAnalyser(baselines, None), []
    for some in batches(capture for capture in captures if capture.waveforms):
        batch = Batch(some, {profile.machine.name: channels})
        if change := analyser.compare(batch)[-1]:
            rows += list(samples_of(change, find_peaks(batch.measured, change)).features)
    if not rows:
        raise InputError("no record differs from the profile's baseline, so there is no fault to learn")
    label = np.array([name in names for name in CLASSES], np.float32)
    return Labelled(np.array(rows), np.tile(label, (len(rows), 1)))
