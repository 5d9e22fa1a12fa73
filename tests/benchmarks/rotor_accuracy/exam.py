"""What every section shares: the options, the product under test, the baseline and the printing."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from rotorwatch.monitor.commissioning import commission
from rotorwatch.monitor.monitor import Monitor
from rotorwatch.plant.schema import Plant
from rotorwatch_training.experiments.rotor.virtual import (
    CLASSES,
    FAULT_ORDERS,
    ONE_X_LINE,
    line_of,
    spectra_of,
)
from rotorwatch_training.experiments.tables import markdown_table
from tests.benchmarks.rotor_accuracy.rivals import put_in


@dataclass(frozen=True)
class Exam:
    seed: int
    machines: int
    commission: int
    days: float
    rotor_model: Path | None
    data: Path
    out: Path
    misses: bool
    ross: Path | None = None
    scorer: Callable | None = None
    """In the network's place."""

    def machine_seeds(self, most=None):
        return range(self.seed * 10_000, self.seed * 10_000 + min(self.machines, most or self.machines))

    def monitor(self, machine, healthy=None):
        """Commissioned on the `healthy` captures, or with no profile."""
        profiles = None if healthy is None else {machine.name: commission(machine, healthy).profile}
        monitor = Monitor(Plant(machines=(machine,)), profiles, rotor_model=self.rotor_model)
        if self.scorer:
            put_in(monitor, self.scorer)
        return monitor


@dataclass(frozen=True)
class Figure:
    name: str
    data: str
    result: str
    target: str = ""
    met: bool | None = None
    baseline: str = ""

    def row(self, *rivals):
        met = {None: "", True: "yes", False: "NO"}[None if self.met is None else bool(self.met)]
        return [
            self.name,
            self.data,
            self.result,
            *rivals,
            self.baseline,
            self.target,
            met,
        ]


def percent(share):
    return f"{100 * share:.1f} %"


def at_least(name, data, share, target=None, baseline=None):
    wanted = (f"at least {100 * target:g} %", share >= target) if target else ("", None)
    return Figure(name, data, percent(share), *wanted, "" if baseline is None else percent(baseline))


def at_most(name, data, share, target, baseline=None):
    return Figure(
        name,
        data,
        percent(share),
        f"at most {100 * target:g} %",
        share <= target,
        "" if baseline is None else percent(baseline),
    )


def named(reading):
    """The faults, most important first; or else the state, so that a refusal to judge is never a pass."""
    return tuple(fault.type for fault in reading.faults) or (reading.state,)


def of_both(pair):
    """All that either probe says. The one whose first fault is graver, or else larger, leads."""
    leading, other = sorted(pair, key=lambda r: [(f.grade, f.size or 0) for f in r.faults[:1]], reverse=True)
    said = dict.fromkeys(named(leading) + named(other))
    return tuple(name for name in said if name != "healthy") or ("healthy",), leading.faults


def commonest(verdicts, most=4):
    return ", ".join(f"{'+'.join(verdict)} {count}" for verdict, count in Counter(verdicts).most_common(most))


def show(title, header, rows):
    print(f"## {title}\n\n{markdown_table(header, rows)}\n", flush=True)


class PaperLines:
    """The baseline: what a classifier that had learned Algorithm 1's samples perfectly would say.

    It names the one of the paper's five lines that grew most, if that is nearer to its smallest virtual
    fault, half of 1X, than to none.
    """

    def __init__(self, healthy):
        self.mean = np.concatenate([spectra_of(waveform) for waveform in healthy]).mean(axis=0)

    def __call__(self, waveform):
        growth = (spectra_of(waveform).mean(axis=0) - self.mean)[[line_of(order) for order in FAULT_ORDERS]]
        return (CLASSES[growth.argmax()] if growth.max() > 0.25 * self.mean[ONE_X_LINE] else "healthy",)
