"""An alert, the condition that it follows, and the entries that make up its audit trail."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple, TypedDict

Subject = Literal["machine", "point", "edge", "cloud"]
AlertState = Literal[
    "unacknowledged",
    "acknowledged",
    "returned_unacknowledged",
    "normal",
    "shelved",
    "out_of_service",
    "closed",
]
OPEN_STATES: tuple[AlertState, ...] = ("unacknowledged", "acknowledged", "returned_unacknowledged")
"""What an operator's queue shows."""
Verdict = Literal["confirmed", "wrong_type", "false_alarm"]


class Key(NamedTuple):
    subject: Subject
    subject_id: int
    condition: str


class Size(NamedTuple):
    value: float
    marked: float
    """The growth that is news."""


class Covered(TypedDict):
    """What people have been shown of a condition."""

    names: dict[str, float]
    """Each with when it was last there."""
    sizes: dict[str, float]


@dataclass(slots=True)
class Condition:
    """Something that is wrong at present."""

    key: Key
    title: str
    grade: int
    onset_at: float
    last_seen_at: float
    detail: dict[str, Any] = field(default_factory=dict)
    fault: str | None = None
    recovering: bool = False
    """No longer seen, though not yet for long enough to say that it is over."""
    machine_id: int | None = None
    edge_id: int | None = None
    site_id: int | None = None
    names: Collection[str] = ()
    """What it consists of, in words: its faults, or its machines. One more is news."""
    sizes: Mapping[str, Size] = field(default_factory=dict)
    """By what they are the size of, in words."""
    peak: "Condition | None" = None
    """As it was at its worst, with the time when that grade was last seen."""
    blind: bool = False
    """Machines are not watched. It pages again whenever it is back or spreads, if it was acknowledged."""


def minute_of(now: float) -> float:
    """The `last_seen_at` of a condition that is polled, so that most passes write nothing."""
    return now - now % 60


class Entry(NamedTuple):
    action: str
    state: AlertState
    grade: int
    page: bool
    """Whether someone should be told at once."""
    actor: str | None
    """None is Rotorwatch itself."""
    comment: str | None
    detail: dict[str, Any] | None


@dataclass(slots=True, kw_only=True)
class Alert:
    """A row of `alerts`. `onset_at` and `last_seen_at` are measurement times, the others the server's."""

    id: int | None = None
    subject: Subject
    subject_id: int
    condition: str
    machine_id: int | None
    edge_id: int | None
    site_id: int | None
    active: bool = True
    acknowledged: bool = False
    out_of_service: bool = False
    owes_page: bool = True
    grade: int
    """The present one or, until someone answers, the highest since they last did."""
    peak_grade: int
    peak: dict[str, Any] | None = None
    """The diagnosis at its worst."""
    covered: Covered | None = None
    alarmed_grade: int
    """Only a grade above this alarms again."""
    alarmed_grade_seen_at: float
    fault: str | None
    title: str
    detail: dict[str, Any]
    onset_at: float
    last_seen_at: float
    opened_at: float
    alarmed_at: float
    updated_at: float
    returned_at: float | None = None
    shelved_until: float | None = None
    closed_at: float | None = None
    assignee: str | None = None
    finding: Verdict | None = None
    actual_fault: str | None = None
    actual_text: str | None = None
    """What it was, where no fault type says it."""
    follows: int | None = None
    """The alert that was closed while this same condition went on."""
    version: int = 0
    """The number of entries in its audit trail."""
    entries: list[Entry] = field(default_factory=list)
    """Not yet saved."""

    @property
    def key(self) -> Key:
        return Key(self.subject, self.subject_id, self.condition)

    @property
    def state(self) -> AlertState:
        if self.closed_at is not None:
            return "closed"
        if self.out_of_service:
            return "out_of_service"
        if self.shelved_until is not None:
            return "shelved"
        if self.active:
            return "acknowledged" if self.acknowledged else "unacknowledged"
        return "normal" if self.acknowledged else "returned_unacknowledged"

    @property
    def answered(self) -> bool:
        return self.state not in ("unacknowledged", "returned_unacknowledged")

    def record(
        self,
        action: str,
        now: float,
        *,
        page: bool = False,
        actor: str | None = None,
        comment: str | None = None,
        **detail: Any,
    ) -> None:
        """Call it after the change, so that the entry holds the state that resulted."""
        self.version += 1
        self.updated_at = now
        self.entries.append(Entry(action, self.state, self.grade, page, actor, comment, detail or None))
