"""One point of one capture, as measured."""

from collections.abc import Mapping

from msgspec import Struct

from rotorwatch.monitor.measure.channel import Channel, Regime
from rotorwatch.signals.velocity import band_velocity_mm_s
from rotorwatch.signals.waveform import ChannelStatus, Samples, Waveform
from rotorwatch.verdicts.reading import Reason


class Row(Struct, gc=False):
    """One point of one capture. Levels are in the point's unit."""

    capture_index: int
    channel: Channel
    waveform: Waveform | None
    """None for a point that has only the rack's status."""
    status: ChannelStatus | None
    process: Mapping[str, float]
    rpm: float | None = None
    """None where it is not known, and 0 at a standstill."""
    overall: float = 0.0
    velocity_mm_s: float | None = None
    """A casing's, within ISO 20816's band."""
    position: float | None = None
    """The signed DC value. For thrust it is the rack's own figure where there is one, and None with no DC."""
    ramping: bool = False
    """Whether the record itself shows the speed changing."""
    unsure: bool = False
    """Whether nothing bears `rpm` out, so that no order can be trusted."""
    has_defect: bool = False
    """Whether the bearing analyser has found one, which accounts for any change that has no name."""
    problem: Reason | None = None
    regime: Regime | None = None
    """None with a problem."""
    band: int | None = None
    """The channel's band of speed, in steady running within one."""
    off_speed: float = 0.0
    """Relative, outside the speeds that the band saw."""

    def velocity_of(self, samples: Samples) -> float | None:
        """Of this row's samples, or of those of them that can be believed."""
        channel, waveform = self.channel, self.waveform
        if not (channel.casing and waveform and len(samples)):
            return None
        rate_hz = (
            waveform.sample_rate_hz
            or (waveform.samples_per_rev or 0) * (self.rpm or channel.running_rpm) / 60
        )
        return (
            band_velocity_mm_s(samples, rate_hz, channel.unit, channel.running_rpm or self.rpm)
            if rate_hz
            else None
        )
