"""Random pumps, belt fans, motors and gearboxes on one accelerometer, told only their nameplate speed.

They owe nothing to the product's simulator. Each has its own resonances, slip, mains hum and a neighbour,
and its lines follow load and scatter from record to record.
"""

from datetime import UTC, datetime, timedelta

import numpy as np

from rotorwatch import Monitor, Plant, commission
from rotorwatch.plant.schema import Machine
from rotorwatch.signals.waveform import Capture, Waveform

START = datetime(2027, 1, 1, tzinfo=UTC)
KINDS = ("pump", "fan", "motor", "gearbox")
SIZES = {
    "vane_pass": (4, "its line four times the healthy one"),
    "cavitation": (3, "noise above 1 kHz three times the healthy floor, in bursts"),
    "belt": (6, "its harmonics six times the healthy ones"),
    "electrical": (5, "twice the supply five times the healthy line"),
    "gear": (8, "sidebands eight times the healthy ones"),
    "bearing_defect": (1, "impacts with the RMS of the healthy noise, no geometry given"),
    "imbalance": (3, "1X three times the healthy one"),
    "misalignment": (5, "2X five times the healthy one"),
}
FAULTS = {
    "pump": ("vane_pass", "cavitation"),
    "fan": ("belt", "vane_pass"),
    "motor": ("electrical",),
    "gearbox": ("gear",),
}
OF_ANY = ("bearing_defect", "imbalance", "misalignment")


