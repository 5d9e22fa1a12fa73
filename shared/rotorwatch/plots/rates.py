"""The rates that a machine's description lets one expect at a point."""

from rotorwatch.monitor.bearing.survey import defect_orders
from rotorwatch.plant.schema import Machine, Point


def bearing_rates(point: Point) -> dict[str, float]:
    """As orders."""
    if not point.bearing:
        return {}
    return dict(zip(("BPFO", "BPFI", "2 x BSF"), defect_orders(point.bearing).tolist(), strict=True))


def known_rates(machine: Machine, point: Point, shaft_hz: float) -> dict[str, float]:
    """As orders of the point's own shaft."""
    own, rates = machine.shaft_of(point), {"1X": 1.0}
    for shaft in machine.shafts:
        if (ratio := machine.speed_ratio(shaft, own)) not in (None, 1):
            rates[f"{shaft.name} 1X"] = ratio or 0.0
    if own.first_critical_rpm:
        rates["first critical"] = own.first_critical_rpm / 60 / shaft_hz
    return rates | bearing_rates(point)
