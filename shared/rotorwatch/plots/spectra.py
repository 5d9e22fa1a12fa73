"""Spectra of a record: in orders against the baseline, over the whole band, and as a waterfall."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from rotorwatch.plots.figures import GREY, RED, Chart, Trace, chart, dots, line, marks, short, top_order
from rotorwatch.plots.rates import known_rates
from rotorwatch.plots.record import Record
from rotorwatch.signals.spectra import ORDERS, REVOLUTIONS, Amplitudes, hann
from rotorwatch.verdicts.wording import figure

MAX_CHARTED_SAMPLES = 1 << 20


def evidence_dots(
    record: Record, spectrum: str, orders: NDArray[np.floating], amplitudes: NDArray[np.floating]
) -> list[Trace]:
    """Each line of evidence, marked on the peak that it stands for."""
    found = sorted(
        {line.order for line in record.evidence if line.spectrum == spectrum and line.order <= orders[-1]}
    )
    heights = [np.max(amplitudes, where=np.abs(orders - order) < 0.05, initial=0) for order in found]
    text = {"text": [f"{order:.2f}X" for order in found], "textposition": "top center", "cliponaxis": False}
    x = np.multiply(found, record.axis[0])
    return [dots(x, heights, "evidence", RED, mode="markers+text", **text)] * bool(found)


def order_spectrum(record: Record) -> Chart:
    amplitudes, (per_order, x_title) = record.amplitudes, record.axis
    other, other_title = (ORDERS, "X") if record.in_hz else (ORDERS * record.shaft_hz, " Hz")
    hover = f"%{{y:.3~r}} {record.symbol}, %{{customdata:.4~r}}{other_title}<extra></extra>"
    traces = [
        line(ORDERS * per_order, amplitudes, "this record", customdata=short(other), hovertemplate=hover),
        *evidence_dots(record, "direct", ORDERS, amplitudes),
    ]
    title = "Spectrum"
    if record.baseline:
        healthy = record.baseline.amplitudes * record.gain
        traces.insert(0, line(ORDERS * per_order, healthy, "baseline", GREY, fill="tozeroy"))
        title = f"Spectrum against the baseline of {record.baseline.rpm:.0f} rpm"
    rates = known_rates(record.machine, record.point, record.shaft_hz)
    top = max([top_order(amplitudes), *(e.order + 0.75 for e in record.evidence if e.spectrum == "direct")])
    return chart(
        title,
        traces,
        x_title,
        record.amplitude_title,
        xaxis={"range": [0, min(top, 16) * per_order]},
        yaxis={"range": [0, 1.2 * max(max(trace["y"]) for trace in traces)]},
        shapes=marks((name, order * per_order) for name, order in rates.items() if order < ORDERS[-1]),
    )


def whole_band(record: Record, healthy: Record | None = None) -> Chart:
    def trace(of: Record, name: str, *colour: str) -> Trace:
        samples = of.waveform.samples[:MAX_CHARTED_SAMPLES]
        amplitudes = np.abs(np.fft.rfft((samples - samples.mean()) * hann(len(samples))))
        return line(np.fft.rfftfreq(len(samples), 1 / of.rate_hz), amplitudes * of.gain, name, *colour)

    traces = [trace(record, "this record")]
    if healthy and healthy.rate_hz:
        traces.insert(0, trace(healthy, "healthy reference", GREY))
    if beyond := [each for each in record.evidence if each.spectrum == "direct" and each.order > ORDERS[-1]]:
        traces.append(
            dots([each.hz for each in beyond], [each.amplitude for each in beyond], "evidence", RED)
        )
    rates = known_rates(record.machine, record.point, record.shaft_hz) if record.turning else {}
    # The low ones would crowd at the left, and the order spectrum has them.
    high = [(name, order * record.shaft_hz) for name, order in rates.items() if order >= ORDERS[-1]]
    shapes = marks(rate for rate in high if rate[1] < record.rate_hz / 2)
    return chart("Spectrum of the whole band", traces, "Hz", record.amplitude_title, shapes=shapes)


def waterfall(
    rows: Sequence[tuple[str, float, Amplitudes]], amplitude_title: str, x_title: str, y_title: str
) -> Chart:
    """Each row is its label, what one order is on the axis, and its order spectrum. The first is lowest."""
    highest = np.max([row for _, _, row in rows], axis=0)
    shown = slice(0, int(top_order(highest) * REVOLUTIONS))
    step = float(highest.max()) * 3 / max(len(rows), 6) or 1.0
    traces = [
        line(ORDERS[shown] * per_order, row[shown] + i * step, label, hoverinfo="x+name")
        for i, (label, per_order, row) in enumerate(rows)
    ]
    ticks = range(0, len(rows), -(-len(rows) // 8))
    axis = {"tickvals": [i * step for i in ticks], "ticktext": [rows[i][0] for i in ticks]}
    title = f"Waterfall (highest peak {figure(float(highest.max()))} {amplitude_title})"
    return chart(title, traces, x_title, y_title, yaxis=axis, showlegend=False)
