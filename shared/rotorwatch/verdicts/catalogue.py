"""Every fault type, defined once. The monitor, the cloud, the terminal and the dashboard all read this."""

from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Literal, NamedTuple

from rotorwatch.plant.schema import Machine, Point

Part = Literal["bearing", "coupling", "rotor", "thrust_bearing", "flow_path", "casing", "unknown"]
GRADES = ("", "watch", "plan", "act this shift", "act now")


class FaultKind(NamedTuple):
    label: str
    part: Part
    """Where on the train it is placed."""
    action: str
    check: str
    """What an operator can check at once, without an analyst."""
    rivals: Mapping[str, str]
    """What else it could be, each with the check that would tell."""
    least_grade: int = 1
    planned: str = "Plan a repair"
    """What grade 2 asks for."""
    watch: str | None = None
    """The action at grade 1, where the usual one would be too much."""
    in_transients: bool = False
    """Whether it is still reported while the speed changes."""
    seen_twice: bool = False
    """Whether at grade 1 it must be seen again before it alerts, since load and flow can make as much."""
    symptoms: tuple[str, ...] = ()
    """Other types that it looks like too, and that are not reported beside it."""
    ruled_out: Callable[[Machine, Point], str | None] = lambda machine, point: None
    """Why a point cannot have it, if it cannot."""


def _types(machine: Machine, point: Point) -> set[str | None]:
    casing = machine.casing_of(point)
    return {casing.type} if casing else {other.type for other in machine.casings} or {None}


def _cannot_surge(machine: Machine, point: Point) -> str | None:
    """A casing also carries belts and its neighbours, so there the plant must say that it can."""
    types, on_casing = _types(machine, point), point.acts_as == "casing"
    if types & {"compressor", "fan"} or (None in types and not on_casing):
        return None
    if None in types:
        return "It looks like surge, but the plant does not say that this is a compressor or a fan."
    return "It looks like surge, but only compressors and fans surge."


def _has_no_oil_film(machine: Machine, point: Point) -> str | None:
    bearing = machine.bearing_type_of(point)
    if bearing is None and point.acts_as == "casing":
        return "It looks like whirl, but the plant does not say that this bearing has an oil film."
    return "It looks like whirl, but a rolling bearing has no oil film." if bearing == "rolling" else None


def _is_no_pump(machine: Machine, point: Point) -> str | None:
    return None if "pump" in _types(machine, point) else "On a pump this would be cavitation."


def _has_no_windings(machine: Machine, point: Point) -> str | None:
    """A motor's hum is heard all along its train."""
    types = {"motor" if casing.poles else casing.type for casing in machine.casings} or {None}
    return None if types & {"motor", "generator", None} else "The plant gives this train no motor."


def _bearing_defect(label: str, action: str) -> FaultKind:
    return FaultKind(
        label,
        "bearing",
        action,
        "Read the bearing's temperature, listen to it, and check its lubricant.",
        {
            "Poor lubrication": "Grease it: if the envelope lines are back within a day, it is a defect.",
            "Electrical fluting": "On a variable-speed drive, check the shaft voltage and earthing brush.",
        },
        symptoms=("rub", "looseness", "unknown", "oil_whirl", "surge", "cavitation"),  # its impacts and cage
    )


