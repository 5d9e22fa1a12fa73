"""Which of the discriminator's names stand, and on which lines. Rules only veto or rank what it names."""

from collections.abc import Callable, Mapping, Sequence
from math import hypot, remainder

from rotorwatch.monitor.rotor import tuning
from rotorwatch.monitor.rotor.peaks import Peak
from rotorwatch.verdicts.catalogue import FaultType

Scores = Mapping[FaultType, float]
Support = dict[FaultType, list[Peak]]

MOVE_ONE_X = ("rub", "looseness", "misalignment")
"""A moved 1X beside one of these may be its work, so it is at least as serious as the imbalance."""
ONE_LINE: tuple[FaultType, ...] = ("oil_whirl", "oil_whip", "surge")
_CONTACT: tuple[FaultType, ...] = ("rub", "looseness")
_BACKWARD = -tuning.CLEAR_PRECESSION
"""An oil film only drives forward."""

COULD_MAKE: dict[FaultType, Callable[[Peak], bool]] = {
    "imbalance": lambda p: p.harmonic == 1,
    "misalignment": lambda p: 2 <= p.harmonic <= 4,
    "rub": lambda p: p.harmonic != 1 and (p.locked or p.precession < _BACKWARD),
    "looseness": lambda p: p.harmonic != 1 and (p.locked or p.order < 2),
    "surge": lambda p: tuning.LOWEST_SURGE_ORDER < p.order < tuning.HIGHEST_SURGE_ORDER,
    "oil_whip": lambda p: (
        tuning.LOWEST_WHIP_ORDER < p.order < tuning.HIGHEST_WHIRL_ORDER and p.precession >= _BACKWARD
    ),
    "oil_whirl": lambda p: (
        tuning.LOWEST_WHIRL_ORDER < p.order < tuning.HIGHEST_WHIRL_ORDER and p.precession >= _BACKWARD
    ),
}


def chosen(scores: Scores, peaks: Sequence[Peak], partners: Sequence[Peak] | None) -> Support:
    """The weightiest first. A pair has one set of scores, and each probe gives its own peaks."""
    paired = partners is not None
    named: Support = {}
    doubtful: Support = {}
    for kind, could_make in COULD_MAKE.items():
        if (score := scores[kind]) >= tuning.LIKELIEST:
            lines = (
                _of_a_bounce(scores, peaks, partners)
                if partners is not None and kind == "rub"
                else list(filter(could_make, peaks))
            )
            # A rub that cuts off the orbit may show mostly in 1X, with harmonics too small to raise it alone.
            if lines and (lines[0].material > 1 or (kind == "rub" and _has_moved(peaks))):
                (named if score >= tuning.NAMED else doubtful)[kind] = lines
    if peaks and peaks[0].order < tuning.LOWEST_SURGE_ORDER:
        for found in named, doubtful:  # the flank of a drift or a step is no line
            if "surge" in found and found["surge"][0].excess < tuning.SIDE_EFFECT * peaks[0].excess:
                del found["surge"]
    if not named:
        named = _likeliest(scores, doubtful, peaks, partners or ())
    if scores["unknown"] >= tuning.NAMED:  # contact can make almost any line, and so can something unknown
        least = min(scores["unknown"], tuning.SURE)
        named = {kind: lines for kind, lines in named.items() if kind not in _CONTACT or scores[kind] > least}
    return _together(scores, named, paired=paired) if len(named) > 1 else named


def _has_moved(peaks: Sequence[Peak]) -> bool:
    return any(peak.harmonic == 1 and peak.material > 1 for peak in peaks)


def _of_a_bounce(scores: Scores, peaks: Sequence[Peak], partners: Sequence[Peak]) -> list[Peak]:
    """A bouncing rotor has lines anywhere, so on a pair a rub has all that no other name has."""
    if scores["rub"] <= scores["unknown"]:
        return list(filter(COULD_MAKE["rub"], peaks))
    others = [COULD_MAKE[kind] for kind in ONE_LINE if scores[kind] >= tuning.NAMED] + [
        COULD_MAKE["imbalance"]
    ]
    lines = [p for p in peaks if COULD_MAKE["rub"](p) or not any(could(p) for could in others)]
    return lines or (list(peaks) if any(peak.harmonic != 1 for peak in partners) else [])


