"""A start or stop: Bode, polar and shaft centreline, each over those of a reference run."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from rotorwatch.monitor.measure.tuning import SLOW_ROLL
from rotorwatch.plant.schema import Machine, Point
from rotorwatch.plots.figures import BLACK, GREY, RED, SIGNAL, Chart, Trace, chart, dots, line, marks, short
from rotorwatch.plots.pairs import Probes, probes_of
from rotorwatch.plots.record import symbol
from rotorwatch.signals.units import PROBE_V_PER_UM, Unit, conversion, detector
from rotorwatch.verdicts.reading import Vector
from rotorwatch.verdicts.runs import Step

PROMINENCE = 0.2
"""Of the highest 1X: what a peak must fall by on both sides to be a critical."""
LEAST_TURN_DEG = 45.0
"""Of the phase across such a peak. A resonance turns it by up to 180 degrees, and a knock does not."""


class Response(NamedTuple):
    """A point's 1X through a run, in the order of rising speed."""

    rpm: NDArray[np.float64]
    amplitude: NDArray[np.float64]
    lag_deg: NDArray[np.float64]
    """Unwrapped. NaN without a keyphasor."""
    runout: str
    """A sentence on what was subtracted."""


def _line(vector: Vector) -> complex:
    return complex(vector.amplitude * np.exp(1j * np.radians(vector.phase_deg or 0.0)))


def response(steps: Sequence[Step], machine: Machine, point: Point, unit: Unit) -> Response | None:
    """Runout is the run's own slow roll or, if it does not go so low, the baseline's."""
    own = [each for step in steps if (each := step.points.get(point.name)) and each.rpm and each.one_x]
    own.sort(key=lambda each: each.rpm or 0)
    if len(own) < 2:
        return None
    rpm, vectors = np.array([each.rpm for each in own], float), [each.one_x for each in own if each.one_x]
    phased = np.array([vector.phase_deg is not None for vector in vectors])
    lines, runout = np.array([_line(vector) for vector in vectors]), ""
    if point.acts_as == "radial":
        slow = phased & (rpm < SLOW_ROLL * (machine.rated_rpm(machine.shaft_of(point)) or rpm[-1]))
        learned = [
            _line(each.one_x) - _line(each.compensated) for each in own if each.one_x and each.compensated
        ]
        runout = "Runout is not subtracted: neither this run nor the baseline has a slow roll."
        if slow.any():
            slowest = lines[slow][:3]
            lines = lines - phased * complex(np.median(slowest.real), np.median(slowest.imag))
            runout = "Runout is subtracted, as this run's slow roll shows it."
        elif learned:
            lines = lines - phased * learned[0]
            runout = "Runout is subtracted, as the baseline's slow roll shows it."
    amplitude, lag = np.abs(lines) * conversion(point.unit, unit), np.full(len(lines), np.nan)
    told = phased & (amplitude > 0.03 * amplitude.max())  # the phase of next to nothing is noise
    lag[told] = np.unwrap(np.angle(lines[told], deg=True) % 360, period=360)
    return Response(rpm, amplitude, lag, runout)


def criticals(seen: Response) -> list[int]:
    """The steps at which 1X peaks while its phase, if it has one, falls behind."""
    from scipy.signal import find_peaks

    peaks, shape = find_peaks(
        seen.amplitude, prominence=PROMINENCE * seen.amplitude.max(), width=1.5, rel_height=0.7
    )
    found = []
    for peak, left, right in zip(peaks, shape["left_ips"], shape["right_ips"], strict=True):
        lags = seen.lag_deg[int(left) : int(np.ceil(right)) + 1]
        if not len(lags := lags[np.isfinite(lags)]) or lags[-1] - lags[0] >= LEAST_TURN_DEG:
            found.append(int(peak))
    return found


