"""Months in the life of a keyphased pair, under load, weather, starts and pickup, with one slow fault.
Synthetic.

The rules were tuned on lives with `exam` false. An exam's have other shapes of load, lag and growth, and
other ranges.
"""

from datetime import timedelta

import numpy as np
from scipy.signal import lfilter

from rotorwatch import Monitor, Plant, commission
from rotorwatch.monitor.history.history import History
from rotorwatch.signals.units import PROBE_V_PER_UM
from rotorwatch.signals.waveform import Capture, ChannelStatus, Waveform
from tests.monitor.tones import START

HOUR, DAY, YEAR = 3600, 86_400, 365 * 86_400
ALERT = 70.0
ONSET_S = 2.25 * DAY
COMMISSIONING = 64
"""Records, in the first half hour."""
_STEP_S = 600
_TURNS = np.arange(1024) / 32
_ORDERS = np.array([1, 2, 3, 7])
_WAVES = np.exp(2j * np.pi * np.outer(_ORDERS, _TURNS))
_PASSAGE = np.array([0.03, 0.03, 0.03, 0.06, 0.12, 0.2, 0.3, 0.42, 0.55, 0.68, 0.8, 0.92])
"""Of running speed, a minute apart."""


class Life:
    """Sizes are shares of the healthy 1X, of 12-25 um. Records are hourly but for starts and quick faults.

    Load moves 1X by up to 30 % and 25 degrees from commissioning, 2X by as much, a blade line by up to twice,
    and the journal by up to 90 um. Seasons, days and weather add up to 4, 1.5 and 1 % of 1X, and a start 12.
    """

    def __init__(self, seed, kind, days=20, signal=None, shift=0.1, exam=False, pickup=False):
        rng = self.rng = np.random.default_rng(seed)
        self.kind, self.exam, self.shift, self.pickup = kind, exam, shift, pickup
        self.rpm, self.critical = rng.uniform(3000, 12_000), rng.uniform(0.35, 0.6)
        self.signal = (rng.random() < 0.5, signal)[signal is not None]
        self.one_x, self.scatter = rng.uniform(12, 25) * self._turn(), rng.uniform(0.005, 0.025)
        self.others = rng.uniform((0.08, 0.02, 0), (0.25, 0.08, 0.12)) * [self._turn() for _ in range(3)]
        self.runout = rng.uniform(0, 0.25) * self._turn()
        self.ways, self.size, self.pace = (self._turn(), self._turn()), rng.random(), rng.random()
        self.period_s = 480 * 36**self.pace if exam else 600 * 24**self.pace
        self.lasts_s = {
            "spiral": 6 * self.period_s,
            "crack": (8 * 7**self.pace if exam else 10 * 4**self.pace) * DAY,
            "wipe": 1.2 * (600 * 2000**self.pace if exam else 1800 * 400**self.pace) + 4 * HOUR,
            "bow": DAY,
        }.get(kind, days * DAY - ONSET_S)
        self.clock = np.arange(0, max(YEAR, ONSET_S + self.lasts_s), _STEP_S)
        self._draw_load()
        self._draw_events()
        limits = {"alert": ALERT, "danger": 100}
        shaft = {"rpm": self.rpm, "rotation": "ccw", "first_critical_rpm": self.critical * self.rpm}
        machine = {"name": "M", "shafts": [shaft], "points": [{"name": n, "limits": limits} for n in "XY"]}
        self.plant = Plant(machines=[machine | {"trip_multiply": 2, "pairs": [{"x": "X", "y": "Y"}]}])

    def _turn(self):
        return np.exp(2j * np.pi * self.rng.random())

    def _cycle(self, period_s):
        return np.sin(2 * np.pi * (self.clock / period_s + self.rng.random()))

    def _lagged(self, values, lag_s):
        kept = np.exp(-_STEP_S / lag_s)
        return values[0] + lfilter([1 - kept], [1, -kept], values - values[0])

    def _levels(self, mean_s):
        """Between -1 and 1, each held for a random time."""
        changes = np.cumsum(self.rng.random(len(self.clock)) < _STEP_S / mean_s)
        return self.rng.uniform(-1, 1, changes[-1] + 1)[changes]

    def _draw_load(self):
        rng, weekend = self.rng, (self.clock // DAY + self.rng.integers(7)) % 7 > 4
        if self.exam:  # a demand curve with two peaks, or a dispatcher's orders
            demand = np.tanh(self._cycle(DAY) + 0.6 * self._cycle(DAY / 2)) * (1 + 0.2 * self._levels(DAY))
            daily = demand if rng.random() < 0.5 else self._lagged(self._levels(5 * HOUR), 900)
        else:  # a smooth day, or shifts with weekends off
            daily = (
                self._cycle(DAY) if rng.random() < 0.5 else np.where(weekend, -1, np.sign(self._cycle(DAY)))
            )
        share = rng.uniform(0.3, 0.8)
        load = share * daily + (1 - share) * self._cycle(YEAR)
        felt = self._lagged(load, rng.uniform(0.1, 2) * HOUR)
        if self.exam:
            felt = 0.8 * felt + 0.2 * self._lagged(load, rng.uniform(2, 5) * HOUR)
        bend = rng.uniform(-0.3, 0.3)
        felt = felt + bend * (np.abs(felt) if self.exam else felt**2)
        self.load, self.felt = 75 + 25 * load, (felt - felt[0]) / np.abs(felt - felt[0]).max()
        self.by_load = rng.choice((-1, 1), (2, 2)) * rng.uniform(0.6, 1, (2, 2)) * (0.3, np.radians(25))
        self.blades, self.lift_um = rng.uniform(-0.7, 0.7), rng.uniform(-90, 90, 2)
        season, weather = (
            self._cycle(YEAR),
            self._lagged(rng.normal(0, 29, len(self.clock)) * (self.clock > 0), 3 * DAY),
        )
        sizes = rng.uniform(0.3, 1, 3) * (0.02, 0.0075, 0.01) * [self._turn() for _ in range(3)]
        warmth = sizes @ [season, self._cycle(DAY), weather]
        self.warmth, self.gap_um = warmth - warmth[0], -1200 + 12 * season + 4 * weather

    def _draw_events(self):
        """Stops, as when they begin and end; weeks at a lower speed; the mains and a neighbour, on and
        off."""
        rng, year = self.rng, self.kind == "healthy"
        begins = np.sort(rng.choice(np.arange(3, 360, 7), rng.integers(4, 13), replace=False)) * DAY + 1200
        self.stops = [(at, at + rng.integers(3, 96) * HOUR) for at in begins if year]
        if self.kind in ("bow", "imbalance", "misalignment"):
            at = (ONSET_S + 0.7 * self.lasts_s) // HOUR * HOUR + 1200
            self.stops = [(at, at + 4 * HOUR)]
        self.cold, self.warming_s = rng.uniform(0.03, 0.12) * self._turn(), rng.uniform(0.5, 2) * HOUR
        slower = (self._levels(30 * DAY) > 0.5) & (self.clock > 10 * DAY) & (year and rng.random() < 0.4)
        self.speed = np.where(slower, rng.uniform(0.85, 0.93), 1.0)
        self.foreign_hz = np.array([rng.choice((50, 60)), rng.uniform(8, 60)])
        on = np.array([self._levels(10 * DAY), self._levels(3 * DAY)]) > 0
        self.foreign_um = rng.uniform(0.5, 4, (2, 1)) * on * self.pickup

    def added(self, time_s):
        """To 1X, to 2X, and to the gap in um."""
        since_s, (one, two) = time_s - ONSET_S, self.ways
        if since_s <= 0:
            return 0, 0, 0
        gone, settled = (
            since_s / self.lasts_s,
            1 - np.exp(-max(since_s - 3 * DAY, 0) / (HOUR * 120**self.pace)),
        )
        match self.kind:
            case "spiral":
                growth = 2.5**gone if self.exam else 1 + 2 * gone * (self.pace > 0.3)
                radius = (0.15 + 0.55 * self.size if self.exam else 0.2 + 0.4 * self.size) * growth
                turned = np.exp(np.sign(two.real) * 2j * np.pi * since_s / self.period_s)
                return radius * one * (turned - (np.exp(-since_s / self.period_s) if self.exam else 0)), 0, 0
            case "crack":
                rate = 1.5 + 2.5 * self.size
                depth = (
                    np.expm1(rate * gone) / np.expm1(rate) if self.exam else gone ** (1.5 + 1.5 * self.size)
                )
                return 1.2 * depth * one * np.exp(0.5j * depth), 1.8 * depth * two * np.exp(1j * depth), 0
            case "wipe":
                lost = min(1.2 * since_s / (self.lasts_s - 4 * HOUR), 1) ** (2 if self.exam else 1)
                return 2 * self.size * lost**2 * one, 0, -(90 + 210 * self.size) * lost
            case "misalignment":
                return (
                    0.3 * self.size * settled * one,
                    (0.4 + self.size) * settled * two,
                    50 * settled * two.real,
                )
            case "shift":
                return self.shift * one, 0, 0
            case "imbalance":
                return (0.6 + self.size) * (gone if self.pace > 0.5 else settled) * one, 0.1 * gone * two, 0
        return 0, 0, 0

    def _response(self, speed):
        """Of an unbalance, as a share of that at full speed."""
        now, full = (r**2 / (1 - r**2 + 0.5j * r) for r in (speed / self.critical, 1 / self.critical))
        return now / full

    def capture(self, time_s, speed=None):
        rng, at = self.rng, int(time_s // _STEP_S)
        speed, felt = self.speed[at] if speed is None else speed, self.felt[at]
        running_s = min((time_s - end for _, end in self.stops if end <= time_s), default=np.inf)
        one, two, sunk_um = self.added(time_s)
        loaded = (1 + self.by_load[:, 0] * felt) * np.exp(1j * self.by_load[:, 1] * felt)
        one += loaded[0] + self.warmth[at] + self.cold * np.exp(-running_s / self.warming_s)
        one = self.runout + (
            one - self.runout + self.scatter * complex(*rng.normal(size=2))
        ) * self._response(speed)
        if self.kind == "bow" and running_s < np.inf:
            bow = (
                ALERT * (0.4 + 0.5 * self.size) / abs(self.one_x) * np.exp(-running_s / (HOUR * 8**self.pace))
            )
            one += (
                bow
                * self.ways[0]
                * self._response(speed)
                / speed**2
                * self.critical**2
                / abs(1 - self.critical**2)
            )
        lines = self.one_x * np.array([one, *self.others * (loaded[1], 1, np.exp(self.blades * felt))])
        lines[1] += self.one_x * two
        orbit, rpm = lines @ _WAVES * (speed > 0) / 2, self.rpm * speed * (1 + 0.0005 * rng.normal())
        pickup = 0.0
        for hz, size in zip(self.foreign_hz, self.foreign_um[:, at], strict=True):
            if size and speed:
                pickup += size / 2 * np.cos(2 * np.pi * (hz * 60 / rpm * _TURNS + rng.random()))
        samples = (np.array([orbit.real, orbit.imag]) + pickup + rng.normal(0, 0.2, (2, 1024))).astype("f4")
        gaps_um = self.gap_um[at] + self.lift_um * felt + 80 * (speed - 1) + sunk_um + rng.normal(0, 1.5, 2)
        sampling = (rpm, 32) if speed else (0.0, None, 1280.0)
        return Capture(
            "M",
            [Waveform(name, own, "um", *sampling) for name, own in zip("XY", samples, strict=True)],
            START + timedelta(seconds=float(time_s)),
            {name: ChannelStatus(gap_v=um * PROBE_V_PER_UM) for name, um in zip("XY", gaps_um, strict=True)},
            {"load_percent": self.load[at] + rng.normal(0, 0.3) if speed >= 0.85 else 0.0}
            if self.signal
            else {},
        )

    def captures(self):
        end_s = ONSET_S + self.lasts_s
        every_s = {"spiral": self.period_s / 20, "wipe": min((self.lasts_s - 4 * HOUR) / 20, HOUR)}.get(
            self.kind, HOUR
        )
        times = [
            *30.0 * np.arange(COMMISSIONING),
            *np.arange(HOUR, ONSET_S, HOUR),
            *np.arange(ONSET_S, end_s, every_s),
        ]
        speeds = {t: 0.0 if any(begin < t < end + 900 for begin, end in self.stops) else None for t in times}
        for begin, end in self.stops:
            for minute, share in enumerate(_PASSAGE):
                speeds[begin + 60 * (len(_PASSAGE) - minute)] = speeds[end + 60 * minute] = share
        return (self.capture(t, speeds[t]) for t in sorted(speeds) if t < end_s)

    def under_the_alert_limit(self):
        """Until the level of steady running reaches it."""
        for capture in self.captures():
            probes = capture.waveforms
            if probes[0].rpm > 0.95 * self.rpm and max(np.ptp(probe.samples) for probe in probes) >= ALERT:
                return
            yield capture

    def faults_before_the_alert_limit(self, history=True):
        """Each type with its highest grade."""
        captures = self.under_the_alert_limit()
        healthy = [next(captures) for _ in range(COMMISSIONING)]
        monitor = Monitor(self.plant, {"M": commission(self.plant.machines[0], healthy).profile})
        readings = monitor.diagnose(captures)
        grades = {}
        for reading in History(self.plant).update(readings) if history else readings:
            for fault in reading.faults:
                grades[fault.type] = max(fault.grade, grades.get(fault.type, 0))
        return grades
