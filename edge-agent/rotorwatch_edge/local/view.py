"""A snapshot of a running edge, and its tables for the terminal and the browser."""

from pydantic import AwareDatetime, BaseModel
from rich import box
from rich.console import Group
from rich.table import Table
from rich.text import Text

from rotorwatch.protocol.messages import PointReport, Status
from rotorwatch.verdicts import wording
from rotorwatch.verdicts.reading import Reading


class PointView(BaseModel):
    machine: str
    point: str
    verdict: PointReport | None = None
    """None until the point is first heard."""
    level: str = ""
    """The latest reading's, as text: the verdict holds the worst since the last report."""
    measured_at: AwareDatetime | None = None
    stale: bool = True


class View(BaseModel):
    name: str
    status: Status
    uplink_problem: str | None
    points: list[PointView]


def plain_table(*headings: str) -> Table:
    return Table(*headings, box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False)


def number(value: float | None, form: str, suffix: str = "") -> str:
    return "" if value is None else f"{value:{form}}{suffix}"


def level_text(reading: Reading, *, axial: bool) -> str:
    """Racks often show velocity and acceleration as RMS times the root of two, and call it peak."""
    if (level := reading.overall) is None:
        return ""
    if axial:
        return number(reading.position, "+.4g", f" {level.unit} position")
    peak = f" ({level.value * 2**0.5:.4g} pk)" if level.detector == "rms" else ""
    return f"{level.value:.4g} {level.unit} {level.detector}{peak}"


def verdict_words(verdict: wording.Verdict) -> str:
    return ", grade ".join(filter(None, (wording.verdict(verdict), wording.grade(verdict))))


def _verdict(point: PointView) -> Text:
    if point.verdict is None:
        return Text("no data", "yellow")
    words = verdict_words(point.verdict)
    if point.stale:
        return Text(f"stale, was {words}", "yellow")
    return Text(
        words, {"fault": "red", "healthy": "green", "bad_signal": "yellow"}.get(point.verdict.state, "")
    )


def render(view: View) -> Group:
    """Names are `Text`, so that none is read as markup."""
    status = view.status
    oldest = number(status.oldest_unreceipted_s, ".0f", " s")
    lines = [
        Text(f"Edge {view.name}", "bold"),
        Text(f"Uplink: {view.uplink_problem or 'connected'}", "red" if view.uplink_problem else ""),
        Text(
            f"Backlog: {status.backlog} waiting{oldest and f', the oldest for {oldest}'}; {status.shed} shed"
        ),
        *(Text(f"Learning {machine}: {done:.0%}") for machine, done in status.learning.items()),
        *(Text(problem, "yellow") for problem in status.problems),
    ]
    table = plain_table("machine", "point", "verdict", "basis", "rpm", "level", "measured (UTC)")
    for point in view.points:
        table.add_row(
            Text(point.machine),
            Text(point.point),
            _verdict(point),
            point.verdict.basis if point.verdict else "",
            wording.rpm(point.verdict) if point.verdict else "",
            point.level,
            f"{point.measured_at:%Y-%m-%d %H:%M:%S}" if point.measured_at else "",
        )
    return Group(*lines, Text(), table)
