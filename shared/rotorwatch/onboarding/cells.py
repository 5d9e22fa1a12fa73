"""An instrument list's cells as the values of plant keys. What cannot be read raises ValueError."""

import re
from collections.abc import Iterable
from typing import Any

from rotorwatch.formats.content.cells import DecimalMark, number
from rotorwatch.formats.content.labels import key
from rotorwatch.onboarding.columns import schema_of

_BLANK = re.compile(r"[-\u2013\u2014?]*|n/?a|n\.a\.?|none|null|tb[acd]|unknown", re.IGNORECASE)
_AMOUNT = re.compile(r"([-+]?(?:\d[\d ',.]*)?[.,]?\d+(?:e[-+]?\d+)?)[.,]? ?(.*)", re.IGNORECASE)
_EITHER = re.compile(r"[-+]?[1-9]\d{0,2}([.,])\d{3}")
_WORDS = {
    "ccw": r"ccw|acw|(counter|anti)clockwise",
    "cw": r"cw|clockwise",
    "tilting_pad": r".*(tilt|tpjb).*",
    "rolling": r".*(roll|ball|antifriction).*|reb|af",
    "plain": r".*(plain|sleeve|journal|fluidfilm|lemon|elliptical|babbitt|hydrodynamic).*",
    "gearbox": r".*gear.*",
    "fan": r".*(fan|blower)",
    "turbine": r".*(turbine|expander)",
    "generator": r".*(generator|alternator)",
    "pk": r"0?(pk|peak)",
    "belt": r".*belt.*",
    "gear": r".*gear.*",
}
_SIZES: dict[str, dict[str, float]] = {
    "rpm": {"": 1, "rpm": 1, "cpm": 1, "1min": 1, "min1": 1, "rmin": 1, "hz": 60},
    "kw": {"": 1, "kw": 1, "mw": 1000, "hp": 0.7457, "bhp": 0.7457},
    "deg": {"": 1, "deg": 1, "degrees": 1, "u": 1, "l": 1, "left": 1, "r": -1, "right": -1},
    "hz": {"": 1, "hz": 1},
    "v": {"": 1, "v": 1},
}
"""By the last word of a key. Angles count counter-clockwise, which from the top is to the left."""


def is_blank(cell: str) -> bool:
    return bool(_BLANK.fullmatch(cell))


def shown_mark(cells: Iterable[str]) -> DecimalMark | None:
    """The decimal mark, if the numbers that can be read only one way agree on it."""
    digits = (found[1] for cell in cells if (found := _AMOUNT.fullmatch(cell.lstrip("±\ufffd+/- "))))
    marks = {
        re.findall("[.,]", each)[-1]
        for each in digits
        if re.search(r"[.,]\d", each) and not _EITHER.fullmatch(each)
    }
    return ("," if "," in marks else ".") if len(marks) == 1 else None


def amount(cell: str, mark: DecimalMark | None, *, whole: bool = False) -> tuple[float, str]:
    """A number and what follows it. `whole` says that it is never small enough for three decimals."""
    if not (found := _AMOUNT.fullmatch(cell.replace("\u2212", "-").replace("\u2019", "'"))):
        raise ValueError(f"{cell!r:.40} is not a number")
    digits, rest = found.groups()
    if either := _EITHER.fullmatch(digits):
        if not (whole or mark):
            raise ValueError(
                f"{digits} can be read two ways: write {digits}0 or {re.sub('[.,]', '', digits)}"
            )
        mark = ("," if either[1] == "." else ".") if whole else mark
    else:
        mark = "," if re.search(r",\d*(e.*)?$", digits, re.IGNORECASE) and digits.count(",") == 1 else "."
    if (value := number(digits, mark or ".")) is None:
        raise ValueError(f"{cell!r:.40} is not a number")
    return value, rest


def value_of(field: str, cell: str, heading_unit: str | None, mark: DecimalMark | None) -> Any:
    """In the schema's terms as far as they are plain. The schema has the last word."""
    return _typed(schema_of()[field], re.split("[._]", field)[-1], cell, heading_unit, mark)


def _typed(schema: dict[str, Any], suffix: str, cell: str, unit: str | None, mark: DecimalMark | None) -> Any:
    kind = schema.get("type")
    if kind == "array":
        item = schema.get("items") or schema["prefixItems"][0]
        return [_typed(item, suffix, each, unit, mark) for each in re.split(r" ?(?:[;:/]|, | to ) ?", cell)]
    if kind == "boolean":
        return key(cell) == "x" or cell.casefold()
    if kind in ("number", "integer"):
        value, rest = amount(cell, mark, whole=suffix == "rpm")
        sizes = _SIZES.get(
            suffix, {"": 1, "x": 1, "1": 1} if not rest.startswith(":") or rest == ":1" else {}
        )
        stated = re.sub("^deg(?=[lr](?!ees))", "", key(rest)) or (
            key(unit or "") if key(unit or "") in sizes else ""
        )
        if stated not in sizes:
            raise ValueError(f"{cell!r:.40} is not a plain number")
        return neat(value * sizes[stated])
    for choice in sorted(schema.get("enum", ()), key=len, reverse=True):
        if re.fullmatch(_WORDS.get(choice, f".*{key(choice)}"), key(cell)):
            return choice
    return cell


def neat(value: float) -> float:
    rounded = float(f"{value:.10g}")
    return int(rounded) if rounded.is_integer() else rounded
