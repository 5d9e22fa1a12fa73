"""Charts of a point over all its readings."""

from collections.abc import Iterator

import numpy as np

from rotorwatch.html_report.history import History
from rotorwatch.plots.figures import AMBER, GREY, RED, Chart, chart, dots, line
from rotorwatch.plots.record import symbol
from rotorwatch.plots.spectra import waterfall
from rotorwatch.signals.units import detector

_STATE_COLOURS = {"healthy": "#2e7d32", "fault": RED, "bad_signal": AMBER}


def history_charts(history: History) -> Iterator[Chart]:
    if history.count < 2:
        return
    yield _trend(history)
    rows = [(str(index), 1.0, row) for index, row in history.waterfall.kept if row is not None]
    if len(rows) > 1:
        unit = history.point.unit
        yield waterfall(rows, f"{symbol(unit)} {detector(unit)}", "order", "reading")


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
    y_title = symbol(unit) if axial else f"{symbol(unit)} {detector(unit)}"
    return chart(
        "Trend (red: fault)", traces, "reading, in input order", y_title, yaxis={"rangemode": "tozero"}
    )
