"""One row of an instrument list: a sensor, and what it says of its machine, casing and shaft."""

import re
from collections import defaultdict
from dataclasses import dataclass, field
from typing import Any

from rotorwatch.formats.content.cells import DecimalMark
from rotorwatch.formats.content.labels import key, vibration_unit
from rotorwatch.onboarding.cells import amount, is_blank, neat, value_of
from rotorwatch.onboarding.columns import Column, schema_of
from rotorwatch.plant.bearings import catalogue_dimensions
from rotorwatch.plant.own_bearings import Catalogue, look_up
from rotorwatch.signals.units import Unit, conversion, quantity

_OTHER_SENSOR = re.compile(
    r"keyph|\bkph|tacho|\bspeed|phase ref|temp|\brtd|thermo|pressure|\bspare"
    r"|expansion|eccentric|valve|rod drop"
)
_OTHER_UNIT = re.compile(r"(deg|u)?[cf]|k|rpm|hz|[km]?pa|barg?|psi[ga]?|m?a|[km]w|pulses?|ppr")
_THRUST = re.compile(r"thrust|axial|^[az]$")
_USUAL_UNITS: dict[str, Unit] = {"acc": "g", "vel": "mm/s", "prox|eddy|radial|thrust|displ": "um"}
_OWN_WAY = {"point.unit", "point.role", "point.bearing", "limits.alert", "limits.danger"}


@dataclass
class Row:
    place: str
    facts: defaultdict[str, dict[str, Any]] = field(default_factory=lambda: defaultdict(dict))
    """By part of the schema, then key."""
    axis: str = ""
    errors: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    """Each is worded alike for all rows that it fits."""
    is_point: bool = False


def read_row(
    place: str,
    cells: list[str],
    columns: dict[str, list[Column]],
    mark: DecimalMark | None,
    bearings: Catalogue,
) -> Row:
    row, filled = Row(place), dict[str, tuple[str, Column]]()
    for name, rivals in columns.items():
        given = [
            (cells[c.index_], c) for c in rivals if c.index_ < len(cells) and not is_blank(cells[c.index_])
        ]
        if len({(cell, column.unit) for cell, column in given}) > 1:
            headings = " and ".join(repr(column.heading) for _, column in given)
            row.errors.append(f'{headings} both give {name}: leave one out with --column "HEADING="')
        if given:
            filled[name] = given[0]
    text = defaultdict(str, {name: cell for name, (cell, _) in filled.items()})
    for name, (cell, column) in filled.items():
        if name in schema_of() and name not in _OWN_WAY:
            part, _, own = name.partition(".")
            try:
                if "\ufffd" in cell and own in ("name", "location", "description", "site"):
                    raise ValueError("the file is not UTF-8: save it as CSV UTF-8 or .xlsx")
                row.facts[part][own] = value_of(name, cell, column.unit, mark)
            except ValueError as error:
                row.errors.append(f"{column.heading}: {error}")
    if re.search("direct|coupl", text["shaft.drive"], re.IGNORECASE):  # as a shaft is unless told
        del row.facts["shaft"]["drive"]
    if not text["point.name"]:
        if text["limits.alert"] or text["limits.danger"] or text["point.unit"]:
            row.errors.append("the point has no name")
    elif sum(map(bool, cells)) == 1:
        row.notes.append("Left out, as a heading or a remark")
    elif _is_something_else(text):
        row.notes.append("Left out, as neither vibration nor thrust")
    else:
        row.is_point = True
        try:
            if text["point.bearing"]:
                _read_bearing(row, text["point.bearing"], bearings)
            _read_sensor(row, text, filled, mark)
        except ValueError as error:
            row.errors.append(str(error))
        else:
            if "limits.alert" in columns and not row.facts["limits"]:  # a workbook's #REF! reads as a blank
                row.notes.append("With no setpoints")
    return row


def _is_something_else(text: dict[str, str]) -> bool:
    unit = text["point.unit"]
    said = f"{text['sensor']} {text['point.role']}"
    if not vibration_unit(unit):
        said += f" {text['remark']}" * (not text["limits.alert"] or bool(unit))
    elif re.search("expansion|eccentric", text["remark"], re.IGNORECASE):
        return True
    said = re.sub(r"(high|low)[ -]speed", "", said.casefold())
    return bool(
        _OTHER_SENSOR.search(said) or _OTHER_UNIT.fullmatch(key(unit)) or key(text["point.name"]) == "spare"
    )


