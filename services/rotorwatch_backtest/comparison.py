"""Two backtests' alerts, side by side."""

from collections import defaultdict
from collections.abc import Sequence

from rotorwatch_backtest.cloud import PastAlert

Match = tuple[PastAlert | None, PastAlert | None]


def matched(first: Sequence[PastAlert], second: Sequence[PastAlert]) -> list[Match]:
    """By date. Alerts of one machine and condition that stood at the same time are the same alert."""
    others = defaultdict(list)
    for alert in second:
        others[alert.machine, alert.condition].append(alert)
    matches: list[Match] = []
    for alert in first:
        alike = others[alert.machine, alert.condition]
        index = next((i for i, other in enumerate(alike) if _overlap(alert, other)), None)
        matches.append((alert, None if index is None else alike.pop(index)))
    matches += [(None, alert) for left in others.values() for alert in left]
    return sorted(matches, key=lambda match: min(alert.opened_at for alert in match if alert))


def _overlap(a: PastAlert, b: PastAlert) -> bool:
    return all(x.ended_at is None or y.opened_at <= x.ended_at for x, y in ((a, b), (b, a)))


def difference(match: Match, names: Sequence[str]) -> str:
    """What the second settings changed, in words. Empty for nothing."""
    first, second = match
    if not (first and second):
        return f"only with {names[not first]}"
    words = []
    if later_s := (second.opened_at - first.opened_at).total_seconds():
        words.append(f"opened {_sooner_or_later(later_s)}")
    if not (first.first_notified_at and second.first_notified_at):
        if first.first_notified_at or second.first_notified_at:
            words.append("notified" if second.first_notified_at else "not notified")
    elif (told_s := (second.first_notified_at - first.first_notified_at).total_seconds()) not in (0, later_s):
        words.append(f"notified {_sooner_or_later(told_s)}")
    if first.peak_grade != second.peak_grade:
        words.append(f"peak grade {second.peak_grade}, not {first.peak_grade}")
    if first.faults != second.faults:
        words.append(f"named {' then '.join(second.faults).replace('_', ' ')}")
    if first.ended_at != second.ended_at:
        both = first.ended_at and second.ended_at and (second.ended_at - first.ended_at).total_seconds()
        words.append(
            f"ended {_sooner_or_later(both)}" if both else "ended" if second.ended_at else "never ended"
        )
    return f"with {names[1]}: {'; '.join(words)}" if words else ""


def _sooner_or_later(seconds: float) -> str:
    units = [(86_400, "d"), (3600, "h"), (60, "min")]
    size, unit = next((each for each in units if abs(seconds) >= 2 * each[0]), (1, "s"))
    return f"{abs(seconds) / size:.3g} {unit} {'later' if seconds > 0 else 'sooner'}"
