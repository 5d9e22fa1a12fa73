"""A block: some reports of one machine and one span of time, with their readings, exactly as stored."""

import struct
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any
from uuid import UUID

import numpy as np

from rotorwatch_cloud.history.columns import Columns, Integers, encode
from rotorwatch_cloud.store.hours import hour_of

SPAN_S = 6 * 3600.0
"""No block crosses a multiple of this. Longer would pack no tighter, and make each look-up unpack more."""
OF_A_READING = (
    "point_id", "kind", "state", "grade", "fault", "count", "rpm", "level", "one_x", "two_x", "unit", "detail"
)  # fmt: skip
_OF_A_REPORT = "measured_at", "received_at", "claimed_at", "process"
_ID = struct.Struct(">qq")

Record = dict[str, Any]
"""A row of `readings` or `reports`, or some of its columns."""


def span_of(time: float) -> float:
    return time - time % SPAN_S


@dataclass(frozen=True)
class Wanted:
    """Which readings. `before` is the time and id of one that has already been listed."""

    machine_id: int | None = None
    point_id: int | None = None
    kind: str | None = None
    state: str | None = None
    fault: str | None = None
    since: float | None = None
    until: float | None = None
    before: tuple[float, int] | None = None

    @property
    def values(self) -> dict[str, Any]:
        names = "point_id", "kind", "state", "fault"
        return {name: value for name in names if (value := getattr(self, name)) is not None}

    @property
    def notable(self) -> bool:
        """Whether no healthy summary is among them."""
        return self.kind == "change" or self.state not in (None, "healthy") or self.fault is not None

    @property
    def pattern(self) -> str:
        """For LIKE, on what `tags` gives."""
        point = "" if self.point_id is None else f" {self.point_id}"
        fault = f"{self.fault};" if self.fault else ""
        return f"%{point}:{(self.kind or '_')[0]}{(self.state or '_')[0]}:{fault}%"


def tags(readings: Sequence[Record]) -> str:
    """What a block holds, so that a search need not open it."""
    found = {(each["point_id"], each["kind"][0], each["state"][0], each["fault"] or "") for each in readings}
    return "".join(f" {point}:{kind}{state}:{fault};" for point, kind, state, fault in sorted(found))


def hourly(reports: Sequence[Record], readings: Sequence[Record]) -> list[Any]:
    """Each point's last speed and gap of each hour, under their report's time and process values."""
    in_order = sorted(readings, key=lambda reading: reading["measured_at"])
    last: dict[str, dict[str, Any]] = defaultdict(dict)
    for each in {(each["point_id"], hour_of(each["measured_at"])): each for each in in_order}.values():
        last[each["report_id"]][str(each["point_id"])] = each["rpm"], each["detail"].get("gap_v")
    return [
        (each["measured_at"], each["process"], last[each["id"]]) for each in reports if each["id"] in last
    ]


def pack(reports: Sequence[Record], readings: Sequence[Record]) -> bytes:
    """`readings` are those of `reports`, by id. They are stored point by point, so neighbours are alike."""
    number = {report["id"]: index for index, report in enumerate(reports)}
    verdicts = [{int(verdict[0]): verdict for verdict in report["verdicts"]} for report in reports]
    first_ids = {reading["report_id"]: reading["id"] for reading in reversed(readings)}
    lines = sorted(readings, key=lambda reading: (reading["point_id"], number[reading["report_id"]]))
    return encode(
        {
            "uuid": [list(_ID.unpack(UUID(report["id"]).bytes)) for report in reports],
            "first_id": [first_ids.get(report["id"], 0) for report in reports],
            **{name: [report[name] for report in reports] for name in _OF_A_REPORT},
            "report": [number[line["report_id"]] for line in lines],
            "id_step": [line["id"] - first_ids[line["report_id"]] for line in lines],
            **{name: [line[name] for line in lines] for name in OF_A_READING},
            "verdict": [verdicts[number[line["report_id"]]][line["point_id"]] for line in lines],
        }
    )


class Block:
    def __init__(self, machine_id: int, content: bytes) -> None:
        self.machine_id, self._columns = machine_id, Columns(content)

    @cached_property
    def _report(self) -> Integers:
        """Of each reading."""
        return self._columns.integers("report")

    @cached_property
    def times(self) -> Any:
        return np.array(self._columns.take("measured_at"))[self._report]

    @cached_property
    def ids(self) -> Any:
        return self._columns.integers("first_id")[self._report] + self._columns.integers("id_step")

    def report_ids(self, rows: Integers | None = None) -> list[str]:
        return [str(UUID(bytes=_ID.pack(*halves))) for halves in self._columns.take("uuid", rows)]

    def find(self, wanted: Wanted) -> Integers:
        """The rows of the readings."""
        until = np.inf if wanted.until is None else wanted.until
        fits = (self.times >= (wanted.since or 0.0)) & (self.times < until)
        if wanted.before:
            at, key = wanted.before
            fits &= (self.times < at) | ((self.times == at) & (self.ids < key))
        values = wanted.values
        if (point_id := values.pop("point_id", None)) is not None:
            fits &= self._columns.integers("point_id") == point_id
        rows = np.flatnonzero(fits)
        for name, value in values.items():
            rows = rows[np.array(self._columns.take(name, rows), object) == value]
        return rows

    def columns(self, rows: Integers, names: Sequence[str]) -> dict[str, list[Any]]:
        """Of readings or their reports, with their times."""
        own = {name: self._columns.take(name, rows) for name in names if name in OF_A_READING}
        shared = {
            name: self._columns.take(name, self._report[rows]) for name in names if name in _OF_A_REPORT
        }
        return own | shared | {"measured_at": self.times[rows].tolist()}

    def readings(self, rows: Integers, names: Sequence[str] = ()) -> list[Record]:
        """With their times and the columns `names`, or else all."""
        columns = self.columns(rows, names or OF_A_READING)
        if not names:
            columns["id"], columns["machine_id"] = self.ids[rows].tolist(), [self.machine_id] * len(rows)
            columns["report_id"] = self.report_ids(self._report[rows])
            columns["received_at"] = self._columns.take("received_at", self._report[rows])
        return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]

    def reports(self, since: float, until: float) -> list[Record]:
        times = np.array(self._columns.take("measured_at"))
        own = np.flatnonzero((times >= since) & (times < until))
        columns = {"id": self.report_ids(own)} | {
            name: self._columns.take(name, own) for name in _OF_A_REPORT
        }
        found: dict[int, Record] = {
            number: dict(zip(columns, row, strict=True), machine_id=self.machine_id, verdicts=[])
            for number, *row in zip(own.tolist(), *columns.values(), strict=True)
        }
        rows = self.find(Wanted(since=since, until=until))
        rows = rows[np.argsort(self.ids[rows])]
        for number, verdict in zip(
            self._report[rows].tolist(), self._columns.take("verdict", rows), strict=True
        ):
            found[number]["verdicts"].append(verdict)
        return list(found.values())
