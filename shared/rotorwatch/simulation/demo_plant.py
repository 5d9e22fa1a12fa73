"""The demo's plant: the rotor paper's five machines (its Table 2) and four on one accelerometer each."""

from collections.abc import Sequence

from rotorwatch.plant.bearings import RollingBearing
from rotorwatch.plant.schema import Casing, Limits, Machine, MachineType, Pair, Plant, Point, Shaft
from rotorwatch.simulation.scenario import Schedule, SimulatedFault

_ENDS = ("drive end", "non-drive end")
_THRUST_LIMITS = Limits(alert=400, danger=600)


def _casing(name: str, kind: MachineType, shaft: str = "main") -> Casing:
    return Casing(name=name, type=kind, shaft=shaft, bearing_type="tilting_pad")


def _train(
    name: str,
    description: str,
    shafts: Sequence[Shaft],
    casings: Sequence[Casing],
    alerts_um: dict[str, float],
    thrust: Sequence[str],
) -> Machine:
    """An X/Y pair at each bearing, and an axial probe on each casing in `thrust`. Tags follow the name."""
    tag = int(name.rpartition("-")[2])
    bearings: list[tuple[str, str, str]] = []
    for casing in casings:
        if casing.type == "gearbox":
            bearings += [(casing.name, shaft.name, f"{shaft.name} shaft") for shaft in shafts]
        else:
            bearings += [(casing.name, casing.shaft or "main", end) for end in _ENDS]
    pairs = [Pair(x=f"VT-{tag + i}X", y=f"VT-{tag + i}Y") for i in range(len(bearings))]
    radial = [
        Point(
            name=probe,
            casing=casing,
            shaft=shaft,
            location=location,
            angle_deg=angle_deg,
            limits=Limits(alert=alerts_um[shaft], danger=1.4 * alerts_um[shaft]),
        )
        for pair, (casing, shaft, location) in zip(pairs, bearings, strict=True)
        for probe, angle_deg in ((pair.x, -45), (pair.y, 45))
    ]
    axial = [
        Point(name=f"ZT-{tag + i}", role="axial", casing=casing, location="thrust", limits=_THRUST_LIMITS)
        for i, casing in enumerate(thrust)
    ]
    return Machine(
        name=name,
        description=description,
        shafts=tuple(shafts),
        casings=tuple(casings),
        points=(*radial, *axial),
        pairs=tuple(pairs),
    )


def _direct(name: str, description: str, rpm: float, alert_um: float, *casings: Casing) -> Machine:
    shaft = Shaft(rpm=rpm, rotation="ccw", first_critical_rpm=round(0.55 * rpm, -1))
    return _train(name, description, [shaft], casings, {"main": alert_um}, [casings[-1].name])


GEARED_TRAIN = _train(
    "K-101",
    "Syngas compressor, geared to a steam turbine",
    [
        Shaft(name="low speed", rpm=4762, rotation="cw", first_critical_rpm=2600),
        Shaft(
            name="pinion", driven_by="low speed", ratio=10600 / 4762, rotation="ccw", first_critical_rpm=5900
        ),
    ],
    [
        _casing("turbine", "turbine", "low speed"),
        _casing("gearbox", "gearbox", "low speed"),
        _casing("compressor", "compressor", "pinion"),
    ],
    {"low speed": 75, "pinion": 50},
    ["turbine", "compressor"],
).model_copy(update={"trip_multiply": 2.0})  # its turbine passes the first critical at about the trip level

_MOTOR = Machine(
    name="M-601",
    description="Cooling-water pump motor",
    shafts=(Shaft(rpm=2975),),
    casings=(Casing(name="motor", type="motor", bearing_type="rolling", power_kw=45, foundation="rigid"),),
    points=(
        Point(
            name="AT-601",
            unit="g",
            location="drive end",
            bearing=RollingBearing(bpfo=3.585, bpfi=5.415, bsf=2.357, ftf=0.3983),
            limits=Limits(alert=0.5, danger=1.0, detector="rms"),
        ),
    ),
)


def _driven(name: str, description: str, casing: Casing, alert_g: float, *driven: Shaft) -> Machine:
    """Behind a two-pole motor, with one accelerometer and no bearing drawing."""
    motor = Casing(name="motor", type="motor", shaft="motor", poles=2)
    shared = {"bearing_type": "rolling", "power_kw": 75, "foundation": "flexible"}
    limits = Limits(alert=alert_g, danger=2 * alert_g, detector="rms")
    return Machine(
        name=name,
        description=description,
        shafts=(Shaft(name="motor", rpm=2960), *driven),
        casings=tuple(each.model_copy(update=shared) for each in (motor, casing)),
        points=(
            Point(name=f"AT-{name[-3:]}", unit="g", casing=casing.name, location="drive end", limits=limits),
        ),
    )


DEMO_PLANT = Plant(
    site="demo",
    mains_hz=50,
    machines=(
        GEARED_TRAIN,
        _direct("K-201", "Axial main air blower", 5900, 70, _casing("blower", "compressor")),
        _direct("K-301", "Syngas compressor", 7700, 60, _casing("compressor", "compressor")),
        _direct("K-401", "Mixed refrigerant compressor", 8300, 55, _casing("compressor", "compressor")),
        _direct("TG-501", "Turbogenerator", 3000, 100, _casing("turbine", "turbine")),
        _MOTOR,
        _driven("P-701", "Condensate pump", Casing(name="pump", type="pump", shaft="motor", vanes=7), 1.0),
        _driven(
            "F-801",
            "Belt-driven exhaust fan",
            Casing(name="fan", type="fan", shaft="fan", vanes=9),
            1.0,
            Shaft(name="fan", driven_by="motor", ratio=0.85, drive="belt"),
        ),
        _driven(
            "G-901",
            "Agitator gearbox",
            Casing(name="gearbox", type="gearbox", shaft="motor"),
            1.5,
            Shaft(name="output", driven_by="motor", teeth=(23, 71)),
        ),
    ),
)

# Each machine gets its fault from Table 2, in turn. The surge and the rub pass, so alerts also clear.
DEMO_FAULTS: dict[str, tuple[SimulatedFault, ...]] = {
    "K-101": (
        SimulatedFault(
            type="oil_whirl",
            casing="compressor",
            location="drive end",
            order=0.38,
            start_s=20,
            start_size=0.2,
            ramp_s=900,
            size=2.2,
        ),
    ),
    "K-201": (SimulatedFault(type="misalignment", location="drive end", start_s=420, ramp_s=300),),
    "K-301": (SimulatedFault(type="imbalance", start_s=45, end_s=600, size=6),),
    "K-401": (SimulatedFault(type="surge", order=0.125, start_s=240, end_s=330),),
    "TG-501": (SimulatedFault(type="rub", location="non-drive end", start_s=1200, end_s=1500, size=0.6),),
    "M-601": (SimulatedFault(type="outer_race", start_s=90, start_size=0.8, ramp_s=1200, size=8),),
    "P-701": (SimulatedFault(type="cavitation", start_s=180, end_s=900),),
    "F-801": (SimulatedFault(type="belt", start_s=300, start_size=0.4, ramp_s=900, size=1.2),),
    "G-901": (SimulatedFault(type="gear", start_s=360, start_size=0.3, ramp_s=1200, size=1.5),),
}
DEMO_SCHEDULES = {"K-301": Schedule(speed=((48, 1), (70, 0.4), (110, 0), (660, 0), (780, 1)))}
"""K-301 loses a blade and trips three seconds later. It starts again, repaired, after ten minutes."""
