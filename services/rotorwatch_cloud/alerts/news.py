"""An acknowledgement, shelf or closing covers what that person was shown, and no more."""

from rotorwatch_cloud.alerts.alert import Alert, Condition, Covered

QUIET_RETURN_S = 3600.0
"""What is back within this time is chatter: it pages nobody, and an acknowledgement stands."""


def news_of(alert: Alert, condition: Condition) -> str | None:
    """A sentence, if the condition has a new part or, since someone answered, is markedly worse."""
    if (covered := alert.covered) is None:  # release 0.1.0 did not keep it
        return None
    if new := [name for name in condition.names if name not in covered["names"]]:
        return f"New: {', '.join(new)}."
    for what, size in condition.sizes.items() if alert.answered else ():
        if 0 < (before := covered["sizes"].get(what, 0.0)) * size.marked <= size.value:
            return f"Markedly worse: {what} is {size.value / before:.1f} times what it was."
    return None


def cover(alert: Alert, condition: Condition, *, afresh: bool = False) -> None:
    """Note what the alert now shows. Sizes stand still once someone has answered."""
    before, at = alert.covered, condition.last_seen_at
    if before is None or afresh:
        before = Covered(names={}, sizes={})
    names = {name: seen_at for name, seen_at in before["names"].items() if at - seen_at <= QUIET_RETURN_S}
    sizes = {what: size.value for what, size in condition.sizes.items()}
    for what in sizes.keys() & before["sizes"].keys():
        sizes[what] = before["sizes"][what] if alert.answered else max(before["sizes"][what], sizes[what])
    alert.covered = Covered(names=names | dict.fromkeys(condition.names, at), sizes=sizes)
