"""A System 1 that exports each capture as a waveform CSV, in UTC."""

from datetime import datetime
from typing import Any

from rotorwatch.formats.tables.system1 import RATE_PER_SPAN
from rotorwatch.signals.waveform import Capture
from rotorwatch.simulation.racks.rack import Rack


def system1_csv(capture: Capture) -> str:
    lines = []
    for waveform in capture.waveforms:
        samples, per_rev = waveform.samples, waveform.samples_per_rev
        if per_rev and waveform.rpm:
            revolutions = str(len(samples) // per_rev)
            rate_hz, variable = per_rev * waveform.rpm / 60, f"Wf({per_rev}X/{revolutions}revs)"
        else:
            assert waveform.sample_rate_hz
            rate_hz, revolutions = waveform.sample_rate_hz, "N/A"
            variable = f"Wf({rate_hz / RATE_PER_SPAN:g}Hz)"
        heading = {
            "Machine Name": capture.machine,
            "Point Name": waveform.point,
            "Wf Amp": f"{samples.max() - samples.min():.5g}",
            "Number of Revs": revolutions,
            "X-Axis Unit": "ms",
            "Y-Axis Unit": waveform.unit,
            "Sample Speed": f"{waveform.rpm:.1f} rpm" if waveform.rpm else "N/A rpm",
            "Sample Status": "Valid",
            "Timestamp": capture.measured_at.isoformat() if capture.measured_at else "N/A",
            "Variable": variable,
            "X-Axis Value": "Y-Axis Value",
        }
        lines += [f"{key},{_quoted(value)}" for key, value in heading.items()]
        lines += [f"{1000 * i / rate_hz:.3f},{value:.5g}" for i, value in enumerate(samples.tolist())]
        lines.append("")
    return "\r\n".join(lines)


def _quoted(text: str) -> str:
    return '"{}"'.format(text.replace('"', '""')) if "," in text or '"' in text else text


class Player(Rack):
    def source(self) -> dict[str, Any]:
        return {"type": "folder", "path": str(self.place.folder.absolute()), "machine": self.machine.name}

    def open(self) -> None:
        self.place.folder.mkdir(parents=True, exist_ok=True)

    def play(self, elapsed_s: float, now: datetime) -> None:
        path = self.place.folder / f"{now:%Y%m%d-%H%M%S-%f}.csv"
        path.write_bytes(system1_csv(self.simulated.capture(elapsed_s, now)).encode("utf-8-sig"))
