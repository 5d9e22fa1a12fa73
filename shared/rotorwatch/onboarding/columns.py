"""What an instrument list's headings mean. Each key of the plant's schema is a column; the rest is habit."""

import re
from collections.abc import Mapping, Sequence
from functools import cache
from typing import Any, NamedTuple

from pydantic import BaseModel

from rotorwatch.errors import InputError
from rotorwatch.formats.content.labels import is_unit, key, tidy
from rotorwatch.plant.schema import Casing, Limits, Machine, Plant, Point, Shaft

_MODELS: dict[str, type[BaseModel]] = {
    "point": Point,
    "limits": Limits,
    "shaft": Shaft,
    "casing": Casing,
    "machine": Machine,
    "plant": Plant,
}
"""Where two have a key of one name, the bare name means the first's."""
_LISTS = {"machines", "shafts", "casings", "points", "pairs", "limits"}
_NOT_BARE = {"name", "type", "description", "sensitivity"}
"""A list's "Sensitivity" is the sensor's, in mV, and its "Description" the point's."""
_NUMBER = "(no|nr|number|id|tag|name)*"
_SETPOINT = "(setpoint|set|sp|level|limit|value|high|hi)*"
_HABITS = {
    "machine.name": [f"(machine|train|machinetrain){_NUMBER}", f"(equipment|equip|asset|parent){_NUMBER}"],
    "point.name": [
        f"(point|measurementpoint|measpoint){_NUMBER}",
        "(instrument|instr|sensor|probe|loop)?tag(no|nr|number|id|name)?|(instrument|sensor|probe)(no|id|name)",
        "name|channelname|instrument|channel",
    ],
    "machine.description": ["(machine|train|equipment|asset)(description|desc|service)"],
    "casing.name": [f"(casing|component|case|machinepart|subunit){_NUMBER}"],
    "casing.type": ["(component|machine|equipment|asset|case)type"],
    "casing.power_kw": ["(rated|motor|driver)?(power|rating)(kw)?|kw"],
    "casing.foundation": ["(support|foundation)(type|class)?"],
    "shaft.name": [f"shaft{_NUMBER}"],
    "shaft.rpm": ["(rated|running|nominal|shaft|operating|design|normal|machine)*(speed|rpm|speedrpm)"],
    "shaft.rotation": ["(directionof|shaft)?rot(ation)?(direction|dir)?|dor"],
    "shaft.first_critical_rpm": ["(first|1st)?critical(speed)?(rpm)?|nc1"],
    "shaft.min_operating_rpm": ["min(imum)?(operating|governor)?(speed|rpm)"],
    "shaft.ratio": ["(gear|speed)ratio"],
    "shaft.teeth": ["(gear|no|noof|numberof)?(teeth|toothcounts?)"],
    "shaft.drive": ["(drive|transmission)(type|kind)?"],
    "shaft.variable_speed": ["vfd|vsd|inverter|variable(speed|frequency)(drive)?"],
    "casing.vanes": ["(no|noof|numberof)?(impeller|fan)?(vanes?|blades?|vanesblades)(count)?"],
    "casing.poles": ["(no|noof|numberof)?(motor)?poles?(count)?"],
    "plant.mains_hz": ["(mains|line|supply|grid)(frequency|freq|hz)"],
    "machine.trip_multiply": ["tripmultipl(y|ier)|tm"],
    "point.unit": ["(eng|engg|engineering|measurement)?units?|eu|uom|unitofmeasure(ment)?"],
    "point.location": [
        "(bearing|brg|probe|sensor|mounting|measurement)?(location|position|loc)|(bearing|brg)no"
    ],
    "point.angle_deg": ["(probe|mounting|sensor)?angle"],
    "point.bearing": ["(bearing|brg)(model|designation|part(no|number)?|number|orders)"],
    "point.bearing_type": ["brgtype|typeofbearing"],
    "limits.alert": [f"alert{_SETPOINT}|(alarm|warning|prealarm){_SETPOINT}|h|hi|high|highalarm|vah"],
    "limits.danger": [f"(danger|trip|shutdown){_SETPOINT}|(alarm)?(hh|hihi|highhigh)(alarm)?|vahh"],
    "sensor": ["(sensor|transducer|probe|instrument|measurement|channel|signal)(type|kind)?|kind"],
    "axis": ["(probe|sensor|measurement)?(axis|direction|orientation|dir)|xy"],
    "remark": ["(point|tag|instrument)?(description|desc|service)"],
}
"""Patterns of `key(heading)`, the surest first. The last three are no keys: they hint at role and pairs."""
_BY_CONTENT = {
    "type": (r"compressor|turbine|pump|fan|motor|generator|gear", "casing.type", "sensor"),
    "bearing": (r"\d{4}|\d,.*,", "point.bearing", "point.location"),
    "direction": (r"c\.?w|clock", "shaft.rotation", "axis"),
    "sensor": (r"prox|radial|axial|thrust|vel|acc|eddy|seismic", "sensor", "point.name"),
}
"""Headings with two meanings: the first if a cell matches."""


