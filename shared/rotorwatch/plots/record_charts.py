"""Every plot that one record allows."""

import numpy as np

from rotorwatch.plots.envelope import envelope, has_envelope
from rotorwatch.plots.figures import BLACK, MAX_CHART_POINTS, Chart, chart, dots, line
from rotorwatch.plots.pairs import pair_charts
from rotorwatch.plots.record import Record
from rotorwatch.plots.spectra import order_spectrum, whole_band
from rotorwatch.signals.spectra import REVOLUTIONS


def _waveform(record: Record, title: str, length: int | None = None) -> Chart:
    samples, rate_hz = record.waveform.samples[:length], record.rate_hz
    times = np.arange(len(samples)) * (1000 / rate_hz if rate_hz else 1)
    traces = [line(times, samples, "signal")]
    at = np.round(record.keyphasor).astype(int)
    if 0 < len(at := at[at < len(samples)]) <= 4 * REVOLUTIONS:
        traces.append(dots(times[at], samples[at], "keyphasor", BLACK))
    return chart(title, traces, "ms" if rate_hz else "sample", record.symbol)


def record_charts(record: Record, healthy: Record | None = None) -> dict[str, Chart]:
    """By kind, in the order to show them. `healthy` is drawn behind it where that helps."""
    charts: dict[str, Chart] = {}
    with np.errstate(all="ignore"):  # a bad signal is drawn as it is
        turning = record.turning and record.point.acts_as != "axial"
        if turning:
            charts["spectrum"] = order_spectrum(record)
        charts["waveform"] = _waveform(record, "Waveform")
        if len(record.waveform.samples) > 4 * MAX_CHART_POINTS:
            charts["waveform_start"] = _waveform(
                record, "The waveform's start, sample by sample", MAX_CHART_POINTS
            )
        charts |= pair_charts(record, healthy)
        sound = record.rate_hz and record.measured.problems.get(0) != "not_finite"
        if sound and (not turning or record.point.acts_as == "casing"):
            charts["whole_band"] = whole_band(record, healthy)
        if has_envelope(record):
            charts["envelope"] = envelope(record)
    return charts
