"""X and Y that System 1 exported as separate files, found and put together again."""

import json
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import NamedTuple

from rotorwatch.errors import InputError
from rotorwatch.formats.content.labels import key
from rotorwatch.formats.limits import MAX_FILE_BYTES
from rotorwatch.formats.reading import is_text
from rotorwatch.plant.schema import Plant
from rotorwatch.signals.waveform import Capture

_HEAD_BYTES = 4096
_MAX_BYTES = MAX_FILE_BYTES // 10
"""Partners are held in memory together."""


class Export(NamedTuple):
    """What a System 1 file of one point holds, from its headings alone."""

    machine: str
    point: str
    times: frozenset[str]


def export_in(path: Path) -> Export | None:
    if not is_text(path):
        return None
    with suppress(OSError):
        if not path.is_file() or path.stat().st_size > _MAX_BYTES:  # a pipe can be read only once
            return None
        with path.open("rb") as file:
            encoding = json.detect_encoding(head := file.read(_HEAD_BYTES))
            if "Point Name" not in head.decode(encoding, "replace"):
                return None
            text = (head + file.read()).decode(encoding, "replace")
        machines, points, times = (
            {key(value) for value in re.findall(f"{label}([^\r\n]{{1,200}})", text)}
            for label in ("Machine Name", "Point Name", "Timestamp")
        )
        if len(points) == 1 and len(machines) < 2:
            return Export("".join(machines), points.pop(), frozenset(times))
    return None


def planned_partners(plant: Plant | None) -> dict[str, set[str]]:
    """By `key` of a point's name."""
    partners = defaultdict(set)
    for machine in plant.machines if plant else ():
        for pair in machine.pairs:
            partners[key(pair.x)].add(key(pair.y))
            partners[key(pair.y)].add(key(pair.x))
    return partners


def grouped(exports: Mapping[Path, Export | None], plant: Plant | None) -> list[list[Path]]:
    """The files in their order, each alone or with those that hold its pair's other half."""
    partners = planned_partners(plant)
    groups = {path: [path] for path in exports}
    holders: dict[tuple[str, str, str], Path] = {}
    for path, export in exports.items():
        if export is None:
            continue
        twin = export.point[:-1] + {"x": "y", "y": "x"}.get(export.point[-1:], "?")
        for time in export.times:
            holders[export.machine, export.point, time] = path
            for point in partners.get(export.point, {twin}):
                other = holders.get((export.machine, point, time))
                if other and (group := groups[other]) is not groups[path]:
                    group += groups[path]
                    groups |= dict.fromkeys(groups[path], group)
    return list({id(group): group for group in groups.values()}.values())


def with_partners(paths: Iterable[Path], plant: Plant | None) -> list[list[Path]]:
    paths = list(paths)
    groups = {group[0]: group for group in grouped({path: export_in(path) for path in paths}, plant)}
    return [groups[path] for path in paths if path in groups]


def joined(captures: Iterable[Capture]) -> list[Capture]:
    """Captures of one machine and time become one, unless they share a point."""
    result: list[Capture] = []
    places: dict[object, int] = {}
    for capture in captures:
        place = places.get(moment := (capture.machine, capture.measured_at)) if capture.measured_at else None
        if place is None or not _points(result[place]).isdisjoint(_points(capture)):
            places[moment] = len(result)
            result.append(capture)
            continue
        first = result[place]
        result[place] = replace(
            first,
            waveforms=[*first.waveforms, *capture.waveforms],
            status={**first.status, **capture.status},
            process={**first.process, **capture.process},
        )
    return result


def read_together(group: Sequence[Path], read: Callable[[Path], Iterator[Capture]]) -> Iterator[Capture]:
    yield from joined(chain.from_iterable(map(read, group))) if group[1:] else read(group[0])


def accompanied(
    path: Path, group: Sequence[Path], read: Callable[[Path], Iterator[Capture]], borrowed: set[str]
) -> Iterator[Capture]:
    """One file's captures, each with its partners' waveforms of that time. `borrowed` gains their points."""
    theirs: dict[object, Capture] = {}
    for other in group:
        with suppress(InputError):  # told when that file has its own turn
            theirs |= {(c.machine, c.measured_at): c for c in (read(other) if other != path else ())}
    for capture in read(path):
        partner = theirs.get((capture.machine, capture.measured_at))
        if partner and _points(partner).isdisjoint(_points(capture)):
            borrowed |= _points(partner)
            yield joined([capture, partner])[0]
        else:
            yield capture


def _points(capture: Capture) -> set[str]:
    return {waveform.point for waveform in capture.waveforms} | capture.status.keys()
