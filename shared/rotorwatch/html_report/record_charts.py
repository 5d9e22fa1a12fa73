"""Charts of one record: the evidence for its verdict."""

import numpy as np

from rotorwatch.html_report.history import Example, History
from rotorwatch.plots.figures import Chart
from rotorwatch.plots.record import HealthySpectrum, Record
from rotorwatch.plots.record_charts import record_charts


def example_charts(history: History, example: Example) -> dict[str, Chart]:
    reading, machine = example.reading, example.machine
    if (waveform := example.waveform(reading.point)) is None:
        return {}
    healthy = None
    if history.learned and history.learned.bands:
        learned = history.learned.in_unit(waveform.unit)
        bands = zip(learned.bands, learned.rotor, strict=True)
        band, baseline = min(bands, key=lambda pair: abs(pair[0].rpm - (reading.rpm or 0)))
        healthy = HealthySpectrum(band.rpm, np.array(baseline.mean, np.float32))
    evidence = [line for fault in reading.faults for line in fault.evidence]
    return record_charts(
        Record(machine, machine.point(reading.point), example.capture, waveform, evidence, healthy)
    )
