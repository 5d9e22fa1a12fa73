"""A machine's rows, put together as its entry in a plant file."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any, get_args

from rotorwatch.onboarding.cells import value_of
from rotorwatch.onboarding.rows import Row
from rotorwatch.plant.schema import MachineType

SAME_SHAFT = 0.02
"""Nameplates on one shaft differ by this much: a motor's 2,980 rpm drives a pump rated at 2,950."""

Fields = dict[str, Any]


def merge(into: Fields, row: Row, part: str) -> None:
    """A fact may stand on any of a part's rows, or on all, but only one way."""
    for key, value in row.facts[part].items():
        if into.setdefault(key, value) != value and key != "name":
            row.errors.append(f"{part} {key} is {value}, but {into[key]} on an earlier row")


def same_name(name: object) -> str:
    return "".join(str(name).split()).casefold().rstrip(".")


def machine_of(rows: Sequence[Row]) -> Fields:
    machine: Fields = {}
    casings: dict[str, Fields] = {}
    shafts: dict[str, Fields] = {}
    placed: list[tuple[Row, Fields | None, Fields]] = []
    casing, shaft, shaft_of_casing = None, None, dict[int, Fields]()
    for row in rows:
        merge(machine, row, "machine")
        if not row.is_point and row.facts["point"]:
            continue
        stated = row.facts["casing"]
        if name := stated.get("name") or (not (casing and "name" in casing) and stated.get("type")):
            casing = casings.setdefault(same_name(name), {})
        elif stated and casing is None:
            casing = casings[""] = {}
        if casing is not None:
            merge(casing, row, "casing")
        shaft = _shaft(row, shafts, shaft_of_casing.get(id(casing), shaft))
        shaft_of_casing[id(casing)] = shaft
        merge(shaft, row, "shaft")
        if row.is_point:
            placed.append((row, casing, shaft))
    for each in casings.values():
        each.setdefault("name", each.get("type", "casing"))
        if (kind := value_of("casing.type", each["name"], None, None)) in get_args(MachineType):
            each.setdefault("type", kind)
    _name_shafts(list(shafts.values()))
    points = []
    for row, casing, shaft in placed:
        point = {"name": None, **row.facts["point"]}
        if len(casings) > 1 and casing:
            point["casing"] = casing["name"]
        if len(shafts) > 1 and (not casing or casing.setdefault("shaft", shaft["name"]) != shaft["name"]):
            point["shaft"] = shaft["name"]
        points.append(point | ({"limits": row.facts["limits"]} if row.facts["limits"] else {}))
    parts = {
        "shafts": list(filter(None, shafts.values())),
        "casings": list(casings.values()),
        "points": points,
        "pairs": list(_pairs(points, [row.axis for row, *_ in placed])),
    }
    return machine | {key: some for key, some in parts.items() if some}


def _shaft(row: Row, shafts: dict[str, Fields], last: Fields | None) -> Fields:
    """By its name; else by its speed; else that of the casing, or of the row above."""
    stated = row.facts["shaft"]
    if "name" in stated:
        return shafts.setdefault(same_name(stated["name"]), {})
    if rpm := stated.get("rpm"):
        for shaft in [*([] if last is None else [last]), *shafts.values()]:
            if "driven_by" in shaft or abs(shaft.get("rpm", rpm) / rpm - 1) <= SAME_SHAFT:
                stated["rpm"] = shaft.get("rpm", rpm)
                return shaft
    return last if last is not None and not rpm else shafts.setdefault(f"at {rpm}", {})


def _name_shafts(shafts: list[Fields]) -> None:
    for number, shaft in enumerate(shafts, 1):
        if len(shafts) > 1:
            shaft.setdefault("name", f"shaft {number}")
        if "driven_by" in shaft and shaft.keys() & {"ratio", "teeth"}:
            shaft.pop("rpm", None)


def _pairs(points: list[Fields], axes: list[str]) -> Iterator[Fields]:
    """Two probes whose tags differ only as X and Y, or the two at one bearing, given axes or angles."""
    probes = [
        (point, axis)
        for point, axis in zip(points, axes, strict=True)
        if point.get("unit") in ("um", "mil") and "role" not in point
    ]
    free = {str(point["name"]).casefold(): (point, axis) for point, axis in probes}
    for tag in list(free):
        twins = (tag[: found.start()] + "y" + tag[found.end() :] for found in re.finditer("x", tag))
        if tag in free and (twin := next((twin for twin in twins if twin in free), None)):
            yield {"x": free.pop(tag)[0]["name"], "y": free.pop(twin)[0]["name"]}
    at_bearing = defaultdict(list)
    for point, axis in free.values():
        at_bearing[point.get("casing"), point.get("shaft"), point.get("location")].append((point, axis))
    for two in at_bearing.values():
        if len(two) == 2:
            two.sort(key=lambda probe: (probe[1], probe[0].get("angle_deg", 0)))
            (x, x_axis), (y, y_axis) = two
            angles = {probe.get("angle_deg") for probe in (x, y)} - {None}
            if x_axis + y_axis == "xy" or (len(angles) == 2 and "location" in x):
                yield {"x": x["name"], "y": y["name"]}
