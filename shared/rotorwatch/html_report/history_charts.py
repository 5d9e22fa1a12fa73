"""Charts of a point over all its readings."""

from collections.abc import Iterator

import numpy as np

from rotorwatch.html_report.figures import AMBER, GREY, RED, Chart, chart, dots, line, top_order
from rotorwatch.html_report.history import History
from rotorwatch.signals.spectra import ORDERS, REVOLUTIONS
from rotorwatch.signals.units import detector
from rotorwatch.verdicts.wording import figure

_STATE_COLOURS = {"healthy": "#2e7d32", "fault": RED, "bad_signal": AMBER}


def history_charts(history: History) -> Iterator[Chart]:
    if history.count < 2:
        return
    yield _trend(history)
    rows = [(index, row) for index, row in history.waterfall.kept if row is not None]
    if len(rows) > 1:
        highest = np.max([row for _, row in rows], axis=0)
        shown = slice(0, int(top_order(highest) * REVOLUTIONS))
        step = float(highest.max()) * 3 / max(len(rows), 6) or 1.0
        traces = [
            line(ORDERS[shown], row[shown] + i * step, f"reading {index}", hoverinfo="x+name")
            for i, (index, row) in enumerate(rows)
        ]
        ticks = range(0, len(rows), -(-len(rows) // 8))
        axis = {"tickvals": [i * step for i in ticks], "ticktext": [rows[i][0] for i in ticks]}
        unit = history.point.unit
        title = f"Waterfall (highest peak {figure(float(highest.max()))} {unit} {detector(unit)})"
        yield chart(title, traces, "order", "reading", yaxis=axis, showlegend=False)


def _trend(history: History) -> Chart:
    """An even sample of the readings, and the worst of each verdict, so that a lone fault still shows."""
    readings = dict(history.trend.kept) | {tally.worst_at: tally.worst for tally in history.tallies.values()}
    index, shown = zip(*sorted(readings.items()), strict=True)
    unit, axial = history.point.unit, history.point.acts_as == "axial"
    levels = [r.position if axial else r.overall and r.overall.value for r in shown]
    colours = [_STATE_COLOURS.get(reading.state, GREY) for reading in shown]
    times = [
        reading.measured_at.isoformat(" ", "seconds") if reading.measured_at else "" for reading in shown
    ]
    traces = [dots(index, np.array(levels, float), "position" if axial else "overall", colours, text=times)]
    if not axial:
        traces.append(line(index, [r.one_x.amplitude if r.one_x else np.nan for r in shown], "1X"))
    limits = history.point.limits
    if limits:
        for name, level, colour in (("alert", limits.alert, AMBER), ("danger", limits.danger, RED)):
            traces.append(
                line([0, index[-1]], [level] * 2, name, line={"color": colour, "dash": "dash", "width": 1})
            )
    y_title = unit if axial else f"{unit} {detector(unit)}"
    return chart(
        "Trend (red: fault)", traces, "reading, in input order", y_title, yaxis={"rangemode": "tozero"}
    )