def _likeliest(scores: Scores, doubtful: Support, peaks: Sequence[Peak], partners: Sequence[Peak]) -> Support:
    """Where rivals have split the score, or only the partner shows the lines of the pair's verdict."""
    best = max(doubtful, key=scores.__getitem__, default=None)
    if best and scores[best] >= scores["unknown"]:
        return {best: doubtful[best]}
    best = max(scores, key=scores.__getitem__)
    if best in MOVE_ONE_X and scores[best] >= tuning.NAMED and any(map(COULD_MAKE[best], partners)):
        return {best: list(peaks)} if peaks and peaks[0].material > 1 else {}
    return {}


def _together(scores: Scores, named: Support, *, paired: bool) -> Support:
    if "oil_whip" in named:
        named.pop("oil_whirl", None)
    if "oil_whirl" in named and all(_is_anothers(peak, scores, named) for peak in named["oil_whirl"]):
        del named["oil_whirl"]
    if "imbalance" in named and any(
        _moves(named["imbalance"][0], named[kind]) for kind in MOVE_ONE_X if kind in named
    ):
        del named["imbalance"]
    if "imbalance" in named and not paired:
        one_x = named["imbalance"][0]
        named = {kind: lines for kind, lines in named.items() if not _is_distortion(lines, one_x)}
    named = {
        kind: lines for kind, lines in named.items() if _stands_beside(kind, scores, named, paired=paired)
    }
    for kind in _CONTACT if "misalignment" in named else ():
        if kind in named:  # misalignment's 2X is no evidence of anything else
            named[kind] = [peak for peak in named[kind] if peak.harmonic != 2] or named[kind]
    weights = {kind: scores[kind] * hypot(*(peak.excess for peak in lines)) for kind, lines in named.items()}
    if "imbalance" in named:  # a rub is the more urgent, and may have moved 1X by any amount
        weights["imbalance"] *= 0 if "rub" in named else tuning.IMBALANCE_WEIGHT
    return dict(sorted(named.items(), key=lambda item: -weights[item[0]]))


def _is_anothers(peak: Peak, scores: Scores, named: Support) -> bool:
    """Whether a line in whirl's range is a small harmonic of a surge, or a likelier rub's exact half."""
    if "surge" in named:
        surge = named["surge"][0]
        small = peak.amplitude < tuning.SIDEBAND_SHARE * surge.amplitude
        if small and abs(remainder(peak.order, surge.order)) < peak.doubt:
            return True
    exact = abs(peak.order - 0.5) < tuning.EXACTLY_LOCKED
    return exact and "rub" in named and scores["rub"] > scores["oil_whirl"]


def _moves(one_x: Peak, peaks: Sequence[Peak]) -> bool:
    return one_x.excess < tuning.SIDE_EFFECT * peaks[0].excess


def _is_distortion(peaks: Sequence[Peak], one_x: Peak) -> bool:
    small = hypot(*(peak.excess for peak in peaks)) < tuning.DISTORTION * one_x.excess
    return small and all(peak.harmonic > 1 for peak in peaks)


def _stands_beside(kind: FaultType, scores: Scores, named: Support, *, paired: bool) -> bool:
    """Beside a likelier name a fault needs a higher score; still higher with no line of its own."""
    likelier = {peak for other, lines in named.items() if scores[other] > scores[kind] for peak in lines}
    if not likelier:
        return True
    own = any(peak.material > 1 and peak not in likelier for peak in named[kind])
    if kind in ONE_LINE and own:  # too dangerous to leave out
        return True
    return scores[kind] >= (tuning.BESIDE[paired] if own or kind == "misalignment" else tuning.SURE)
