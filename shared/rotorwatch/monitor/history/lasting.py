"""From a departure that stands to a fault, with how and when it came."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from rotorwatch.monitor.history import tuning
from rotorwatch.monitor.history.departure import Departure
from rotorwatch.monitor.history.fit import Quantities
from rotorwatch.monitor.history.vectors import moment
from rotorwatch.verdicts.catalogue import FAULTS, FaultType
from rotorwatch.verdicts.reading import Evidence, Fault
from rotorwatch.verdicts.usual import ONE_X, POSITION, TWO_X, Usual

_NAMES: dict[int, FaultType] = {ONE_X: "imbalance", TWO_X: "misalignment", POSITION: "shaft_position"}


def lasting_faults(
    departure: Departure, usual: Usual, values: Quantities | None, followed: Sequence[bool]
) -> tuple[Fault, ...]:
    """The journal's, and that of the line that has moved most. `values` are the last block's, if any."""
    moved = (departure.recent + departure.settled * ~departure.sudden) * usual.scales
    now = usual.values + (moved if values is None else values * usual.scales)
    sizes = np.abs(moved) * (departure.standing & followed)
    return tuple(
        _fault(departure, usual, quantity, now[quantity], moved[quantity])
        for quantity in (POSITION, int(sizes[:POSITION].argmax()))
        if sizes[quantity]
    )


def _fault(departure: Departure, usual: Usual, quantity: int, now: complex, moved: complex) -> Fault:
    kind, size, order = _NAMES.get(quantity, "unknown"), float(abs(moved)), quantity + 1.0
    if quantity == TWO_X and abs(now) < abs(now - moved) - size / 2:  # it has shrunk
        kind = "unknown"
    if quantity == POSITION:
        what = f"The journal has stayed {'nearer' if moved.real > 0 else 'further from'} the probe than"
        evidence = Evidence("position", 0.0, 0.0, float(now.real), float((now - moved).real))
    else:
        what = f"{order:.0f}X has stayed {100 * size / usual.scales[ONE_X]:.0f} % of the usual 1X from where"
        evidence = Evidence("direct", order, order * usual.rpm / 60, float(abs(now)), float(abs(now - moved)))
    sudden = departure.sudden[quantity]
    began = moment((departure.began_s if sudden else departure.left_s)[quantity])
    how = (
        "a step, or within hours," if sudden and departure.took_hours[quantity] < tuning.STEP_H else "a drift"
    )
    where = "this load puts it" if usual.load else "it was, which a change of load could also do"
    note = f"{what} {where}. It came as {how} and has lasted since about {began}."
    grade = FAULTS[kind].least_grade if usual.load else 1
    return replace(Fault.by_rule(kind, grade, evidence, note), size=size)


def inherited_fault(kind: FaultType, usual: Usual) -> Fault:
    note = "It stood when the edge lost its history, and stands until a person approves a baseline."
    size = abs(usual.values[ONE_X])
    return Fault.by_rule(
        kind, FAULTS[kind].least_grade, Evidence("trend", 1.0, usual.rpm / 60, size, size), note
    )