def _bode(shown: list[tuple[str, str, Response]], title: str, stated_rpm: float | None) -> Chart:
    seen, traces = shown[-1][2], []
    for name, colour, each in shown:
        # Whole turns mean nothing, so a reference is drawn in those nearest to the run's.
        apart = [
            np.median(lags[np.isfinite(lags)])
            for lags in (seen.lag_deg, each.lag_deg)
            if np.isfinite(lags).any()
        ]
        turns = round((apart[0] - apart[-1]) / 360) if apart else 0
        traces.append(line(each.rpm, each.amplitude, name, colour))
        traces.append(
            line(each.rpm, each.lag_deg + 360 * turns, f"{name}, phase", colour, yaxis="y2", showlegend=False)
        )
    if peaks := criticals(seen):
        text = {
            "text": [f"{rpm:.0f} rpm" for rpm in seen.rpm[peaks]],
            "textposition": "top center",
            "cliponaxis": False,
        }
        traces.append(
            dots(seen.rpm[peaks], seen.amplitude[peaks], "critical", RED, mode="markers+text", **text)
        )
    return chart(
        "Bode plot of 1X",
        traces,
        "rpm",
        title,
        yaxis={
            "domain": [0, 0.6],
            "range": [0, 1.2 * max(float(each.amplitude.max()) for _, _, each in shown)],
        },
        yaxis2={"domain": [0.66, 1], "autorange": "reversed", "title": {"text": "lag, °"}, "zeroline": False},
        shapes=marks([("stated critical", stated_rpm)] if stated_rpm else []),
    )._replace(note=seen.runout)


def _polar(shown: list[tuple[str, str, Response]], title: str, point: Point, rotation: str | None) -> Chart:
    def trace(name: str, each: Response, at: NDArray[np.intp] | list[int], **style: object) -> Trace:
        return {
            "type": "scatterpolar",
            "name": name,
            "r": short(each.amplitude[at]),
            "theta": short(each.lag_deg[at] % 360),
            "text": [f"{rpm:.0f} rpm" for rpm in each.rpm[at]],
            **style,
        }

    seen = shown[-1][2]
    traces = [
        trace(
            name,
            each,
            np.flatnonzero(np.isfinite(each.lag_deg)),
            mode="lines",
            line={"color": colour, "width": 1.2},
        )
        for name, colour, each in shown
    ]
    if peaks := criticals(seen):
        traces.append(
            trace(
                "critical", seen, peaks, mode="markers+text", marker={"color": RED}, textposition="top center"
            )
        )
    # 0 degrees lies at the probe, and lag runs against the rotation.
    around = {
        "rotation": 90 + (point.angle_deg or 0),
        "direction": "counterclockwise" if rotation == "cw" else "clockwise",
    }
    layout = {"polar": {"angularaxis": around, "radialaxis": {"nticks": 4}}}
    return Chart(f"Polar plot of 1X, {title}", {"data": traces, "layout": layout}, seen.runout)


def _centreline(steps: Sequence[Step], probes: Probes, unit: Unit, name: str, colour: str) -> Iterator[Trace]:
    """From where the journal lies at the run's lowest speed."""
    gaps = [
        (x.rpm or 0.0, x.gap_v, y.gap_v)
        for step in steps
        if (x := step.points.get(probes.x.name)) and (y := step.points.get(probes.y.name))
        if x.gap_v is not None and y.gap_v is not None
    ]
    if len(gaps) > 1:
        rpm, *volts = np.array(sorted(gaps)).T
        path = probes.on_page(*((v - v[0]) / PROBE_V_PER_UM * conversion("um", unit) for v in volts))
        speeds = [f"{each:.0f} rpm" for each in rpm]
        yield line(path.real, path.imag, name, colour, text=speeds)
        ends = [0, -1]
        text = {"text": [speeds[end] for end in ends], "textposition": "middle right", "showlegend": False}
        yield dots(path.real[ends], path.imag[ends], "ends", BLACK, mode="markers+text", **text)


def run_charts(
    machine: Machine, point: Point, unit: Unit, steps: Sequence[Step], reference: Sequence[Step] = ()
) -> dict[str, Chart]:
    """By kind: those that the run's vectors allow."""
    charts, shaft, title = {}, machine.shaft_of(point), f"{symbol(unit)} {detector(unit)}"
    if seen := response(steps, machine, point, unit):
        before = response(reference, machine, point, unit)
        shown = [*([("reference run", GREY, before)] if before else []), ("this run", SIGNAL, seen)]
        charts["bode"] = _bode(shown, title, shaft.first_critical_rpm)
        if np.isfinite(seen.lag_deg).any():
            charts["polar"] = _polar(shown, title, point, shaft.rotation)
    probes = probes_of(machine, point)
    if probes and (traces := list(_centreline(steps, probes, unit, "this run", SIGNAL))):
        traces[:0] = list(_centreline(reference, probes, unit, "reference run", GREY))[:1]
        centreline = chart("Shaft centreline", traces, symbol(unit), symbol(unit), yaxis={"scaleanchor": "x"})
        note = f"Seen from the driver, from where the journal lay at the lowest speed. {probes.caveat}"
        charts["centreline"] = centreline._replace(note=note.strip())
    return charts
