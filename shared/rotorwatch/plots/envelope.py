"""The envelope spectrum of a record."""

import numpy as np

from rotorwatch.monitor.bearing.survey import HARMONICS, best_survey
from rotorwatch.plots.figures import Chart, chart, line, marks
from rotorwatch.plots.rates import bearing_rates
from rotorwatch.plots.record import Record
from rotorwatch.plots.spectra import MAX_CHARTED_SAMPLES, evidence_dots
from rotorwatch.signals.envelope import RAW, WHITENED, BandEnvelopes, band_envelopes, usable_bands
from rotorwatch.signals.units import quantity
from rotorwatch.signals.waveform import Waveform


def has_envelope(record: Record) -> bool:
    demodulated = record.point.bearing or quantity(record.waveform.unit) == "acceleration"
    long_enough = len(record.waveform.samples) >= max(1024, record.rate_hz / 20)
    return bool(record.turning and demodulated and usable_bands(record.rate_hz) and long_enough)


def _envelopes(record: Record) -> BandEnvelopes:
    """The very ones that the bearing was judged on, if it was."""
    w, shaft_hz = record.waveform, record.shaft_hz
    at_its_speed = Waveform(w.point, w.samples, w.unit, 60 * shaft_hz, sample_rate_hz=record.rate_hz)
    if (record.point.bearing or len(w.samples) <= MAX_CHARTED_SAMPLES) and (
        surveyed := best_survey(at_its_speed, record.point.bearing)[0]
    ):
        return surveyed.envelopes
    top_hz = (HARMONICS + 0.5) * max(bearing_rates(record.point).values(), default=6.0) * shaft_hz
    return band_envelopes(
        w.samples[:MAX_CHARTED_SAMPLES], record.rate_hz, top_hz=top_hz, longest_segment_s=128 / shaft_hz
    )


def envelope(record: Record) -> Chart:
    """In the band that the evidence was read from, or else where the strongest line stands out most."""
    envelopes = _envelopes(record)
    orders = np.arange(envelopes.depth.shape[-1]) * envelopes.step_hz / record.shaft_hz
    spectra = envelopes.depth * envelopes.mean[:, None] * record.gain
    spectra[WHITENED] /= 2  # squaring doubles a shallow modulation
    if found := [each for each in record.evidence if each.spectrum == "envelope"]:
        # Evidence does not name its band, but only one has its amplitudes.
        fit = -sum(
            np.abs(spectra.max(axis=-1, where=np.abs(orders - each.order) < 0.05, initial=0) - each.amplitude)
            for each in found
        ) * np.ones(spectra.shape[:2])
    else:
        fit = spectra[RAW : RAW + 1].max(axis=-1) / (spectra[RAW].mean(axis=-1) + 1e-30)
    view, band = divmod(int(fit.argmax()), fit.shape[1])
    amplitudes, (per_order, x_title) = spectra[view, band], record.axis
    low_hz, high_hz = usable_bands(record.rate_hz)[band]
    where = f"{low_hz:.0f} to {high_hz:.0f} Hz{', whitened' * (view == WHITENED)}"
    defects = (
        (name * (harmonic == 1), harmonic * order * per_order)
        for name, order in bearing_rates(record.point).items()
        for harmonic in (1, 2, 3)
    )
    traces = [
        line(orders * per_order, amplitudes, "envelope"),
        *evidence_dots(record, "envelope", orders, amplitudes),
    ]
    return chart(
        f"Envelope spectrum, {where}", traces, x_title, record.amplitude_title, shapes=marks(defects)
    )
