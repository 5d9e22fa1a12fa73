"""Numbers and dates as people and spreadsheets write them."""

import math
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable
from datetime import UTC, datetime, timedelta
from typing import Literal

from rotorwatch.errors import InputError
from rotorwatch.formats.options import DateOrder

DecimalMark = Literal[".", ","]

_MISSING = re.compile(r"|-+|\?|n/?a|null|none|-?nan(\(\w*\))?|#[\w/]+[!?]?|-?1\.#\w+", re.IGNORECASE)
_GROUPED = {
    ".": re.compile(r"[-+]?[1-9]\d{0,2}([ ',]\d{3})+(\.\d*)?"),
    ",": re.compile(r"[-+]?[1-9]\d{0,2}([ '.]\d{3})+(,\d*)?"),
}
_YEAR_LAST = re.compile(r"(?<![\d:./-])(\d{1,2})([./-])(\d{1,2})\2(\d{4}|\d{2})(?!\d)")
_TIME_LIKE = re.compile(r"\d:\d\d|\d[./-]\w+[./-]\d")
_WHOLE_DATE = re.compile(r"[1-9]\d*[./-]\w+[./-]\d|[A-Za-z]{3}.*\b(19|20)\d\d\b")
_EXCEL_DAYS = range(20_000, 80_000)
_EPOCH_SECONDS = range(300_000_000, 5_000_000_000)


def is_missing(cell: str) -> bool:
    return bool(_MISSING.fullmatch(cell))


def number(cell: str, mark: DecimalMark = ".") -> float | None:
    """A cell's value: NaN where it is marked as missing, None where it holds text."""
    if mark == "." and "_" not in cell:
        try:
            return float(cell)
        except ValueError:
            pass
    text = unicodedata.normalize("NFKC", cell).replace("\u2212", "-").strip()
    if is_missing(text):
        return math.nan
    if _GROUPED[mark].fullmatch(text):
        text = re.sub("[ ',]" if mark == "." else "[ '.]", "", text)
    try:
        return None if "_" in text else float(text.replace(mark, "."))
    except ValueError:
        return None


def decimal_mark_of(cells: Iterable[str]) -> DecimalMark:
    """The mark that comes last in most of the numbers."""
    marks = Counter(
        found[1] for cell in cells if (found := re.fullmatch(r"[^:/]*([.,])\d+(\D.{0,8})?", cell[:50]))
    )
    return "," if marks[","] > marks["."] else "."


def looks_like_time(cell: str) -> bool:
    return cell[:1].isdigit() and len(cell) < 40 and bool(_TIME_LIKE.search(cell))


def date_order_of(texts: Iterable[str]) -> DateOrder | None:
    """What a file's dates show of their order: a day above 12, else the habits of dots and of AM/PM."""
    habit: DateOrder | None = None
    for text in texts:
        if found := _YEAR_LAST.search(text):
            if max(int(found[1]), int(found[3])) > 12:
                return "dmy" if int(found[1]) > 12 else "mdy"
            if found[2] == ".":
                habit = "dmy"
            elif re.search(r"\d ?[AP]M", text):
                habit = "mdy"
    return habit


def timestamp(text: str, order: DateOrder | None) -> datetime | None:
    """A date and time as written, with a zone only if it states one. None for "N/A", "0" and the like."""
    from dateutil import parser

    if (serial := number(text.replace(",", "."))) is not None and math.isfinite(serial):
        if int(serial) in _EXCEL_DAYS:
            return datetime.fromisoformat("1899-12-30") + timedelta(seconds=round(serial * 86400))
        for seconds in (serial, serial / 1000):
            if int(seconds) in _EPOCH_SECONDS:
                return datetime.fromtimestamp(seconds, UTC)
    try:
        return datetime.fromisoformat(text)
    except ValueError:
        year_last = _YEAR_LAST.search(text)
    if (
        not re.search("[1-9]", text)
        or not (_TIME_LIKE.search(text) or re.search(r"\d.*\d{4}", text))
        or serial is not None
    ):
        return None
    if year_last and order is None and int(year_last[1]) != int(year_last[3]):
        raise InputError(
            f"the date {text!r} may have its day or its month first: give --date-order dmy or mdy"
        )
    try:
        found = parser.parse(
            text, dayfirst=bool(year_last) and order == "dmy", default=datetime.fromisoformat("0001-01-01"),
            tzinfos=lambda name, offset: offset,
        )  # fmt: skip
        found.utcoffset()  # raises on an offset of more than a day
    except (ValueError, ArithmeticError) as error:
        if not _WHOLE_DATE.search(text):  # a logger whose clock was never set
            return None
        raise InputError(f"{text!r:.60} is not a date") from error
    return found if found.year > 1 else None
