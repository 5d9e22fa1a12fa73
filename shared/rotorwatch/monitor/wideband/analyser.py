"""Any real change anywhere in a sensor's band is a fault, named where the plant says whose line it is."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

import numpy as np

from rotorwatch.monitor.analyser import Findings
from rotorwatch.monitor.measure.batch import Batch, Row
from rotorwatch.monitor.measure.channel import Channel
from rotorwatch.monitor.measure.healthy import HealthyRunning
from rotorwatch.monitor.measure.measurement import MIN_REVOLUTIONS, Heard, measure
from rotorwatch.monitor.measure.waveforms import waveforms_by_band
from rotorwatch.monitor.wideband.baseline import Spectrum, WidebandBaseline, floor_logs, learn
from rotorwatch.monitor.wideband.naming import faults_of
from rotorwatch.monitor.wideband.references import References, sampling_of, samplings
from rotorwatch.monitor.wideband.vetting import UnderReview, is_of_bearing, vetted, without_echoes
from rotorwatch.verdicts.reading import Fault


class WidebandAnalyser:
    model = None

    def __init__(
        self, learned: Mapping[Channel, Sequence[WidebandBaseline | None]], model: Path | None
    ) -> None:
        self._points = {
            channel: References(channel, own) for channel, own in learned.items() if not channel.axial
        }
        self._learned = {channel for channel, references in self._points.items() if references.usual}
        self._on_casings = any(channel.casing for channel in learned)

    @staticmethod
    def learn(channel: Channel, healthy: HealthyRunning) -> list[WidebandBaseline | None]:
        baselines: list[WidebandBaseline | None] = []
        search = channel.search.nearby  # each waveform has the speed that it showed
        for rpm, waveforms in waveforms_by_band(channel, healthy):
            spectra = [
                Spectrum(
                    heard.spectra.amplitudes[at], bin_hz, heard.spectra.segments, waveforms[row].rpm or 0.0
                )
                for heard in measure(waveforms, [search] * len(waveforms)).heard
                for at, (row, bin_hz) in enumerate(
                    zip(heard.rows.tolist(), heard.bin_hz.tolist(), strict=True)
                )
            ]
            baselines.append(learn(spectra, rpm, variable_speed=channel.variable_speed) if spectra else None)
        return baselines if any(baselines) else []

    def examine(self, batch: Batch) -> dict[int, Findings]:
        found = {}
        for heard in batch.measured.heard:
            for index, faults in self._changed(batch, heard):
                found[index] = Findings(faults)
        for index, row in enumerate(batch.rows) if self._on_casings or batch.measured.heard else ():
            if (row.unsure or row.channel.casing) and (unjudged := self._unjudged(batch, index, row)):
                found[index] = unjudged._replace(faults=found[index].faults) if index in found else unjudged
        return found

    def review(self, batch: Batch, found: Mapping[str, dict[int, Findings]]) -> None:
        """Settle whose each line is, among the analysers' findings, wherever it need not be the rotor's."""
        rotor, own, bearing, nothing = found["rotor"], found["wideband"], found["bearing"], Findings()
        for index in rotor.keys() | own.keys() if self._on_casings else list(own):
            row, theirs, ours = batch.rows[index], rotor.get(index, nothing), own.get(index, nothing)
            if not (theirs.faults or ours.faults):
                continue
            faults, defects = theirs.faults, bearing.get(index, nothing).faults
            wide = [fault for fault in ours.faults if not any(is_of_bearing(fault, each) for each in defects)]
            if faults and (row.channel.casing or row.unsure):
                faults = vetted(faults, [*wide, *defects], self._under_review(batch, index))
            faults, wide = without_echoes(faults, wide, on_casing=row.channel.casing)
            rotor[index], own[index] = theirs._replace(faults=faults), ours._replace(faults=wide)

    def _under_review(self, batch: Batch, index: int) -> UnderReview:
        row, heard = batch.rows[index], batch.measured.spectrum_of(index)
        record, references = (
            UnderReview(row, int(batch.measured.revolutions[index])),
            self._points[row.channel],
        )
        if not (heard and references.usual):
            return record
        reference = references.of(row, sampling_of(*heard))
        return record._replace(reference=reference, amplitudes=heard[0].spectra.amplitudes[heard[1]])

    def _unjudged(self, batch: Batch, index: int, row: Row) -> Findings | None:
        point = self._points.get(row.channel)
        if point is None or not row.waveform or row.regime in (None, "stopped"):
            return None
        unjudged = () if point.usual and row.regime == "steady" else point.declared
        if row.unsure:
            note = f"No line bears out {row.rpm:.0f} rpm: the speed is unsure, and orders are not judged."
            if batch.measured.revolutions[index] < MIN_REVOLUTIONS:
                note = "The record is too short for orders, so only its levels are judged."
            return Findings((), (*point.need_the_speed, *unjudged), note)
        if row.channel.bands and not point.usual:
            return Findings((), unjudged, "Its profile does not hold the whole band: commission it again.")
        if unjudged:
            return Findings((), unjudged)
        top_order = len(row.waveform.samples) / (2 * batch.measured.revolutions[index] or 1)
        if any(mesh.order + 2 > top_order for mesh in row.channel.rates.meshes):
            return Findings((), ("gear",), "The record does not reach the gear mesh.")
        return None

    def _is_judged(self, row: Row) -> bool:
        """Beside a bearing's defect, only a declared part's fault is looked for."""
        if row.regime != "steady" or row.channel not in self._learned:
            return False
        return not row.has_defect or bool(self._points[row.channel].declared)

    def _changed(self, batch: Batch, heard: Heard) -> Iterator[tuple[int, list[Fault]]]:
        """Rows that are sampled alike are held against their limits together, and few need more."""
        spectra, indices = heard.spectra, heard.rows.tolist()
        for sampling, alike in samplings(heard).items():
            places = [at for at in alike if self._is_judged(batch.rows[indices[at]])]
            if not places:
                continue
            rows = [batch.rows[indices[at]] for at in places]
            references = [self._points[row.channel].of(row, sampling) for row in rows]
            amplitudes = spectra.amplitudes if len(places) == len(indices) else spectra.amplitudes[places]
            logs = floor_logs(amplitudes, references[0].edges)
            taller = np.any(
                amplitudes > np.array([reference.line_limits for reference in references]), axis=1
            )
            louder = np.any(logs > np.array([reference.floor_limits for reference in references]), axis=1)
            for at in np.flatnonzero(taller | louder).tolist():
                row, index, bin_hz = rows[at], indices[places[at]], float(heard.bin_hz[places[at]])
                spectrum = Spectrum(amplitudes[at], bin_hz, spectra.segments, row.rpm or 0.0)
                if faults := faults_of(row, references[at], spectrum, logs[at] if louder[at] else None):
                    yield index, faults
