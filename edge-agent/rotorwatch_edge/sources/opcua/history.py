"""The waveforms of an outage, from a server that keeps history. They go a few at a time, behind live ones."""

import re
from collections.abc import Mapping
from datetime import datetime
from typing import Any

from asyncua import ua

from rotorwatch.protocol.messages import EARLIEST_MEASUREMENT
from rotorwatch_edge.sources.feed import Feed
from rotorwatch_edge.sources.opcua.gathering import Gatherer, gaps_mark, gaps_of, source_time
from rotorwatch_edge.sources.opcua.settings import Settings

PAGE = 16
_PASSING = re.compile("Timeout|Session|Connection|SecureChannel|Communication|Busy|Shutdown")
"""Statuses that speak of the link, and not of the node."""


async def _read(node: Any, start: datetime, end: datetime, count: int) -> list[ua.DataValue]:
    """Backward, if `end` is the earlier. Nothing where the server keeps no history."""
    details = ua.ReadRawModifiedDetails(False, start, end, count, False)
    try:
        result = await node.history_read(details)
        result.StatusCode.check()
    except ua.UaStatusCodeError as error:
        if _PASSING.search(ua.StatusCode(error.code).name):
            raise
        return []
    return list(getattr(result.HistoryData, "DataValues", None) or ())


async def catch_up(settings: Settings, live: Gatherer, feed: Feed, nodes: Mapping[str, Any]) -> None:
    """Hand over the next page of what is owed."""
    owed = {
        node: gaps for node, point in live.points.items() if node in nodes and (gaps := gaps_of(feed, point))
    }
    if not owed:
        return
    pages = {}
    for node, ((after, before), *_) in owed.items():
        values = await _read(nodes[node], after, before, PAGE)
        pages[node] = [value for value in values if after < source_time(value) < before]
    past = Gatherer(settings, feed)
    marks: dict[str, str | None] = {}
    ends = [source_time(page[-1]) + past.together for page in pages.values() if page]
    for node, page in pages.items():
        point, ((after, before), *later) = live.points[node], owed[node]
        for value in page:
            if source_time(value) <= min(ends):  # further on, another point's page has run out
                after = source_time(value)
                past.hold(point, after, value)
        marks |= gaps_mark(point, [(after, before), *later] if page else later)
    captures = []
    speeds = [node for node in settings.speeds.values() if isinstance(node, str)]
    for moment in sorted(past.held, key=lambda moment: moment.when):
        latest = moment.when + past.together
        for node in nodes.keys() - live.points.keys():
            unchanged = [value for value in live.scalars[node] if source_time(value) <= latest]
            values = unchanged[-1:] or await _read(nodes[node], latest, EARLIEST_MEASUREMENT, 1)
            past.scalars[node].clear()
            past.scalars[node].extend(value for value in values if source_time(value) <= latest)
        if all(past.scalars[node] for node in speeds):  # or it would read as a lost keyphasor
            captures.append(past.capture(moment))
    feed.put(captures, marks=marks)
