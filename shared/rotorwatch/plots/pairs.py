"""What two probes at one bearing show together: the direct orbit and the full spectrum."""

from typing import NamedTuple

import numpy as np

from rotorwatch.errors import InputError
from rotorwatch.monitor.measure.channel import pairing_of
from rotorwatch.monitor.measure.measurement import measure
from rotorwatch.plant.schema import Machine, Point
from rotorwatch.plots.figures import (
    AMBER,
    BLACK,
    GREY,
    MAX_CHART_POINTS,
    SIGNAL,
    Chart,
    Trace,
    chart,
    dots,
    line,
    top_order,
)
from rotorwatch.plots.record import Record, waveform_in
from rotorwatch.signals.orbits import full_spectrum
from rotorwatch.signals.spectra import ORDERS
from rotorwatch.signals.units import conversion
from rotorwatch.signals.waveform import Waveform

ORBIT_REVOLUTIONS = 8


class Probes(NamedTuple):
    """In one unit, `a` X + `b` Y is the shaft's position: real is up and imaginary is left."""

    x: Point
    y: Point
    a: complex
    b: complex

    def on_page(self, x: np.ndarray, y: np.ndarray) -> np.ndarray:
        """Seen from the driver: real is right and imaginary is up."""
        return np.asarray(1j * (self.a * x + self.b * y))

    @property
    def caveat(self) -> str:
        stated = self.x.angle_deg is not None or self.y.angle_deg is not None
        return "" if stated else "The probes are taken as 45 degrees either side of top."


def probes_of(machine: Machine, point: Point) -> Probes | None:
    pair = next((pair for pair in machine.pairs if point.name in (pair.x, pair.y)), None)
    if pair is None:
        return None
    shafts = tuple(shaft.model_copy(update={"rotation": "ccw"}) for shaft in machine.shafts)
    x, y = machine.point(pair.x), machine.point(pair.y)
    try:
        pairing = pairing_of(machine.model_copy(update={"shafts": shafts}), x)
    except InputError:  # probes at one angle, which nothing refuses while the rotation is not given
        return None
    return pairing and Probes(x, y, pairing.own, pairing.other / conversion(y.unit, x.unit))


def _pair(record: Record, probes: Probes) -> tuple[Waveform, Waveform] | None:
    x, y = (waveform_in(record.capture, probe.name, record.waveform.unit) for probe in (probes.x, probes.y))
    if (
        record.turning
        and x
        and y
        and len(x.samples) == len(y.samples)
        and np.isfinite(x.samples + y.samples).all()
    ):
        return x, y
    return None


def _orbit(record: Record, probes: Probes, name: str, colour: str) -> list[Trace]:
    """The path, and then its keyphasor dots if it has any."""
    if (pair := _pair(record, probes)) is None:
        return []
    whole = probes.on_page(*(w.samples - w.samples.mean() for w in pair))
    keyphasor, per_rev = record.keyphasor[:ORBIT_REVOLUTIONS], record.rate_hz / record.shaft_hz
    first = int(keyphasor[0]) if len(keyphasor) else 0
    path = whole[first : first + int(ORBIT_REVOLUTIONS * per_rev) + 1]
    path = path[:: -(-len(path) // MAX_CHART_POINTS)]
    traces = [line(path.real, path.imag, name, line={"color": colour, "width": 1.2, "shape": "spline"})]
    if len(keyphasor):
        marked = whole[np.round(keyphasor).astype(int)]
        traces.append(dots(marked.real, marked.imag, "keyphasor", BLACK))
    return traces


def pair_charts(record: Record, healthy: Record | None = None) -> dict[str, Chart]:
    probes = probes_of(record.machine, record.point)
    if probes is None or (pair := _pair(record, probes)) is None:
        return {}
    traces = _orbit(healthy, probes, "healthy reference", GREY)[:1] if healthy else []
    traces += _orbit(record, probes, "shaft centre", SIGNAL)
    orbit = chart(
        "Orbit, seen from the driver", traces, record.symbol, record.symbol, yaxis={"scaleanchor": "x"}
    )

    rotation = record.machine.shaft_of(record.point).rotation
    lines, (per_order, x_title) = measure(pair).lines, record.axis
    radii = full_spectrum(lines[0], lines[1], probes.a, probes.b)[:: -1 if rotation == "cw" else 1]
    names = ("forward", "reverse") if rotation else ("counter-clockwise", "clockwise")
    top = top_order(radii[0] + radii[1]) * per_order
    traces = [
        line(ORDERS * per_order, radii[0] * record.gain, names[0]),
        line(-ORDERS * per_order, radii[1] * record.gain, names[1], AMBER),
    ]
    full = chart("Full spectrum", traces, x_title, record.amplitude_title, xaxis={"range": [-top, top]})
    return {"orbit": orbit._replace(note=probes.caveat), "full_spectrum": full}
