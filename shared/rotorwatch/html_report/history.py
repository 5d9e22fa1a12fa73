"""What the page keeps of a point, however many readings it has."""

from dataclasses import dataclass, field, replace
from typing import NamedTuple

from rotorwatch.formats.assembly.naming import DEFAULT_MACHINE
from rotorwatch.monitor.measure.measurement import measure
from rotorwatch.monitor.profile import PointProfile
from rotorwatch.plant.schema import Machine, Point
from rotorwatch.plots.record import waveform_in
from rotorwatch.signals.spectra import Amplitudes
from rotorwatch.signals.thinning import Thinned
from rotorwatch.signals.units import detector_gain
from rotorwatch.signals.waveform import Capture, Waveform
from rotorwatch.verdicts.reading import Reading
from rotorwatch.verdicts.wording import Tally, gravity, verdict

TREND_POINTS = 600
WATERFALL_ROWS = 40
EXAMPLES = 3
"""Of a point's verdicts, the gravest few are shown with their worst record."""


class Example(NamedTuple):
    file: str
    record: int
    reading: Reading
    machine: Machine
    capture: Capture

    def waveform(self, point: str) -> Waveform | None:
        """In the unit of the machine's point, as the reading is."""
        return waveform_in(self.capture, point, self.machine.point(point).unit)


@dataclass(eq=False)
class History:
    machine: Machine
    point: Point
    learned: PointProfile | None
    charted: bool = False
    count: int = 0
    tallies: dict[str, Tally] = field(default_factory=dict)
    examples: dict[str, Example] = field(default_factory=dict)
    trend: Thinned[tuple[int, Reading]] = field(default_factory=lambda: Thinned(TREND_POINTS))
    waterfall: Thinned[tuple[int, Amplitudes | None]] = field(default_factory=lambda: Thinned(WATERFALL_ROWS))

    def add(self, example: Example) -> None:
        reading, name = example.reading, verdict(example.reading)
        worst = name not in self.tallies
        if worst:
            self.tallies[name] = Tally.of(reading, self.count)
        else:
            worst = self.tallies[name].add(reading, self.count)
        if self.charted:
            if worst or not self.examples:
                self.examples = dict(
                    sorted((self.examples | {name: example}).items(), key=_gravest_first)[:EXAMPLES]
                )
            self.trend.offer((self.count, reading))
            self.waterfall.offer((self.count, None))
            # The spectrum is worked out only for a row that is kept.
            if self.waterfall.kept[-1][0] == self.count:
                self.waterfall.kept[-1] = self.count, _spectrum(example)
        self.count += 1

    def drop_charts(self) -> None:
        self.charted, self.examples = False, {}
        self.trend, self.waterfall = Thinned(TREND_POINTS), Thinned(WATERFALL_ROWS)

    @property
    def title(self) -> str:
        name = self.point.name
        return name if self.machine.name == DEFAULT_MACHINE else f"{self.machine.name} {name}"

    @property
    def verdicts(self) -> list[tuple[str, Tally]]:
        return sorted(self.tallies.items(), key=lambda item: gravity(item[1].worst), reverse=True)

    @property
    def judged(self) -> bool:
        """Whether any record was of steady running with a usable signal, or showed a fault."""
        return any(tally.worst.state in ("healthy", "fault") for tally in self.tallies.values())

    @property
    def worst(self) -> Reading:
        return self.verdicts[0][1].worst


def _gravest_first(item: tuple[str, Example]) -> tuple[float, ...]:
    return tuple(-part for part in gravity(item[1].reading))


def _spectrum(example: Example) -> Amplitudes | None:
    waveform = example.waveform(example.reading.point)
    if waveform is None or example.reading.one_x is None:
        return None
    waveform = replace(waveform, rpm=example.reading.rpm)  # a variable speed may be far from the nominal one
    amplitudes: Amplitudes = measure([waveform]).amplitudes[0] * detector_gain(waveform.unit)
    return amplitudes
