"""Which reference each of a point's records is held against."""

from collections.abc import Sequence
from math import exp, log

import numpy as np

from rotorwatch.monitor.measure.batch import Row
from rotorwatch.monitor.measure.channel import Channel
from rotorwatch.monitor.measure.measurement import Heard
from rotorwatch.monitor.wideband import tuning
from rotorwatch.monitor.wideband.baseline import WidebandBaseline
from rotorwatch.monitor.wideband.change import Reference, Sampling, UsualLines
from rotorwatch.plant.rates import has_motor
from rotorwatch.signals.spectra import ORDERS
from rotorwatch.verdicts.catalogue import FAULTS, NEED_A_BASELINE, FaultType

_RATE_STEPS = 1000
"""Sample rates within one part in so many share a reference, as a synchronous record's must."""
_MOST_REFERENCES = 16
"""That a point keeps."""
_NEED_THE_SPEED: tuple[FaultType, ...] = ("gear", "vane_pass", "belt", "electrical")
_OF_THE_ROTOR: tuple[FaultType, ...] = (*NEED_A_BASELINE, "rub", "oil_whirl", "oil_whip", "surge")


class References(dict[tuple[int, Sampling, bool], Reference]):
    """A point's references, by band of speed, sampling and whether its speed is unsure."""

    def __init__(self, channel: Channel, baselines: Sequence[WidebandBaseline | None]) -> None:
        self.channel, rates = channel, channel.rates
        self.usual = {band: UsualLines(baseline) for band, baseline in enumerate(baselines) if baseline}
        can_have = [
            name for name, kind in FAULTS.items() if not kind.ruled_out(channel.machine, channel.point)
        ]
        declared = {
            "gear": rates.meshes,
            "vane_pass": rates.vanes,
            "belt": rates.belts,
            "electrical": has_motor(channel.machine),
            "cavitation": "cavitation" in can_have,
        }
        self.declared = tuple(name for name, given in declared.items() if given and channel.casing)
        self.need_the_speed = tuple(
            name
            for name in can_have
            if name in _OF_THE_ROTOR or (name in _NEED_THE_SPEED and name in self.declared)
        )

    def __missing__(self, key: tuple[int, Sampling, bool]) -> Reference:
        (band, sampling, unsure), channel = key, self.channel
        if len(self) >= _MOST_REFERENCES * len(self.usual):
            self.clear()
        lowest_order = tuning.LOWEST_ORDER if channel.casing or unsure else float(ORDERS[-1])
        on_casing_db = tuning.PUMP_DB if "cavitation" in self.declared else tuning.WIDE_DB
        wide_db = on_casing_db if channel.casing else tuning.BAND_DB
        self[key] = Reference(
            self.usual[band], sampling, lowest_order, wide_db, 1 / channel.point.sensitivity
        )
        return self[key]

    def of(self, row: Row, sampling: Sampling) -> Reference:
        """The nearest band's, however far: levels are taken to follow speed. An unsure one may be any."""
        band, anywhere = row.band, row.unsure and self.channel.variable_speed
        if band is None or anywhere or band not in self.usual:
            rpm = 1e9 if anywhere else row.rpm or 0.0
            band = min(self.usual, key=lambda band: abs(self.usual[band].baseline.rpm - rpm))
        return self[band, sampling, row.unsure]


def sampling_of(heard: Heard, at: int) -> Sampling:
    bin_hz = exp(round(log(heard.bin_hz[at]) * _RATE_STEPS) / _RATE_STEPS)
    return Sampling(heard.spectra.amplitudes.shape[1], bin_hz, heard.spectra.segments)


def samplings(heard: Heard) -> dict[Sampling, list[int]]:
    """The places of the rows that are sampled in each way."""
    steps = np.rint(np.log(heard.bin_hz) * _RATE_STEPS)
    alike = (np.flatnonzero(steps == step).tolist() for step in set(steps.tolist()))
    return {sampling_of(heard, places[0]): places for places in alike}
