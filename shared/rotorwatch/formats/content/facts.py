"""What a file says beside its samples: `key,value` lines, TDMS properties, an .npz file's scalars."""

import math
import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import lru_cache

from rotorwatch.errors import InputError
from rotorwatch.formats.content.cells import DecimalMark, is_missing, number, timestamp
from rotorwatch.formats.content.labels import key, name_and_unit, purpose, tidy
from rotorwatch.formats.content.record import FileChannel, Record
from rotorwatch.formats.options import DateOrder

_KEYS = {
    "machine": r"(machine|equipment|asset)(name|id|tag)?",
    "point": r"(meas|measurement)?(point|tag)(name|id)?|(channel|sensor)(name)?",
    "unit": r"(y|yaxis|amplitude|signal|engineering)?units?|eu",
    "time_unit": r"(x|xaxis|time)units?",
    "rpm": r"(shaft|rotor|motor|running|machine|sample|rotational|rotating|nominal)?(speed|rpm|speedrpm)",
    "sample_rate": r"(sampl(e|ing)(rate|freq|frequency)|fs|sr|rate)(hz)?",
    "interval": r"dt|deltat|sampl(e|ing)(interval|period)|timestep",
    "samples_per_rev": r"(samples|points)(per)?rev(olution)?|spr",
    "measured_at": r"timestamp|(start|measurement|acquisition)?(date|datetime)|measuredat|start(time)?",
    "clock": r"time",
}
_PATTERN = re.compile("|".join(f"(?P<{fact}>{spellings})" for fact, spellings in _KEYS.items()))
# The units that a number may be given in, with their size in the first.
_SIZES = {
    "rpm": {"rpm": 1.0, "cpm": 1.0, "rmin": 1.0, "1min": 1.0, "min1": 1.0, "hz": 60.0, "rps": 60.0},
    "sample_rate": {"hz": 1.0, "ss": 1.0, "sps": 1.0, "sampless": 1.0, "khz": 1e3, "kss": 1e3},
    "interval": {"s": 1.0, "sec": 1.0, "ms": 1e-3, "us": 1e-6, "\u03bcs": 1e-6},
    "samples_per_rev": {},
}


@lru_cache(maxsize=4096)
def fact_named(label: str) -> str | None:
    found = _PATTERN.fullmatch(key(name_and_unit(label)[0]))
    return found.lastgroup if found else None


class Facts:
    """The pairs that mean something here; the others are ignored."""

    def __init__(self, pairs: Iterable[tuple[str, str]], mark: DecimalMark = ".") -> None:
        self._mark: DecimalMark = mark
        self._pairs = {fact: (label, tidy(text)) for label, text in pairs if (fact := fact_named(label))}

    def text(self, fact: str) -> str | None:
        return self._pairs.get(fact, ("", ""))[1] or None

    def quantity(self, fact: str) -> float | None:
        """In rpm, Hz or seconds. NaN where the file marks it as missing."""
        if fact not in self._pairs:
            return None
        label, text = self._pairs[fact]
        if is_missing(text.split(" ")[0]):
            return math.nan
        digits = re.split(r"(?<=\d)(?= ?[^\d .,'eE+-]| 1/|$)", text + " ", maxsplit=1)[0]
        unit = key(text[len(digits) :] or name_and_unit(label)[1] or "")
        value = number(digits, self._mark)
        if value is None or not 0 <= value < math.inf or (unit and unit not in _SIZES[fact]):
            raise InputError(f"cannot read {tidy(label)} from {text!r:.60}")
        return value * _SIZES[fact].get(unit, 1.0)

    def describe(self, channels: Sequence[FileChannel], date_order: DateOrder | None) -> Record:
        """The channels as a record, with these facts wherever a channel states none of its own."""
        rpm, interval, per_rev = map(self.quantity, ("rpm", "interval", "samples_per_rev"))
        rate = self.quantity("sample_rate") or (1 / interval if interval else None)
        lost = rpm is not None and math.isnan(rpm)
        units = {"signal": self.text("unit"), "time": self.text("time_unit")}
        described = [
            replace(
                channel,
                unit=channel.unit or units.get(purpose(channel.name, channel.unit)),
                sample_rate_hz=channel.sample_rate_hz or (rate if rate and rate > 0 else None),
                samples_per_rev=round(per_rev) if per_rev and per_rev > 0 else None,
                rpm=None if lost else rpm,
                speed_lost=lost,
            )
            for channel in channels
        ]
        when, clock = self.text("measured_at") or "", self.text("clock") or ""
        if ":" in clock and ":" not in when:
            when = f"{when} {clock}".strip()
        return Record(described, self.text("machine"), timestamp(when, date_order), self.text("point"))