# The most urgent first: this order breaks ties between faults of one grade.
FAULTS = {
    "oil_whip": FaultKind(
        "Oil whip",
        "bearing",
        "Bring the speed below twice the first critical: speeding up will not pass it. Inspect the bearings.",
        "Do not raise the speed. Read the lube oil temperature and pressure, and call the engineer.",
        {
            "Oil whirl": "Whirl follows the speed; whip stays at the first critical in Hz.",
            "Seal or aerodynamic cross-coupling": "That follows load and gas density, not oil temperature.",
        },
        least_grade=3,
        in_transients=True,
        ruled_out=_has_no_oil_film,
    ),
    "surge": FaultKind(
        "Surge",
        "flow_path",
        "Raise the flow or open the recycle valve. Check the anti-surge controller and the suction strainer.",
        "Read the suction flow and the recycle valve's position against the surge line.",
        {"Rotating stall": "Stall is a steady line; surge swings flow, pressure and thrust position."},
        planned="Correct the flow",
        watch="Check the margin to the surge line, and the anti-surge controller.",
        ruled_out=_cannot_surge,
    ),
    "axial_shift": FaultKind(
        "Axial shift",
        "thrust_bearing",
        "Check the thrust pad temperatures, the balance line pressure and the oil for babbitt.",
        "Compare the thrust probes, and read the thrust pad temperatures.",
        {"A loose or drifting probe": "A real shift shows on both thrust probes, and warms the pads."},
        planned="Investigate",
        in_transients=True,
    ),
    "shaft_position": FaultKind(
        "Shaft position change",
        "bearing",
        "Check the bearing's metal temperature and the oil for babbitt, "
        "then its clearance and the alignment.",
        "Read the bearing's metal temperature, and compare both probes' gap voltages with their usual ones.",
        {
            "A loose or drifting probe": "A real move shows on both probes, and in the metal temperature.",
            "A change of load or alignment": "That comes back; a wiped bearing sits lower at rest too.",
        },
        least_grade=2,
        planned="Investigate",
    ),
    "shaft_crack": FaultKind(
        "Suspected shaft crack",
        "rotor",
        "Have an analyst review the 1X and 2X vectors today. Plan a stop to compare the slow-roll vectors "
        "and inspect the shaft, and do not balance it first.",
        "Avoid starts, stops and fast changes of load, and call the engineer.",
        {
            "Misalignment": "That follows load and temperature, and settles. A crack keeps going.",
            "A loosening coupling or foundation": "That leaves the slow-roll vectors as they were.",
        },
        least_grade=2,
        planned="Investigate",
        symptoms=("misalignment", "imbalance"),
    ),
    "thermal_spiral": FaultKind(
        "Thermal spiral",
        "rotor",
        "A hot spot is bowing the shaft. Change the speed or the oil temperature a little, and see whether "
        "it settles. Check the seals for a light rub.",
        "Read the oil supply temperature, and the bearing and seal temperatures. Watch whether each peak of "
        "the level is higher than the last.",
        {
            "A light rub": "That follows seal clearance and casing temperature, and may wear itself clear.",
            "The Morton effect": "That comes above one speed, on an overhung end, and follows the oil.",
            "A beat with a neighbour": "Its period is set by the two machines' difference in speed.",
        },
        least_grade=2,
        planned="Investigate",
        symptoms=("imbalance",),
    ),
    "rotor_bow": FaultKind(
        "Rotor bow",
        "rotor",
        "Keep it at slow roll until 1X is back to its usual runout. "
        "Do not take it through the first critical.",
        "Do not raise the speed. Read the eccentricity, and the casing's top and bottom temperatures.",
        {
            "Runout of the probe track": "That never changes as it rolls; a thermal bow fades within hours.",
            "A cracked shaft": "A bow that does not roll out, with a changed 2X, needs an inspection.",
        },
        least_grade=2,
        planned="Hold the speed",
        in_transients=True,
        symptoms=("imbalance",),
    ),
    "rub": FaultKind(
        "Rub",
        "rotor",
        "Hold speed and load steady. Check seal clearances, differential expansion and casing temperatures.",
        "Read the differential expansion, and the casing and seal gas temperatures. Listen at the seals.",
        {
            "Looseness": "Looseness stays with temperature; a rub comes and goes, with reverse components.",
            "A scratch on the probe track": "Its harmonics are the same at slow roll.",
            "Mains pickup at 1/2X or 1/3X": "It keeps its frequency as the speed changes, and at a stop.",
        },
        planned="Investigate",
        in_transients=True,
    ),
    "oil_whirl": FaultKind(
        "Oil whirl",
        "bearing",
        "Check the oil's supply temperature and pressure, then the bearing's clearance, preload and load.",
        "Read the lube oil supply temperature and pressure, and restore them if they have moved.",
        {
            "Seal instability": "That follows load and discharge pressure; whirl follows oil temperature.",
            "Rotating stall": "Stall goes when the flow is raised at the same speed.",
            "A partial rub": "A rub locks to exactly 1/2X or 1/3X, with reverse components.",
        },
        planned="Investigate",
        in_transients=True,
        ruled_out=_has_no_oil_film,
    ),
    "inner_race": _bearing_defect(
        "Inner race defect", "Order a bearing, and check the shaft fit when it is changed."
    ),
    "outer_race": _bearing_defect(
        "Outer race defect", "Order a bearing, and check lubrication and the housing fit."
    ),
    "rolling_element": _bearing_defect(
        "Rolling element defect", "Order a bearing, and look for metal in the lubricant."
    ),
    "bearing_defect": _bearing_defect(
        "Rolling bearing defect",
        "Order a bearing, and check its lubrication. With its orders in the plant file the part is named.",
    ),
    "gear": FaultKind(
        "Gear fault",
        "casing",
        "Inspect the teeth of the gear whose shaft is named, and their contact pattern. Analyse the oil.",
        "Listen for a knock once a turn. Look at the oil's level, its filter and the magnetic plug.",
        {
            "A change of load": "The mesh alone follows load, and comes back with it. Sidebands do not.",
            "A worn bearing or a bent shaft": "Either moves the gear, and shows in its own lines too.",
        },
        symptoms=("rub", "looseness", "misalignment", "unknown"),  # a tooth's impacts fill every order
        seen_twice=True,
    ),
    "cavitation": FaultKind(
        "Cavitation",
        "flow_path",
        "Raise the suction head, or bring the flow back to its design range. "
        "Inspect the impeller if it lasts.",
        "Listen for a sound like gravel. Read the suction pressure and flow, and check strainer and valves.",
        {
            "A dry or worn bearing": "That stays when the flow changes, and is loudest at one bearing.",
            "Recirculation or entrained air": "Recirculation goes as the flow is raised; air, with venting.",
        },
        planned="Correct the flow",
        symptoms=("misalignment", "unknown"),  # low flow loads the impeller sideways
        ruled_out=_is_no_pump,
        seen_twice=True,
    ),
    "electrical": FaultKind(
        "Electrical fault",
        "unknown",
        "Measure the phase currents and the windings' resistance. Check for soft foot and an uneven air gap.",
        "Compare the three phase currents, and read the winding temperatures.",
        {
            "Misalignment": "That fades as the shaft coasts; a magnetic line goes when the power is cut.",
            "Pickup in the cable": "That stays with the sensor lifted off the machine.",
        },
        planned="Investigate",
        symptoms=("unknown",),  # a winding's fault raises the slots' lines too
        ruled_out=_has_no_windings,
        seen_twice=True,
    ),
    "vane_pass": FaultKind(
        "Vane or blade passing",
        "flow_path",
        "Bring the flow back to its design range. If the line stays, inspect the vanes and their clearance.",
        "Read the flow and the pressures, and note the valves' or dampers' positions.",
        {
            "Running off the design flow": "That comes back with the flow; damage and fouling do not.",
            "A resonance of pipe or duct": "That goes with a small change of speed.",
        },
        planned="Investigate",
        seen_twice=True,
    ),
    "belt": FaultKind(
        "Belt fault",
        "unknown",
        "Inspect the belts and the sheaves' grooves. Change the belts as a set, then align and tension them.",
        "From outside the guard, look for a flapping belt and for rubber dust, and listen for squeal.",
        {
            "An eccentric sheave": "That shows at its shaft's 1X, along the belt.",
            "Stall or surge in a fan": "That is one unsteady line, and goes when the dampers are opened.",
            "A neighbouring machine": "Its lines stay when this one stops.",
        },
        symptoms=("surge", "oil_whirl", "oil_whip", "unknown"),
        seen_twice=True,
    ),
    "looseness": FaultKind(
        "Looseness",
        "bearing",
        "Check the hold-down bolts, the bearing's clearance and crush, and the grout.",
        "Look for loose hold-down bolts, cracked grout, and oil weeping at the bearing housing.",
        {"Rub": "A rub changes within minutes and with temperature; looseness does not."},
    ),
    "misalignment": FaultKind(
        "Misalignment",
        "coupling",
        "Check the hot alignment, the coupling, soft foot and pipe strain.",
        "Read the bearing temperatures either side of the coupling, "
        "and look for a pipe support that has moved.",
        {
            "A cracked shaft": "With a crack, the 1X and 2X vectors keep drifting at steady load.",
            "Mains hum on a motor": "Twice the line frequency vanishes the moment the power is cut.",
        },
    ),
    "imbalance": FaultKind(
        "Imbalance",
        "rotor",
        "Look for fouling or a lost part, then clean or trim-balance the rotor.",
        "Note any change of load, speed or process. A sudden step may be a lost part: keep people clear and "
        "call the engineer.",
        {
            "A thermal bow": "A bow follows load with a lag of minutes; imbalance follows speed at once.",
            "Resonance or a softened support": "The phase swings with a small change of speed.",
            "A cracked shaft": "With a crack, the 1X vector keeps drifting and 2X grows.",
        },
    ),
    "unknown": FaultKind(
        "Unexplained vibration",
        "unknown",
        "Have an analyst examine the waveforms that the edge recorded around the change.",
        "Compare the level with the rack's display, and note any change of load, speed or process.",
        {
            "A change of process or load": "Compare its onset with flow, pressure and temperature.",
            "A neighbouring machine or the sensor": "It stays at the same Hz, or shows on one sensor alone.",
        },
        planned="Investigate",
        seen_twice=True,
    ),
}

if TYPE_CHECKING:
    FaultType = str
else:
    FaultType = Literal[tuple(FAULTS)]  # so that models refuse any other, and OpenAPI lists these

BEARING_FAULTS: tuple[FaultType, ...] = ("outer_race", "inner_race", "rolling_element")
ANY_BEARING_FAULT: tuple[FaultType, ...] = (*BEARING_FAULTS, "bearing_defect")
NEED_A_BASELINE: tuple[FaultType, ...] = ("imbalance", "misalignment", "looseness")
"""Healthy machines differ too much in their harmonics, so without one these show only when gross."""


def urgency(fault: FaultType, grade: int) -> str:
    return FAULTS[fault].planned if grade == 2 else GRADES[grade].capitalize()


def advice(fault: FaultType, grade: int) -> str:
    """How soon to act, and what to do."""
    kind = FAULTS[fault]
    first = (
        "Unload or stop the machine unless the level falls. "
        if grade == 4 and kind.part != "flow_path"
        else ""
    )
    return f"{urgency(fault, grade)}. {first}{(grade == 1 and kind.watch) or kind.action}"
