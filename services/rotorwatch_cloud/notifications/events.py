"""Messages as fields. Other systems read these, so a field may be added but never renamed. Pure."""

import uuid
from datetime import UTC, datetime
from typing import Any

_IDS = uuid.UUID("6c0f3c0e-5d0b-4f0e-9a55-0d3b7a6e2c11")
_POINT_FIELDS = (
    "point_id", "point", "fault", "grade", "rpm", "level", "unit", "alert_limit", "danger_limit", "note",
)  # fmt: skip


def stable_id(kind: str, number: int, made_at: float) -> str:
    """A row's number alone would not do: a restored database, or another installation, gives it out again."""
    return str(uuid.uuid5(_IDS, f"{kind} {number} {float(made_at)!r}"))


def instant(at: float | None) -> str | None:
    return None if at is None else f"{datetime.fromtimestamp(at, UTC):%Y-%m-%dT%H:%M:%SZ}"


def event(kind: str, number: int, raised_at: float, **data: Any) -> dict[str, Any]:
    return {
        "id": stable_id(kind, number, raised_at),
        "type": kind,
        "timestamp": instant(raised_at),
        "data": data,
    }


def alert_heading(alert: Any) -> dict[str, Any]:
    plain = ("id", "title", "condition", "fault", "grade", "peak_grade", "state", "active", "assignee")
    return {
        "uid": stable_id("alert", alert.id, alert.opened_at),
        **{name: getattr(alert, name) for name in plain},
        "opened_at": instant(alert.opened_at),
    }


def alert_fields(alert: Any, diagnosis: Any, **more: str | None) -> dict[str, Any]:
    plain = ("version", "site_id", "machine_id", "edge_id", "finding", "actual_fault")
    return {
        **alert_heading(alert),
        **{name: getattr(alert, name) for name in plain},
        **{name: instant(getattr(alert, name)) for name in ("onset_at", "returned_at", "closed_at")},
        **more,
        "advice": alert.detail.get("advice"),
        "news": alert.detail.get("news"),
        "points": alert.detail.get("points", []),
        "machines": alert.detail.get("machines", []),
        "diagnosis": diagnosis and _diagnosis_fields(diagnosis),
        "trend": trend_fields(alert.detail.get("trend")),
    }


def trend_fields(trend: Any) -> dict[str, Any] | None:
    return {**trend, "at": instant(trend["at"])} if trend else None


def _diagnosis_fields(diagnosis: Any) -> dict[str, Any]:
    plain = ("fault", "summary", "grade", "urgency", "confidence", "location", "also", "rivals")
    return {
        **{name: diagnosis.get(name) for name in plain},
        "evidence": [
            {
                **{name: seen[name] for name in _POINT_FIELDS},
                "seen_at": instant(seen["seen_at"]),
                "lines": seen["lines"],
            }
            for seen in diagnosis["evidence"]
        ],
    }
