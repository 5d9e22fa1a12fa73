"""The health index: 100 is best. A machine's is its worst point's, capped by its grade."""

from rotorwatch_cloud.store.layout import PointLayout

GRADE_CAPS = (100.0, 80.0, 60.0, 40.0, 20.0)
AT_ALERT, AT_DANGER = GRADE_CAPS[3], GRADE_CAPS[4]
"""The edge grades 3 at the alert limit and 4 at danger, so level and grade agree there."""


def point_index(level: float, point: PointLayout) -> float:
    """Straight lines from 100 at the baseline to 40 at alert and 20 at danger; then 20 x danger / level.

    Without limits it is 100 x baseline / level. Without a baseline, half the alert limit stands in.
    """
    level, alert, danger = abs(level), point["alert"], point["danger"]
    if alert is None or danger is None:
        baseline = point["baseline"] or 0.0
        return 100.0 * baseline / level if 0 < baseline < level else 100.0
    if level >= danger:
        return AT_DANGER * danger / level
    if level >= alert:
        return AT_ALERT - (AT_ALERT - AT_DANGER) * (level - alert) / (danger - alert)
    baseline = point["baseline"] or alert / 2
    return (
        100.0 if level <= baseline else 100.0 - (100.0 - AT_ALERT) * (level - baseline) / (alert - baseline)
    )
