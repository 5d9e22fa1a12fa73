"""The healthy waveforms that each band of speed learns from."""

from collections.abc import Iterator
from statistics import median

from rotorwatch.monitor.measure.channel import Channel
from rotorwatch.monitor.measure.healthy import HealthyRunning
from rotorwatch.signals.waveform import Waveform

NEIGHBOURS = 10
"""At variable speed, a band learns from at least so many of those nearest to it."""


def waveforms_by_band(channel: Channel, healthy: HealthyRunning) -> Iterator[tuple[float, list[Waveform]]]:
    """Each band's speed, and its waveforms."""
    for records in healthy.bands:
        rpms = [record.rpm for record in records]
        rpm, lowest, highest = median(rpms), min(rpms), max(rpms)
        own = [waveform for waveform in healthy.waveforms if lowest <= (waveform.rpm or 0) <= highest]
        if len(own) < (least := NEIGHBOURS if channel.variable_speed else 1):
            own = sorted(healthy.waveforms, key=lambda waveform: abs((waveform.rpm or 0) - rpm))[:least]
        yield rpm, own
