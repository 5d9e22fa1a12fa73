"""The rates that a machine's description lets one expect at a point."""

from rotorwatch.monitor.bearing.survey import defect_orders
from rotorwatch.plant.rates import Rates, grids_hz, has_motor
from rotorwatch.plant.schema import Machine, Point


def bearing_rates(point: Point) -> dict[str, float]:
    """As orders."""
    if not point.bearing:
        return {}
    return dict(zip(("BPFO", "BPFI", "2 x BSF"), defect_orders(point.bearing).tolist(), strict=True))


def known_rates(machine: Machine, point: Point, shaft_hz: float) -> dict[str, float]:
    """As orders of the point's own shaft."""
    own, declared = machine.shaft_of(point), Rates.at(machine, point)
    rates = {"1X": 1.0} | {f"{name} 1X": order for name, order in declared.shafts.items()}
    rates |= {f"{name} vanes": order for name, order in declared.vanes.items()}
    for mesh in declared.meshes:
        name = "mesh" if len(declared.meshes) == 1 else f"{list(mesh.shafts)[1]} mesh"
        rates |= {name: mesh.order, f"2 x {name}": 2 * mesh.order}
    if point.acts_as == "casing" and has_motor(machine) and not machine.varies_speed(own):
        rates |= {f"2 x {hz} Hz": 2 * hz / shaft_hz for hz in grids_hz(machine)}
    if own.first_critical_rpm:
        rates["first critical"] = own.first_critical_rpm / 60 / shaft_hz
    return rates | bearing_rates(point)