class Column(NamedTuple):
    field: str
    index_: int
    heading: str
    unit: str | None
    """As in "Alert (mil)"."""


@cache
def schema_of() -> dict[str, dict[str, Any]]:
    """The JSON schema of each key that a cell can hold, by names such as `shaft.rpm`."""
    fields = {}
    for part, model in _MODELS.items():
        for name, schema in model.model_json_schema()["properties"].items():
            if name not in _LISTS and f"{part}.{name}" not in ("point.casing", "point.shaft", "casing.shaft"):
                fields[f"{part}.{name}"] = schema.get("anyOf", [schema])[0]
    return fields


@cache
def _spellings() -> dict[str, str]:
    found: dict[str, str] = {}
    for field in reversed(schema_of()):
        name = field.partition(".")[2]
        found |= dict.fromkeys([key(field), *([] if name in _NOT_BARE else [key(name)])], field)
    return found


def _split(heading: str) -> tuple[str, str | None]:
    if found := re.fullmatch(r"(.+?) ?[(\[]([^()\[\]]*)[)\]]\W*", heading):
        return found[1], found[2]
    if (found := re.fullmatch(r"(.+?)[ _,]+(.+)", heading)) and (is_unit(found[2]) or key(found[2]) == "hp"):
        return found[1], found[2]
    return heading, None


def _meaning(name: str, cells: Sequence[str]) -> tuple[int, str] | None:
    """How unsure, and the field."""
    if name in _BY_CONTENT:
        pattern, first, second = _BY_CONTENT[name]
        return 3, first if any(re.search(pattern, cell, re.IGNORECASE) for cell in cells) else second
    if name in ("unit", "units") and any(cells) and not any(map(is_unit, cells)):
        return 4, "point.unit"  # a process unit, such as "Reformer", if another column is the point's
    if name in _spellings():
        return 0, _spellings()[name]
    for field, patterns in _HABITS.items():
        for rank, pattern in enumerate(patterns, 1):
            if re.fullmatch(pattern, name):
                return rank, field
    return None


def columns_of(
    headings: Sequence[str], rows: Sequence[Sequence[str]], told: Mapping[str, str]
) -> dict[str, list[Column]]:
    """For each field, the columns that are surest to be it. `told` gives the user's word on headings."""
    ranked: dict[str, dict[int, list[Column]]] = {}
    told = {key(heading): field for heading, field in told.items()}
    for index, heading in enumerate(map(tidy, headings)):
        name, unit = _split(heading)
        cells = [row[index] for row in rows if index < len(row)]
        if key(heading) in told:
            meaning = (-1, _told_field(told[key(heading)])) if told[key(heading)] else None
        else:
            meaning = _meaning(key(name), cells) or _meaning(key(heading), cells)
        if meaning:
            column = Column(meaning[1], index, heading, unit)
            ranked.setdefault(column.field, {}).setdefault(meaning[0], []).append(column)
    # Setpoints may stand in a column for each unit, so none of theirs gives way to another.
    return {
        field: [c for some in found.values() for c in some]
        if field.startswith("limits.") and min(found) >= 0
        else found[min(found)]
        for field, found in ranked.items()
    }


def _told_field(text: str) -> str:
    if meaning := _meaning(key(text), ()):
        return meaning[1]
    raise InputError(f"--column: {text!r:.40} is none of {', '.join(schema_of())}")