class Rig:
    def __init__(self, kind, seed, *, variable=False, declared=True):
        self.kind, self.variable = kind, variable
        rng = self._rng = np.random.default_rng((seed, KINDS.index(kind)))
        self.mains_hz, self.poles = int(rng.choice([50, 60])), int(rng.choice([2, 4, 4, 6]))
        self.rated_slip = rng.uniform(0.008, 0.03)
        self.rated_rpm = round(120 * self.mains_hz / self.poles * (1 - self.rated_slip) / 5) * 5
        self.rate_hz, self.count = [(6400, 8192), (12800, 16384), (10240, 16384), (25600, 32768)][
            rng.integers(kind == "gearbox", 4)
        ]
        self.vanes = int(rng.integers(3, 8) if kind == "pump" else rng.integers(6, 14))
        own = int(rng.integers(17, 32))
        self.teeth = own, int(own * rng.uniform(1.6, 4.5)) | 1
        self.ratio = {"fan": rng.uniform(0.55, 0.88), "gearbox": own / self.teeth[1]}.get(kind, 1.0)
        self.belt = self.ratio * rng.uniform(0.2, 0.45)
        self.defect = rng.choice(
            [(3.05, 0), (3.58, 0), (4.09, 0), (5.23, 0), (4.92, 1), (5.42, 1), (6.87, 1), (7.77, 1)]
        )
        self.ring_hz, self.faulty_gear = (
            rng.uniform(0.2, 0.38) * min(self.rate_hz, 14000),
            rng.choice([1.0, self.ratio]),
        )
        self._modes = (
            np.exp(rng.uniform(np.log(60), np.log(5000), 6)),
            rng.uniform(0.03, 0.1, 6),
            rng.uniform(0.5, 2.5, 6),
        )
        self._one_x, self._noise_g = rng.uniform(0.4, 1.1), np.exp(rng.uniform(np.log(0.03), np.log(0.15)))
        self._lines = self._healthy_lines(rng)
        self._days = rng.uniform(0, 2 * np.pi, 4)
        self.machine = self._described(declared)

    def _healthy_lines(self, rng):
        """Rows of a fault's name, what the line follows, its multiple of that, and mm/s over 1X's."""

        def size(usual):
            return usual * rng.lognormal(0, 0.35)

        lines = [("imbalance", "shaft", 1, 1.0), ("misalignment", "shaft", 2, size(0.3))]
        lines += [("looseness", "shaft", k, size(0.25 / k)) for k in range(3, 7)]
        lines += [("electrical", "supply", 2, size(0.2)), ("", "mains", 1, size(0.05))]
        lines += [("neighbour", "mains", rng.uniform(0.3, 1.6), size(0.1))]
        if self.kind in ("pump", "fan"):
            lines += [("vane_pass", "driven", k * self.vanes, size(0.3 / k**2)) for k in (1, 2)]
        if self.ratio != 1:
            lines += [("", "driven", 1, size(0.5)), ("", "driven", 2, size(0.12))]
        if self.kind == "fan":
            lines += [("belt", "shaft", k * self.belt, size(0.13 if k == 2 else 0.07)) for k in range(1, 6)]
        for k in (1, 2) if self.kind == "gearbox" else ():
            mesh = size(0.5 / k**2)
            lines += [("mesh", "shaft", k * self.teeth[0], mesh)]
            lines += [
                (
                    "gear" if spacing == self.faulty_gear else "mesh",
                    "shaft",
                    k * self.teeth[0] + j * spacing,
                    mesh * size(0.06 / abs(j)),
                )
                for spacing in (1.0, self.ratio)
                for j in (-3, -2, -1, 1, 2, 3)
            ]
        return lines

    def _described(self, declared):
        shafts = [{"name": "motor", "rpm": self.rated_rpm}]
        if self.variable:
            shafts[0] |= {"variable_speed": True, "min_operating_rpm": 0.5 * self.rated_rpm}
        casings = [{"name": "motor", "type": "motor", "shaft": "motor", "poles": self.poles}]
        if self.ratio != 1:
            link = (
                {"teeth": self.teeth}
                if self.kind == "gearbox"
                else {"ratio": round(self.ratio, 2), "drive": "belt"}
            )
            shafts.append({"name": "driven", "driven_by": "motor", **link})
        if self.kind != "motor":
            vanes = None if self.kind == "gearbox" else self.vanes
            casings.append(
                {"name": self.kind, "type": self.kind, "shaft": shafts[-1]["name"], "vanes": vanes}
            )
        point = {"name": "A", "unit": "g", "casing": self.kind, "shaft": "motor", "bearing_type": "rolling"}
        if not declared:
            return Machine(name="M", shafts=shafts[:1], points=[{"name": "A", "unit": "g"}])
        return Machine(name="M", shafts=shafts, casings=casings, points=[point])

    def _gain(self, hz):
        modes_hz, damping, heights = (each[:, None] for each in self._modes)
        return 1 + (heights / (1 + ((hz / modes_hz - 1) / damping) ** 2)).sum(axis=0)

    def capture(self, time_s, *, speed=None, sweep=0.0, **sizes):
        """`sizes` multiply the named lines.
        `speed` is a share of rated, and `sweep` what it gains in the record."""
        rng, day = self._rng, 2 * np.pi * time_s / 86400
        load = 0.75 + 0.15 * np.sin(day + self._days[0]) + 0.1 * np.sin(day / 3.7 + self._days[1])
        speed = speed or (rng.uniform(0.55, 1) if self.variable else 1.0)
        slip, seconds = self.rated_slip * load, np.arange(self.count) / self.rate_hz
        grid = self.mains_hz * rng.normal(1, 0.0004)
        shaft_hz = speed * 2 * grid / self.poles * (1 - slip)
        self.rpm = 60 * shaft_hz
        warped = seconds * (1 + sweep / speed * (seconds / seconds[-1] - 1) / 2) + 2e-5 * np.sin(
            5 * seconds + day
        )
        follows = {"shaft": shaft_hz, "supply": speed * grid, "mains": grid}
        follows["driven"] = shaft_hz * self.ratio * (1 - 0.01 * load * (self.kind == "fan"))
        wander = {"belt": 0.3, "neighbour": 0.3, "vane_pass": 0.15}
        signal = np.zeros(self.count, np.float32)
        for number, (name, source, multiple, size) in enumerate(self._lines):
            hz, fixed = multiple * follows[source], source == "mains"
            size *= sizes.get(name, 1) * rng.lognormal(0, 0.1) * (1 if fixed else speed**1.5)
            size *= np.exp(wander.get(name, 0.05) * np.sin(day / 1.3 + self._days[2] + number))
            size *= load / 0.75 if name in ("mesh", "gear", "electrical") else 1
            turns = hz * (seconds if fixed else warped) + rng.random()
            peak_g = (
                size
                * self._one_x
                * 2**0.5
                * 2
                * np.pi
                * hz
                / 9807
                * self._gain(hz)[0]
                * (hz < 0.45 * self.rate_hz)
            )
            signal += np.float32(peak_g) * np.sin(2 * np.pi * (turns - np.floor(turns)).astype(np.float32))
        noise_g = self._noise_g * speed**1.5
        signal += noise_g * (0.6 + 0.5 * load) * self._noise(0)
        if size := sizes.get("cavitation"):
            bursts = np.interp(seconds, np.linspace(0, seconds[-1], 60), rng.lognormal(0, 0.4, 60))
            signal += (
                noise_g * (size**2 - 1) ** 0.5 * self._noise(1000) * bursts / np.sqrt(np.mean(bursts**2))
            )
        if size := sizes.get("bearing_defect"):
            signal += noise_g * size * self._impacts(shaft_hz)
        waveform = Waveform("A", signal, "g", self.rated_rpm, sample_rate_hz=self.rate_hz)
        return Capture("M", [waveform], START + timedelta(seconds=float(time_s)))

    def _noise(self, from_hz):
        hz = np.fft.rfftfreq(self.count, 1 / self.rate_hz)
        shape = self._gain(hz) * hz / (hz + 100)
        lines = self._rng.standard_normal(2 * len(hz), np.float32).view(np.complex64) * (
            shape * (hz > from_hz)
        )
        return np.fft.irfft(lines) * (self.count / np.sqrt(4 * shape @ shape))

    def _impacts(self, shaft_hz):
        (order, inner), train = self.defect, np.zeros(self.count)
        times = np.cumsum(self._rng.normal(1, 0.008, 3000)) / (order * shaft_hz)
        times = times[times < (self.count - 1) / self.rate_hz]
        train[(times * self.rate_hz).astype(int)] = 1 + 0.9 * inner * np.cos(2 * np.pi * shaft_hz * times)
        after = np.arange(int(0.004 * self.rate_hz)) / self.rate_hz
        rung = np.convolve(train, np.exp(-900 * after) * np.sin(2 * np.pi * self.ring_hz * after))[
            : self.count
        ]
        return rung / rung.std()

    def healthy(self):
        """Over one day."""
        count = 60 if self.variable else 30
        return [self.capture(-86400 * (step + 1) / count) for step in range(count)]

    def monitor(self, healthy=None):
        profile = commission(self.machine, healthy or self.healthy()).profile
        return Monitor(self.plant, {"M": profile})

    @property
    def plant(self):
        return Plant(machines=(self.machine,))
