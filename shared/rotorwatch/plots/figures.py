"""Plotly figures of bounded size. Plotly reads labels as markup, so a user's name must be escaped."""

from collections.abc import Iterable
from html import escape
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from rotorwatch.signals.spectra import ORDERS

MAX_CHART_POINTS = 2048
SIGNAL, GREY, RED, AMBER, BLACK = "#1f5fa8", "#9aa5b1", "#c62828", "#c77700", "#111111"

Trace = dict[str, Any]


class Chart(NamedTuple):
    title: str
    figure: dict[str, Any]
    note: str = ""


def short(values: ArrayLike) -> list[float]:
    return [float(f"{value:.5g}") for value in np.asarray(values).tolist()]


def line(x: ArrayLike, y: ArrayLike, name: str, colour: str = SIGNAL, **more: Any) -> Trace:
    """A long series keeps each stretch's lowest and highest value, so no peak is lost."""
    x, y = np.asarray(x), np.asarray(y)
    if len(y) > MAX_CHART_POINTS:
        width = -(-2 * len(y) // MAX_CHART_POINTS)
        stretches = np.pad(y, (0, -len(y) % width), mode="edge").reshape(-1, width)
        starts = np.arange(len(stretches)) * width
        kept = np.unique([starts + stretches.argmin(axis=1), starts + stretches.argmax(axis=1)])
        x, y = x[kept], y[kept]
    return {
        "x": short(x),
        "y": short(y),
        "name": name,
        "mode": "lines",
        "line": {"color": colour, "width": 1.2},
    } | more


def dots(x: ArrayLike, y: ArrayLike, name: str, colour: str | list[str], **more: Any) -> Trace:
    return {
        "x": short(x),
        "y": short(y),
        "name": name,
        "mode": "markers",
        "marker": {"color": colour, "size": 6},
    } | more


def chart(title: str, traces: list[Trace], x_title: str, y_title: str, **layout: Any) -> Chart:
    for axis, text in (("xaxis", x_title), ("yaxis", y_title)):
        layout[axis] = {"title": {"text": text}, "automargin": True, "zeroline": False} | layout.get(axis, {})
    return Chart(title, {"data": traces, "layout": layout})


def marks(places: Iterable[tuple[str, float]], colour: str = GREY) -> list[dict[str, Any]]:
    """Upright, named lines across a chart, for its `shapes`."""
    return [
        {
            "type": "line",
            "x0": x,
            "x1": x,
            "yref": "paper",
            "y0": 0,
            "y1": 1,
            "layer": "below",
            "line": {"color": colour, "width": 1, "dash": "dot"},
            "label": {
                "text": escape(name, quote=False),
                "textposition": "end",
                "xanchor": "right",
                "yanchor": "top",
            },
        }
        for name, x in places
    ]


def top_order(amplitudes: NDArray[np.floating]) -> float:
    """Where the first view ends: past the last line that can be seen."""
    return float(np.clip(ORDERS[amplitudes >= 0.03 * amplitudes.max()].max(initial=0) + 0.75, 4.5, 16))
