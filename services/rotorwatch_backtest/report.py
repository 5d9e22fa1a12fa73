"""A backtest as one HTML page, with no script: the rates, a timeline of each machine, and the evidence."""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from datetime import datetime, tzinfo
from importlib.metadata import version
from itertools import groupby, pairwise
from pathlib import Path
from statistics import median
from typing import NamedTuple

import jinja2

from rotorwatch.errors import InputError
from rotorwatch.verdicts import wording
from rotorwatch.verdicts.catalogue import GRADES
from rotorwatch_backtest.cloud import PastAlert
from rotorwatch_backtest.comparison import difference, matched
from rotorwatch_backtest.run import Outcome
from rotorwatch_backtest.timeline import GAP_INTERVALS, STATES, MachineTimeline

WIDTH = 1000
"""Of a timeline, in its own units. All share one time axis."""


class Stretch(NamedTuple):
    start_s: float
    end_s: float
    state: str
    share: float


def stretches(timeline: MachineTimeline) -> list[Stretch]:
    """A step lasts until the next, unless that comes much later than usual."""
    indices = sorted(timeline.steps)
    usual = median([b - a for a, b in pairwise(indices)] or [1])
    ends = [b if b - a <= GAP_INTERVALS * usual else a + 1 for a, b in pairwise([*indices, math.inf])]
    return [
        Stretch(index * timeline.step_s, end * timeline.step_s, STATES[step.state], step.share)
        for index, end in zip(indices, ends, strict=True)
        for step in [timeline.steps[index]]
    ]


def bands(parts: Sequence[Stretch]) -> Iterator[Stretch]:
    """Neighbours in one state, as one."""
    for state, alike in groupby(parts, lambda part: part.state):
        band, *rest = alike
        for part in rest:
            if part.start_s > band.end_s:
                yield band
                band = part
            band = Stretch(band.start_s, part.end_s, state, 0.0)
        yield band


def write_report(
    path: Path, outcomes: Mapping[str, Outcome], machines: Sequence[str], zone: tzinfo, notes: Sequence[str]
) -> None:
    """`outcomes` are one or two, by the name of their settings."""
    runs = list(outcomes.values())
    timelines = [each for run in runs for each in run.timelines.values()]
    start_s = min((each.first_s or 0.0 for each in timelines), default=0.0)
    end_s = max(start_s + 1, *(each.last_s for each in timelines), 0.0)
    alerts: list[dict[str, list[PastAlert]]] = [defaultdict(list) for _ in runs]
    for own, run in zip(alerts, runs, strict=True):
        for alert in run.alerts:
            own[alert.machine].append(alert)

    def gravity(machine: str) -> int:
        return max((alert.peak_grade for own in alerts for alert in own[machine]), default=0)

    def x(time: float | datetime | None) -> float:
        time_s = time.timestamp() if isinstance(time, datetime) else end_s if time is None else time
        return round(min(max((time_s - start_s) / (end_s - start_s), 0), 1) * WIDTH, 1)

    def when(time: float | datetime | None, otherwise: str = "") -> str:
        if time is None:
            return otherwise
        time_s = time.timestamp() if isinstance(time, datetime) else time
        return f"{datetime.fromtimestamp(time_s, zone):%Y-%m-%d %H:%M}"

    matches = matched(runs[0].alerts, runs[1].alerts) if runs[1:] else []
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__, "."), autoescape=True, undefined=jinja2.StrictUndefined
    )
    text = environment.get_template("report.html").render(
        runs=list(zip(outcomes, runs, alerts, strict=True)),
        machines=sorted(machines, key=gravity, reverse=True),
        differences=[(match, words) for match in matches if (words := difference(match, list(outcomes)))],
        matches=len(matches),
        ticks=[start_s + (end_s - start_s) * quarter / 4 for quarter in range(5)],
        notes=notes,
        zone=zone,
        version=version("rotorwatch"),
        **{"x": x, "when": when, "stretches": stretches, "bands": bands, "say": wording},
        **{"STATES": STATES, "GRADES": GRADES, "WIDTH": WIDTH},
    )
    try:
        path.write_text(text.lstrip(), "utf-8", "replace")
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error
