"""A site's own recordings, to train on beside the simulated faults that it has never had."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from rotorwatch.errors import InputError
from rotorwatch.monitor.bearing.baseline import learn
from rotorwatch.monitor.bearing.features import CLASSES, describe
from rotorwatch.monitor.bearing.survey import survey
from rotorwatch.plant.bearings import RollingBearing
from rotorwatch.signals.waveform import Waveform

SITE_SHARE = 0.25  # of a class's simulated samples: enough to be learned, too few to displace them
PIECES = (1, 2, 3, 5, 8)  # each record is also seen cut into so many shorter ones

Labelled = tuple[NDArray[np.float32], NDArray[np.int64]]


def site_features(recordings: Mapping[str, Sequence[Waveform]], bearing: RollingBearing) -> Labelled:
    """Features of the records of each class, with no baseline and, given healthy ones, with theirs."""
    learned = learn(recordings.get("healthy", ()), bearing)
    features, labels = [], []
    for name, waveforms in recordings.items():
        for waveform in waveforms:
            if isinstance(refusal := survey(waveform, bearing), str):
                raise InputError(f"a record of {name}: {refusal}")
            for record in (survey(piece, bearing) for piece in _pieces(waveform)):
                if not isinstance(record, str):
                    for baseline in (None, learned) if learned else (None,):
                        features.append(describe(record, bearing, baseline).features)
                        labels.append(CLASSES.index(name))
    return np.stack(features), np.array(labels)


def mixed(simulated: Labelled, site: Labelled) -> Labelled:
    """Both together, with the site's samples of a class repeated up to `SITE_SHARE`."""
    rows = []
    for label in np.unique(site[1]):
        own = np.flatnonzero(site[1] == label)
        rows.append(np.resize(own, max(len(own), round(SITE_SHARE * np.sum(simulated[1] == label)))))
    chosen = np.concatenate(rows)
    return np.concatenate([simulated[0], site[0][chosen]]), np.concatenate([simulated[1], site[1][chosen]])


def _pieces(waveform: Waveform) -> Iterator[Waveform]:
    for count in PIECES:
        yield from (replace(waveform, samples=part) for part in np.array_split(waveform.samples, count))
