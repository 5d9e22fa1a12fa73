"""Charts of one record: the evidence for its verdict."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import ArrayLike

from rotorwatch.errors import InputError
from rotorwatch.formats.assembly.description import overridden
from rotorwatch.formats.options import SignalOptions
from rotorwatch.html_report.figures import (
    AMBER,
    GREY,
    MAX_CHART_POINTS,
    RED,
    SIGNAL,
    Chart,
    Trace,
    chart,
    dots,
    line,
    short,
    top_order,
)
from rotorwatch.html_report.history import Example, History
from rotorwatch.monitor.bearing.survey import HARMONICS, defect_orders
from rotorwatch.monitor.measure.channel import pairing_of
from rotorwatch.monitor.measure.measurement import measure
from rotorwatch.signals.envelope import RAW, WHITENED, band_envelopes, usable_bands
from rotorwatch.signals.orbits import full_spectrum
from rotorwatch.signals.spectra import ORDERS, REVOLUTIONS, hann
from rotorwatch.signals.units import detector, detector_gain, quantity
from rotorwatch.signals.waveform import Waveform
from rotorwatch.verdicts.reading import Evidence, Reading

MAX_CHARTED_SAMPLES = 1 << 20
ORBIT_REVOLUTIONS = 8


def _labels(reading: Reading, spectrum: str, x: ArrayLike, y: ArrayLike) -> list[Trace]:
    """Each line of evidence, marked on the peak that it stands for."""
    lines: list[Evidence] = [e for f in reading.faults for e in f.evidence if e.spectrum == spectrum]
    orders = sorted({each.order for each in lines})
    heights = [np.max(y, where=np.abs(np.asarray(x) - order) < 0.05, initial=0) for order in orders]
    text = {"text": [f"{order:.2f}X" for order in orders], "textposition": "top center", "cliponaxis": False}
    return [dots(orders, heights, "evidence", RED, mode="markers+text", **text)] * bool(orders)


def _rate_hz(waveform: Waveform) -> float:
    return waveform.sample_rate_hz or (waveform.samples_per_rev or 0) * (waveform.rpm or 0) / 60


def _amplitude(waveform: Waveform) -> str:
    return f"{waveform.unit} {detector(waveform.unit)}"


def _waveform(waveform: Waveform, title: str, length: int | None = None) -> Chart:
    samples, rate_hz = waveform.samples[:length], _rate_hz(waveform)
    times = np.arange(len(samples)) * (1000 / rate_hz if rate_hz else 1)
    traces = [line(times, samples, "signal")]
    marks = waveform.marks
    if waveform.samples_per_rev and waveform.keyphased:
        marks = np.arange(0.0, len(samples), waveform.samples_per_rev)
    if marks is not None and len(marks := marks[marks < len(samples)]) <= 4 * REVOLUTIONS:
        at = np.clip(np.round(marks).astype(int), 0, len(samples) - 1)
        traces.append(dots(times[at], samples[at], "keyphasor", "#111"))
    return chart(title, traces, "ms" if rate_hz else "sample", waveform.unit)


def _order_spectrum(history: History, reading: Reading, waveform: Waveform) -> Chart:
    gain = detector_gain(waveform.unit)
    amplitudes = measure([waveform]).amplitudes[0] * gain
    hover: Trace = {
        "customdata": short(ORDERS * (reading.rpm or 0) / 60),
        "hovertemplate": "%{x:.2f}X, %{customdata:.1f} Hz: %{y}",
    }
    traces = [
        line(ORDERS, amplitudes, "this record", **hover),
        *_labels(reading, "direct", ORDERS, amplitudes),
    ]
    title = "Spectrum"
    if history.learned and history.learned.bands:
        learned = history.learned.in_unit(waveform.unit)
        bands = zip(learned.bands, learned.rotor, strict=True)
        band, baseline = min(bands, key=lambda pair: abs(pair[0].rpm - (reading.rpm or 0)))
        traces.insert(0, line(ORDERS, np.array(baseline.mean) * gain, "baseline", GREY, fill="tozeroy"))
        title = f"Spectrum against the baseline of {band.rpm:.0f} rpm"
    return chart(
        title,
        traces,
        "order",
        _amplitude(waveform),
        xaxis={"range": [0, top_order(amplitudes)]},
        yaxis={"range": [0, 1.15 * max(max(trace["y"]) for trace in traces)]},
    )


def _frequency_spectrum(waveform: Waveform) -> Chart:
    samples = waveform.samples[:MAX_CHARTED_SAMPLES]
    amplitudes = np.abs(np.fft.rfft((samples - samples.mean()) * hann(len(samples)))) * detector_gain(
        waveform.unit
    )
    hz = np.fft.rfftfreq(len(samples), 1 / _rate_hz(waveform))
    return chart(
        "Spectrum of the whole band", [line(hz, amplitudes, "this record")], "Hz", _amplitude(waveform)
    )


def _envelope(history: History, reading: Reading, waveform: Waveform) -> Chart:
    """In the band where the evidence, or else the strongest line, stands out most."""
    shaft_hz, rate_hz, bearing = (reading.rpm or 0) / 60, _rate_hz(waveform), history.point.bearing
    defects = dict(zip(("BPFO", "BPFI", "2 x BSF"), defect_orders(bearing), strict=True)) if bearing else {}
    samples = waveform.samples[:MAX_CHARTED_SAMPLES]
    top_hz = (HARMONICS + 0.5) * max(defects.values(), default=6.0) * shaft_hz
    envelopes = band_envelopes(
        samples - samples.mean(), rate_hz, top_hz=top_hz, longest_segment_s=128 / shaft_hz
    )
    orders = np.arange(envelopes.depth.shape[-1]) * envelopes.step_hz / shaft_hz
    found = [e.order for fault in reading.faults for e in fault.evidence if e.spectrum == "envelope"]
    near = np.abs(orders - found[0]) < 0.1 if found else orders > 0
    prominence = envelopes.depth.max(axis=-1, where=near, initial=0) / (envelopes.depth.mean(axis=-1) + 1e-9)
    band = int(np.maximum(prominence[RAW], prominence[WHITENED]).argmax())
    amplitudes = envelopes.depth[RAW, band] * envelopes.mean[band] * detector_gain(waveform.unit)
    traces = [line(orders, amplitudes, "envelope"), *_labels(reading, "envelope", orders, amplitudes)]
    for (name, order), colour in zip(defects.items(), ("#6a1b9a", AMBER, "#00796b"), strict=False):
        x, y = np.repeat(order * np.arange(1, 4), 3), np.tile([0, amplitudes.max(), np.nan], 3)
        traces.append(line(x, y, name, line={"color": colour, "width": 1, "dash": "dot"}))
    low_hz, high_hz = usable_bands(rate_hz)[band]
    return chart(
        f"Envelope spectrum, {low_hz:.0f} to {high_hz:.0f} Hz", traces, "order", _amplitude(waveform)
    )


def _pair(example: Example) -> Iterator[Chart]:
    machine, name = example.machine, example.reading.point
    pair = next((pair for pair in machine.pairs if name in (pair.x, pair.y)), None)
    x, y = (example.waveform(pair.x), example.waveform(pair.y)) if pair else (None, None)
    if not (x and y and len(x.samples) == len(y.samples) and np.isfinite(x.samples + y.samples).all()):
        return
    try:
        weights = pairing_of(ccw := overridden(machine, SignalOptions(rotation="ccw")), ccw.point(x.point))
    except InputError:  # probes at one angle, which nothing refuses while the rotation is not given
        return
    assert weights
    _, a, b = weights
    stated = any(machine.point(probe.point).angle_deg is not None for probe in (x, y))
    per_rev = x.samples_per_rev or 60 * _rate_hz(x) / (example.reading.rpm or np.inf)
    first = int(x.marks[0]) if x.marks is not None else 0
    shown = slice(first, first + min(int(ORBIT_REVOLUTIONS * per_rev) + 1, MAX_CHART_POINTS))
    # Angles run counter-clockwise from the top, so a quarter turn puts the top upward on the page.
    path = 1j * (a * (x.samples - x.samples.mean()) + b * (y.samples - y.samples.mean()))[shown]
    traces = [
        line(path.real, path.imag, "shaft centre", line={"color": SIGNAL, "width": 1.2, "shape": "spline"})
    ]
    if x.marks is not None or (x.samples_per_rev and x.keyphased):
        marked = path[np.arange(0, len(path), per_rev).astype(int)]
        traces.append(dots(marked.real, marked.imag, "keyphasor", "#111"))
    title = "Orbit, seen from the driver" + (
        "" if stated else " (probes taken as 45 degrees either side of top)"
    )
    yield chart(title, traces, x.unit, x.unit, yaxis={"scaleanchor": "x"})

    rotation = machine.shaft_of(machine.point(name)).rotation
    lines = measure([x, y]).lines
    radii = full_spectrum(lines[0], lines[1], a, b)[:: -1 if rotation == "cw" else 1]
    names = ("forward", "reverse") if rotation else ("counter-clockwise", "clockwise")
    gain, top = detector_gain(x.unit), top_order(radii[0] + radii[1])
    traces = [line(ORDERS, radii[0] * gain, names[0]), line(-ORDERS, radii[1] * gain, names[1], AMBER)]
    yield chart("Full spectrum", traces, "order", _amplitude(x), xaxis={"range": [-top, top]})


def record_charts(history: History, example: Example) -> Iterator[Chart]:
    reading, waveform = example.reading, example.waveform(example.reading.point)
    if waveform is None:
        return
    turning = reading.one_x is not None and history.point.acts_as != "axial"
    if turning:
        yield _order_spectrum(history, reading, waveform)
    yield _waveform(waveform, "Waveform")
    if len(waveform.samples) > 4 * MAX_CHART_POINTS:
        yield _waveform(waveform, "The waveform's start, sample by sample", MAX_CHART_POINTS)
    if turning:
        yield from _pair(example)
    rate_hz = _rate_hz(waveform)
    if rate_hz and reading.state != "bad_signal" and (not turning or history.point.acts_as == "casing"):
        yield _frequency_spectrum(waveform)
    demodulated = history.point.bearing or quantity(waveform.unit) == "acceleration"
    if turning and demodulated and usable_bands(rate_hz) and len(waveform.samples) >= max(1024, rate_hz / 20):
        yield _envelope(history, reading, waveform)
