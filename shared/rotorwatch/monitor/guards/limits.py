"""A point's limits: the rack's setpoints, and zone boundaries B/C and C/D after ISO 20816-3."""

from math import inf
from typing import NamedTuple

import numpy as np

from rotorwatch.monitor.guards import tuning
from rotorwatch.monitor.measure.batch import Row
from rotorwatch.monitor.measure.channel import Channel
from rotorwatch.monitor.measure.quality import believable
from rotorwatch.plant.schema import Limits
from rotorwatch.signals.units import conversion
from rotorwatch.verdicts.reading import Breach, Evidence, Fault, LimitSource
from rotorwatch.verdicts.wording import figure


class Limit(NamedTuple):
    source: LimitSource
    alert: float
    danger: float
    of_velocity: bool = False
    """Whether it is on the band-limited velocity in mm/s, and not on the point's own level."""


class Guard:
    """A setpoint is the site's word, and nothing lifts it. A machine may always have run above a zone."""

    def __init__(self, channel: Channel) -> None:
        self._channel, setpoints = channel, channel.point.limits
        self._limits: list[Limit] = []
        if setpoints:
            factor = channel.rack_to_level
            self._limits.append(Limit("rack", factor * setpoints.alert, factor * setpoints.danger))
        # A setpoint in g says nothing of a large 1X, so only one on velocity takes the zones' place.
        if channel.casing and not (setpoints and channel.quantity == "velocity"):
            casing = channel.machine.casing_of(channel.point)
            medium = bool(casing and casing.power_kw and casing.power_kw <= tuning.MEDIUM_KW)
            rigid = bool(casing and casing.foundation == "rigid")
            self._limits.append(Limit("iso", *tuning.CASING_ZONES_MM_S[medium + rigid], of_velocity=True))
        self._by_shaft_zones = (
            not (setpoints or channel.axial or channel.casing) and channel.quantity == "displacement"
        )
        if self._by_shaft_zones and channel.running_rpm:
            self._limits = self._shaft_zones(channel.running_rpm)
        on_level = self._limits and not channel.axial and not any(each.of_velocity for each in self._limits)
        self.quiet_below = min(each.alert for each in self._limits) if on_level else 0.0
        """A sound signal with a lower level need not be examined."""

    def shown(self) -> tuple[Limits, LimitSource] | None:
        """The limits that can be read against the point's own level."""
        for limit in self._limits:
            if not limit.of_velocity or self._channel.quantity == "velocity":
                factor = conversion("mm/s", self._channel.unit) if limit.of_velocity else 1.0
                return Limits(alert=limit.alert * factor, danger=limit.danger * factor), limit.source
        return None

    def alert_level(self, row: Row) -> float:
        """Where the point's own level starts to alert."""
        for limit in self._limits or self._shaft_zones(row.rpm):
            if not limit.of_velocity:
                return self._threshold(limit, row)
            if self._channel.quantity == "velocity":
                return self._threshold(limit, row) * conversion("mm/s", self._channel.unit)
        return inf

    def examine(self, row: Row, rms: float) -> Breach | None:
        """The worst limit that the signal proves is passed. A row that only a spike puts over is marked."""
        worst = None
        for limit in self._limits or self._shaft_zones(row.rpm):
            level = self._level(limit, row)
            if (level >= limit.alert or row.problem) and (
                level := self._proven(limit, row, rms)
            ) >= self._threshold(limit, row):
                breach = self._breach(limit, level, row)
                if worst is None or (breach.fault.grade, worst.may_pass) > (
                    worst.fault.grade,
                    breach.may_pass,
                ):
                    worst = breach
        return worst

    def has_risen(self, row: Row) -> bool:
        """Whether the level is above its baseline by what ISO 20816 calls a significant change."""
        for limit in self._limits if row.band is not None else ():
            rise = self._level(limit, row) - self._usual(limit, row.band or 0)[0]
            if rise > tuning.SIGNIFICANT_CHANGE * limit.alert:
                return True
        return False

    def _shaft_zones(self, rpm: float | None) -> list[Limit]:
        """At the running speed where one is known, so that they stand still; else at the record's own."""
        if not (self._by_shaft_zones and rpm):
            return []
        alert, danger = (zone / rpm**0.5 * self._channel.per_um for zone in tuning.SHAFT_ZONES_UM)
        return [Limit("iso", alert, danger)]

    def _level(self, limit: Limit, row: Row) -> float:
        if limit.of_velocity:
            return row.velocity_mm_s or 0.0
        return abs(row.position or 0.0) if self._channel.axial else row.overall

    def _proven(self, limit: Limit, row: Row, rms: float) -> float:
        channel, level = self._channel, self._level(limit, row)
        if channel.axial or not row.waveform:
            return 0.0 if row.problem else level
        if not row.problem and (
            limit.of_velocity or channel.detector != "pp" or level < tuning.PEAKY_SPAN * rms
        ):
            return level
        if (samples := believable(row.waveform.samples, row.problem)) is None:
            return 0.0
        overall = float(np.ptp(samples) if channel.detector == "pp" else samples.std(dtype=float))
        if not row.problem and overall > (1 - tuning.SPIKE_SHARE) * level:
            return level
        proven = (row.velocity_of(samples) or 0.0) if limit.of_velocity else overall
        if proven >= self._threshold(limit, row):
            row.overall = overall
        elif not row.problem and level >= self._threshold(limit, row):
            row.problem, row.regime, row.band = "spikes", None, None
        return proven

    def _usual(self, limit: Limit, band: int) -> tuple[float, float]:
        """The level in a band of speed, and its spread."""
        own = self._channel.bands[band]
        if limit.of_velocity:
            return own.velocity_mm_s or 0.0, own.velocity_spread_mm_s
        return own.overall, own.overall * own.rms_spread / (own.rms or 1.0)

    def _threshold(self, limit: Limit, row: Row) -> float:
        """The alert limit or, for a zone, a significant rise over what the machine was commissioned at."""
        if limit.source == "rack" or not self._channel.bands:
            return limit.alert
        bands = range(len(self._channel.bands)) if row.band is None else (row.band,)
        usual, spread = max(self._usual(limit, band) for band in bands)
        exempt = usual + max(tuning.SIGNIFICANT_CHANGE * limit.alert, tuning.DEVIATIONS * spread)
        return max(limit.alert, exempt if usual >= limit.alert else min(exempt, limit.danger))

    def _breach(self, limit: Limit, level: float, row: Row) -> Breach:
        channel, danger = self._channel, level >= limit.danger
        what, unit = (
            ("velocity", "mm/s rms") if limit.of_velocity else ("level", f"{channel.unit} {channel.detector}")
        )
        evidence = Evidence(
            "overall", 0.0, 0.0, row.overall, None if row.band is None else channel.bands[row.band].overall
        )
        if channel.axial:
            what, unit, evidence = (
                "position",
                channel.unit,
                Evidence("position", 0.0, 0.0, row.position or 0.0),
            )
        if limit.source == "rack":
            where = f"over its {'danger' if danger else 'alert'} setpoint of"
        else:
            where = f"in ISO zone {'D' if danger else 'C'}, which starts at"
        passed = limit.danger if danger else limit.alert
        note = f"The {what}, {figure(level)} {unit}, is {where} {figure(passed)}."
        fault = Fault.by_rule(
            "axial_shift" if channel.axial else "unknown", 3 + danger, evidence, note, "limit"
        )
        # Passing through a critical speed is rough, and racks raise their vibration setpoints for it.
        return Breach(
            fault, not channel.axial and level < limit.danger * channel.machine.trip_multiply, limit.source
        )
