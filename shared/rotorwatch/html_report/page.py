"""Gathers readings as they come, in bounded memory, and writes the page."""

from collections.abc import Mapping, Sequence
from importlib.metadata import version
from pathlib import Path

import jinja2
import numpy as np
import orjson
from plotly.offline import get_plotlyjs

from rotorwatch.errors import InputError
from rotorwatch.html_report.history import Example, History
from rotorwatch.html_report.history_charts import history_charts
from rotorwatch.html_report.record_charts import example_charts
from rotorwatch.monitor.profile import Profile
from rotorwatch.plant.schema import Plant
from rotorwatch.signals.waveform import Capture
from rotorwatch.verdicts import wording
from rotorwatch.verdicts.reading import Reading

MAX_CHARTED_POINTS = 32
"""When there are more, the gravest are charted, and the rest have a line in the table."""
MAX_LISTED_POINTS = 2000
MAX_LISTED_UNREAD = 100


class Page:
    def __init__(self, profiles: Mapping[str, Profile]) -> None:
        self._profiles = profiles
        self._histories: dict[tuple[str, str, str | None], History] = {}
        self._charted: list[History] = []
        self._unread: list[str] = []
        self._unread_count = self._files = 0
        self._file = ""

    @property
    def has_readings(self) -> bool:
        return bool(self._histories)

    def add_unread(self, cause: str) -> None:
        self._unread_count += 1
        self._unread = [*self._unread, cause][:MAX_LISTED_UNREAD]

    def add(
        self,
        file: str,
        plant: Plant,
        records: Sequence[int],
        captures: Sequence[Capture],
        readings: Sequence[Reading],
    ) -> None:
        self._files, self._file = self._files + (file != self._file), file
        machines = {machine.name: machine for machine in plant.machines}
        points = {(m.name, point.name): point for m in plant.machines for point in m.points}
        for record, capture, reading in zip(records, captures, readings, strict=True):
            machine, point = machines[reading.machine], points[reading.machine, reading.point]
            key = (machine.name, point.name, point.unit)
            if (history := self._histories.get(key)) is None:
                profile = self._profiles.get(machine.name)
                history = self._histories[key] = History(
                    machine, point, profile.points.get(point.name) if profile else None
                )
            if not history.charted:
                self._offer_charts(history, reading)
            history.add(Example(file, record, reading, machine, capture))

    def _offer_charts(self, history: History, reading: Reading) -> None:
        if len(self._charted) == MAX_CHARTED_POINTS:
            if reading.state != "fault":
                return
            mildest = min(self._charted, key=lambda other: other.worst.grade)
            if mildest.worst.grade >= reading.grade:
                return
            self._charted.remove(mildest)
            mildest.drop_charts()
        history.charted = True
        self._charted.append(history)

    def write(self, path: Path) -> None:
        histories = sorted(self._histories.values(), key=lambda h: wording.gravity(h.worst)[:2], reverse=True)
        environment = jinja2.Environment(
            loader=jinja2.PackageLoader(__package__, "."), autoescape=True, undefined=jinja2.StrictUndefined
        )
        environment.policies["json.dumps_function"] = lambda value, **_: orjson.dumps(value).decode()
        with np.errstate(all="ignore"):  # a bad signal is drawn as it is
            text = environment.get_template("page.html").render(
                histories=histories[:MAX_LISTED_POINTS],
                points=len(histories),
                readings=sum(history.count for history in histories),
                faulty=sum(history.worst.state == "fault" for history in histories),
                unjudged=sum(not history.judged for history in histories),
                doubtful=sum(any(t.worst.reason for t in h.tallies.values()) for h in histories),
                files=self._files,
                unread=self._unread,
                unread_count=self._unread_count,
                say=wording,
                example_charts=example_charts,
                history_charts=history_charts,
                version=version("rotorwatch"),
                plotly=get_plotlyjs(),
            )
        try:
            path.write_text(text.lstrip(), "utf-8", "replace")
        except OSError as error:
            raise InputError(f"{path}: {error.strerror}") from error
