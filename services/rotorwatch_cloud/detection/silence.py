"""Points that have fallen silent while their edge still speaks. A dead edge is one condition, of the edge."""

from collections.abc import Iterable

from rotorwatch_cloud.detection.events import Detection
from rotorwatch_cloud.settings import Settings
from rotorwatch_cloud.store.layout import Layout


def allowed_silence_s(layout: Layout, settings: Settings) -> float:
    """How long a machine's point may go unheard before it is stale, and silent if its edge still speaks."""
    return max(settings.silent_after_s, layout["stale_after_s"])


def silent_points(
    state: Detection, points: Iterable[str], *, allowed_s: float, watched_since: float, edge_heard_at: float
) -> tuple[dict[str, float], float | None]:
    """Each silent point with when it was last heard, and the earliest time at which another could be.

    `watched_since` is when both the edge's link and the cloud's ingest last came up. A point is silent only
    once the edge has been heard after the point's deadline, which rules out the link and the cloud.
    """
    silent, next_deadline = {}, None
    for point in points:
        latest = state["latest"].get(point)
        heard_at = latest[2] if latest else 0.0
        deadline = max(heard_at, watched_since) + allowed_s
        if heard_at <= state["silent"].get(point, -1.0):
            silent[point] = state["silent"][point]
        elif edge_heard_at > deadline:
            silent[point] = heard_at or watched_since
        elif next_deadline is None or deadline < next_deadline:
            next_deadline = deadline
    return silent, next_deadline
