"""What the names and units that people give their channels mean."""

import re
import unicodedata
from functools import lru_cache
from typing import Literal

from rotorwatch.formats.limits import MAX_CELL_CHARACTERS
from rotorwatch.signals.units import Unit

Purpose = Literal["signal", "time", "speed", "keyphasor", "record"]

# Spellings as `_spelling` leaves them, with the unit they are read in and their size in it.
_VIBRATION: dict[str, tuple[Unit, float]] = {
    spelling: meaning
    for spellings, meaning in dict[str, tuple[Unit, float]]({
        "um micron microns micrometer micrometers micrometre micrometres": ("um", 1.0),
        "mm": ("um", 1e3),
        "m": ("um", 1e6),
        "mil mils thou": ("mil", 1.0),
        "in inch inches": ("mil", 1e3),
        "mm/s mms mmps": ("mm/s", 1.0),
        "um/s": ("mm/s", 1e-3),
        "cm/s": ("mm/s", 10.0),
        "m/s": ("mm/s", 1e3),
        "in/s ips inch/s": ("in/s", 1.0),
        "g gs gn": ("g", 1.0),
        "mg": ("g", 1e-3),
        "m/s2 m/s/s ms2 mps2": ("m/s2", 1.0),
        "mm/s2": ("m/s2", 1e-3),
        "cm/s2": ("m/s2", 1e-2),
        "in/s2": ("m/s2", 0.0254),
    }).items()
    for spelling in spellings.split()
}  # fmt: skip
_SECONDS = {"s": 1.0, "second": 1.0, "seconds": 1.0, "ms": 1e-3, "us": 1e-6, "ns": 1e-9, "min": 60.0}
_OTHER_UNITS = re.compile(r"m?v|volts?|[km]?pa|bar|psi|(°|deg|u)[cf]|deg|%|[km]w|nm|k?hz|rpm|counts?|revs?")
# After a name and without brackets these are more often "vertical", "inboard" or part of a tag. So is G.
_NEEDS_BRACKETS = {"v", "m", "in", "min", "rev"}

_PURPOSES: dict[Purpose, re.Pattern[str]] = {
    "time": re.compile(r"t|(elapsed|relative|sample|date)?time(s|stamp)?|seconds|elapsed|zeit|xaxisvalue"),
    "speed": re.compile(r"(shaft|rotor|motor|running|machine|sample|rotational|rotating)?(speed|rpm)"),
    "keyphasor": re.compile(
        r".*(keyph|tacho|onceper).*|(kph?|kt|key|tach|trigger|pulses?|1ppr)(pulses?|signal)?\d*v?"
    ),
    "record": re.compile(r"(record|segment|capture|waveform)(id|no|number|index)|record|segment"),
}
_GENERIC = re.compile(
    r"[xy0]|values?|amp(litude)?|signals?|samples?|data\d*|wave(form)?s?|vib(ration)?|yaxisvalue|arr0|none"
    r"|disp(lacement)?|vel(ocity)?|acc(el|eleration)?|untitled"
)


def tidy(text: str) -> str:
    """One printable line, the same however its accents, spaces and brackets were typed."""
    text = text[:MAX_CELL_CHARACTERS]
    if text.isascii() and text.isprintable():
        return " ".join(text.split())
    text = re.sub(r"\x1b\[[\d;]*m", "", text)
    words = unicodedata.normalize("NFKC", text).split()
    return "".join(c for c in " ".join(words) if c.isprintable()).strip()


@lru_cache(maxsize=4096)
def key(text: str) -> str:
    """A name without case, spaces or punctuation, for comparing."""
    return re.sub(r"[\W_]", "", text).casefold()


@lru_cache(maxsize=256)
def _spelling(unit: str) -> str:
    text = tidy(unit).casefold()
    text = re.sub(r"[ ,_]+(p-?p|pk-?pk|0?-?pk|peak(.to.peak)?|rms)$", "", text)
    # A Windows code page's micro, degree and square signs arrive as the replacement character.
    text = re.sub("\ufffd$", "2", text).replace("\ufffd", "u").replace("\u03bc", "u")
    text = re.sub(r"_(per_)?(?=s)", "/", text)
    return re.sub(r"secs?\b|sec(?=2)", "s", re.sub(r"[\s()\[\]^'*.-]", "", text))


def vibration_unit(unit: str | None) -> tuple[Unit, float] | None:
    """The unit that values written in `unit` are read in, and the factor that takes them there."""
    return _VIBRATION.get(_spelling(unit or ""))


def seconds_in(unit: str | None) -> float | None:
    return _SECONDS.get(_spelling(unit or ""))


def is_unit(text: str) -> bool:
    return bool(vibration_unit(text) or seconds_in(text) or _OTHER_UNITS.fullmatch(_spelling(text)))


@lru_cache(maxsize=4096)
def name_and_unit(label: str) -> tuple[str, str | None]:
    """Split "VT-1 (um)", "VT-1 [um]" or "accel_g"."""
    label = tidy(label)
    if bracketed := re.fullmatch(r"(.*)[(\[]([^()\[\]]*)[)\]]", label):
        name, unit = bracketed.groups()
        return (name.rstrip(" _"), unit.strip()) if is_unit(unit) else (label, None)
    for gap in re.finditer(r"(?<=\w)( in | / |[ _/])(?=.{1,12}$)", label):
        name, unit = label[: gap.start()], label[gap.end() :]
        if seconds_in(unit) and purpose(name, None) != "time":
            continue
        if unit == "G" and names_a_point(name):
            continue
        if is_unit(unit) and unit.casefold() not in _NEEDS_BRACKETS:
            return name, unit
    return label, None


@lru_cache(maxsize=4096)
def purpose(name: str | None, unit: str | None) -> Purpose:
    for found, pattern in _PURPOSES.items():
        if pattern.fullmatch(key(name or "")) and (found == "keyphasor" or not vibration_unit(unit)):
            return found
    if seconds_in(unit):
        return "time"
    return "speed" if key(unit or "") == "rpm" else "signal"


def names_a_point(name: str | None) -> bool:
    """False for "value", "amplitude" and the like, which say nothing of where the sensor is."""
    return bool(name and not _GENERIC.fullmatch(key(name)))
