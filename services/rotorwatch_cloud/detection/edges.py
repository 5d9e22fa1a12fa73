"""Whether an edge is alive, and what is wrong with it. Pure functions of its row and the server's clock."""

from collections.abc import Mapping
from typing import Any, Literal

from rotorwatch_cloud.settings import Settings

Link = Literal["online", "offline", "silent"]
"""`offline` is the broker's word, by the last will; `silent` is ours."""

DEAF_AFTER_S = 20.0
"""Without word from any ingest replica for this long, the cloud is not listening."""
MISSED_HEARTBEATS = 3
SLOW_RECEIPT_S = 900.0
TROUBLE_MEMORY_S = 900.0
"""How long a clone, a wrong clock or a rejected report counts after it was last seen."""


def patience_s(edge: Any, settings: Settings) -> float:
    return float(max(settings.silent_after_s, MISSED_HEARTBEATS * edge.heartbeat_s))


def link(edge: Any, now: float, settings: Settings) -> Link:
    if not edge.online:
        return "offline"
    return "silent" if now - edge.heard_at > patience_s(edge, settings) else "online"


def is_dead(edge: Any, listening_since: float, now: float, settings: Settings) -> bool:
    """Gone for longer than is normal, counting only the time in which the cloud could have heard it."""
    if not edge.online:
        return bool(now - max(edge.link_changed_at, listening_since) >= settings.edge_grace_s)
    return bool(now - max(edge.heard_at, listening_since) > patience_s(edge, settings))


def status_problems(status: Mapping[str, Any]) -> list[str]:
    problems = list(status["problems"])
    if (status["oldest_unreceipted_s"] or 0) > SLOW_RECEIPT_S:
        problems.append(f"{status['backlog']} reports wait for a receipt, the oldest for over 15 minutes.")
    return problems


def problems(edge: Any, now: float) -> list[str]:
    """Everything that someone should put right, a sentence each."""
    found = status_problems(edge.status) if edge.status else []
    if recent(edge.cloned_at, now):
        found.append("Two running edges share this name. Stop one, or enrol it under its own.")
    if recent(edge.clock_wrong_at, now):
        found.append(
            "Its reports carry impossible times, and are filed under their time of arrival. Set its clock."
        )
    return found


def recent(time: float | None, now: float) -> bool:
    return time is not None and now - time < TROUBLE_MEMORY_S