def _read_sensor(
    row: Row, text: dict[str, str], filled: dict[str, tuple[str, Column]], mark: DecimalMark | None
) -> None:
    point = row.facts["point"]
    setpoints = {}
    for name in ("alert", "danger"):
        if given := filled.get(f"limits.{name}"):
            try:
                value, unit = _setpoint(given[0], mark)
            except ValueError as error:
                raise ValueError(f"{given[1].heading}: {error}") from None
            of_heading = given[1].unit if vibration_unit(given[1].unit) else None
            setpoints[name] = value, _completed(unit or of_heading or "", text["point.unit"])
    written = text["point.unit"] or next((unit for _, unit in setpoints.values() if unit), "")
    if not (written or setpoints):  # any unit of the right quantity will do
        written = next(
            (u for kind, u in _USUAL_UNITS.items() if re.search(kind, text["sensor"].casefold())), ""
        )
    point["unit"] = own = _unit(written)[0]
    _read_role(row, text, displacement=quantity(own) == "displacement")
    for name, (value, unit) in setpoints.items():
        stated, factor = _unit(unit or written)
        detector = _detector(unit or written)
        if quantity(own) != "displacement":
            factor /= 2 if detector == "pp" else 1
            if detector:
                row.facts["limits"].setdefault("detector", "rms" if detector == "rms" else "pk")
        elif point.get("role") != "axial":
            factor *= {"pk": 2, "rms": 8**0.5}.get(detector, 1)
        row.facts["limits"][name] = neat(value * factor * conversion(stated, own))
    if not setpoints or (
        quantity(own) == "displacement" and _detector(f" {text['limits.detector']}") == "pp"
    ):
        row.facts["limits"].pop("detector", None)


def _completed(unit: str, column_unit: str) -> str:
    """A setpoint's "mm/s" beside a unit column's "mm/s rms" is RMS too."""
    return f"{unit} {_detector(column_unit)}".strip() if unit and not _detector(unit) else unit


def _unit(written: str) -> tuple[Unit, float]:
    if found := vibration_unit(re.sub(r"[()\[\]]", " ", written).strip()):
        return found
    said = f"{written!r:.30} is not a unit of vibration" if written else "no unit"
    raise ValueError(f"{said}: give um, mil, mm, mm/s, in/s, g or m/s2")


def _detector(unit: str) -> str:
    for name, pattern in (("pp", r"p-?p|pk-?pk|peak.to.peak"), ("pk", r"pk|peak"), ("rms", "rms")):
        if re.search(rf"[\W_]({pattern})\W*$", unit, re.IGNORECASE):
            return name
    return ""


def _setpoint(cell: str, mark: DecimalMark | None) -> tuple[float, str]:
    """Thrust's "±0.5" or "+0.6/-0.4": the nearer of the two holds on both sides."""
    sides = re.split(r" ?(?:/|to|\.\.+) ?(?=[-+\u2212]\d)", re.sub(r"^([±\ufffd]|\+ ?/? ?-|>=?) ?", "", cell))
    amounts = [amount(side, mark) for side in sides]
    return min(abs(value) for value, _ in amounts) if sides[1:] else amounts[0][0], amounts[-1][1]


def _read_role(row: Row, text: dict[str, str], *, displacement: bool) -> None:
    point, axis = row.facts["point"], text["axis"].casefold()
    row.axis = key(axis) if key(axis) in ("x", "y") else ""
    if re.fullmatch(r"\d+\D{0,5}(l|r|left|right)", axis):
        point.setdefault("angle_deg", value_of("point.angle_deg", axis, None, None))
    if not displacement:
        return  # on the casing, whichever way it points: only a probe reads position
    said = [text[name].casefold() for name in ("point.role", "sensor", "axis")]
    if any(_THRUST.search(each) or "position" in each for each in said):
        point["role"] = "axial"
    elif any(re.search("casing|seismic|housing", each) for each in said):
        point["role"] = "casing"
    elif row.axis or "angle_deg" in point or "radial" in " ".join([*said, text["remark"].casefold()]):
        return
    elif _THRUST.search(f"{text['remark']} {text['point.location']}".casefold()) or re.search(
        r"(?<![A-Z])Z[ETI][- _]?\d", text["point.name"].upper()
    ):
        point["role"] = "axial"
        row.notes.append("Taken as thrust probes, from their tags or descriptions")


def _read_bearing(row: Row, cell: str, bearings: Catalogue) -> None:
    point = row.facts["point"]
    if own := look_up(bearings, cell):
        point["bearing"] = [round(order, 4) for order in own.model_dump().values()]
        return
    if len(orders := re.split(r"; ?" if ";" in cell else r", ?", cell)) == 4:
        point["bearing"] = [neat(amount(order, "," if "," in order else ".")[0]) for order in orders]
        return
    try:
        catalogue_dimensions(cell)
        point["bearing"] = cell
    except ValueError:
        if re.search(r"\d{3}", cell):
            point.setdefault("bearing_type", "rolling")
        row.notes.append(
            "Their bearings are not in the catalogue: give BPFO,BPFI,BSF,FTF or --bearings to have "
            "defects placed"
        )
