"""Days in the life of a keyphased probe, whose 1X and 2X follow load and one slow fault. Synthetic."""

from datetime import timedelta

import numpy as np

from rotorwatch import Monitor, Plant, commission
from rotorwatch.monitor.history.history import History
from rotorwatch.signals.waveform import Capture, Waveform
from tests.monitor.tones import START

HOUR, DAY = 3600, 86_400
ALERT = 70.0
_ANGLE = 2 * np.pi * np.arange(1024) / 32


class Life:
    """Sizes are shares of the healthy 1X. Load moves 1X by up to 30 % and 25 degrees, late, by day and by
    season. The seasons move it by 4 % more, which no load explains."""

    def __init__(self, seed, kind, days=20, signal=None, shift=0.1):
        rng = self.rng = np.random.default_rng(seed)
        self.kind, self.rpm, self.signal = kind, rng.uniform(3000, 12_000), rng.random() < 0.5
        self.one_x, self.two_x = rng.uniform(12, 25) * self._turn(), rng.uniform(0.08, 0.25) * self._turn()
        self.by_load = rng.uniform(-0.15, 0.15) + 1j * np.radians(rng.uniform(-12.5, 12.5))
        self.scatter, self.lag_s = rng.uniform(0.005, 0.025), rng.uniform(0, 2) * HOUR
        self.ways, self.size, self.pace = (self._turn(), self._turn()), rng.random(), rng.random()
        self.signal, self.shift = self.signal if signal is None else signal, shift
        self.season, self.warmth = rng.uniform(0, 2 * np.pi), 0.02 * self._turn()
        self.period_s = 600 * 24**self.pace
        self.lasts_s = {"spiral": 6 * self.period_s, "crack": 10 * 4**self.pace * DAY}.get(kind, days * DAY)
        self.every_s = self.period_s / 20 if kind == "spiral" else HOUR
        point = {"name": "X", "limits": {"alert": ALERT, "danger": 100}}
        self.plant = Plant(machines=[{"name": "M", "shafts": [{"rpm": self.rpm}], "points": [point]}])

    def _turn(self):
        return np.exp(2j * np.pi * self.rng.random())

    def added(self, time_s):
        """To 1X and 2X."""
        gone, (one, two) = max(time_s, 0) / self.lasts_s, self.ways
        settled = 1 - np.exp(-max(time_s - 5 * DAY, 0) / (HOUR * 120**self.pace))
        match self.kind if time_s > 0 else None:
            case "spiral":
                radius = (0.2 + 0.4 * self.size) * (1 + 2 * gone * (self.pace > 0.3))
                return radius * one * np.exp(np.sign(two.real) * 2j * np.pi * time_s / self.period_s), 0
            case "crack":
                depth = gone ** (1.5 + 1.5 * self.size)
                return 1.2 * depth * one * np.exp(0.5j * depth), 1.8 * depth * two * np.exp(1j * depth)
            case "misalignment":
                return 0.3 * self.size * settled * one, (0.4 + self.size) * settled * two
            case "shift":
                return self.shift * one * (time_s > 3 * DAY), 0
            case "imbalance":
                return (0.6 + self.size) * (gone if self.pace > 0.5 else settled) * one, 0.1 * gone * two
        return 0, 0

    def capture(self, time_s):
        season = np.sin(2 * np.pi * time_s / (365 * DAY) + self.season)
        felt, load = (
            0.7 * np.sin(2 * np.pi * at / DAY) + 0.3 * season for at in (time_s - self.lag_s, time_s)
        )
        one, two = self.added(time_s)
        one += (
            np.exp(self.by_load * felt)
            + self.warmth * season
            + self.scatter * complex(*self.rng.normal(size=2))
        )
        two += self.two_x * (1 + 0.15 * felt)
        samples = (
            self.one_x * one * np.exp(1j * _ANGLE) + abs(self.one_x) * two * np.exp(2j * _ANGLE)
        ).real / 2
        waveform = Waveform("X", (samples + self.rng.normal(0, 0.2, 1024)).astype("f4"), "um", self.rpm, 32)
        process = {"load_percent": 80 + 20 * load} if self.signal and self.kind != "spiral" else {}
        return Capture("M", [waveform], START + timedelta(seconds=float(time_s)), process=process)

    def captures(self):
        """The first 24 are to commission from."""
        return map(
            self.capture, [*np.linspace(-1800, 0, 24), *np.arange(self.every_s, self.lasts_s, self.every_s)]
        )

    def faults_before_the_alert_limit(self, history=True):
        """Each type with its highest grade."""
        captures = self.captures()
        healthy = [next(captures) for _ in range(24)]
        monitor = Monitor(self.plant, {"M": commission(self.plant.machines[0], healthy).profile})
        readings = monitor.diagnose(captures)
        grades = {}
        for reading in History(self.plant).update(readings) if history else readings:
            if reading.overall.value >= ALERT:
                break
            for fault in reading.faults:
                grades[fault.type] = max(fault.grade, grades.get(fault.type, 0))
        return grades
