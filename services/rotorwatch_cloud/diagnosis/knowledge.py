"""What an analyst knows of each fault: where it lives, what looks like it, and what to do."""

from typing import Literal, NamedTuple

from typing_extensions import TypedDict

Part = Literal["bearing", "coupling", "rotor", "thrust_bearing", "flow_path", "unknown"]


class Rival(TypedDict):
    explanation: str
    check: str
    """What would tell it from the conclusion."""


class Knowledge(NamedTuple):
    label: str
    part: Part
    action: str
    rivals: dict[str, str]


_RACE_RIVALS = {
    "Poor lubrication": "Grease it: if the envelope lines are back within a day, it is a defect.",
    "Electrical fluting": "On a variable-speed drive, check the shaft voltage and earthing brush.",
}

# The most urgent first: this order breaks ties between faults of one grade.
FAULTS = {
    "oil_whip": Knowledge(
        "Oil whip",
        "bearing",
        "Bring the speed below twice the first critical: speeding up will not pass it. Inspect the bearings.",
        {
            "Oil whirl": "Whirl follows the speed; whip stays at the first critical in Hz.",
            "Seal or aerodynamic cross-coupling": "That follows load and gas density, not oil temperature.",
        },
    ),
    "surge": Knowledge(
        "Surge",
        "flow_path",
        "Raise the flow or open the recycle valve. Check the anti-surge controller and the suction strainer.",
        {"Rotating stall": "Stall is a steady line; surge swings flow, pressure and thrust position."},
    ),
    "axial_shift": Knowledge(
        "Axial shift",
        "thrust_bearing",
        "Check the thrust pad temperatures, the balance line pressure and the oil for babbitt.",
        {"A loose or drifting probe": "A real shift shows on both thrust probes, and warms the pads."},
    ),
    "rub": Knowledge(
        "Rub",
        "rotor",
        "Hold speed and load steady. Check seal clearances, differential expansion and casing temperatures.",
        {
            "Looseness": "Looseness stays with temperature; a rub comes and goes, with reverse components.",
            "A scratch on the probe track": "Its harmonics are the same at slow roll.",
        },
    ),
    "oil_whirl": Knowledge(
        "Oil whirl",
        "bearing",
        "Check the oil's supply temperature and pressure, then the bearing's clearance, preload and load.",
        {
            "Seal instability": "That follows load and discharge pressure; whirl follows oil temperature.",
            "Rotating stall": "Stall goes when the flow is raised at the same speed.",
            "A partial rub": "A rub locks to exactly 1/2X or 1/3X, with reverse components.",
        },
    ),
    "inner_race": Knowledge(
        "Inner race defect",
        "bearing",
        "Order a bearing, and check the shaft fit when it is changed.",
        _RACE_RIVALS,
    ),
    "outer_race": Knowledge(
        "Outer race defect",
        "bearing",
        "Order a bearing, and check lubrication and the housing fit.",
        _RACE_RIVALS,
    ),
    "rolling_element": Knowledge(
        "Rolling element defect",
        "bearing",
        "Order a bearing, and look for metal in the lubricant.",
        _RACE_RIVALS,
    ),
    "looseness": Knowledge(
        "Looseness",
        "bearing",
        "Check the hold-down bolts, the bearing's clearance and crush, and the grout.",
        {"Rub": "A rub changes within minutes and with temperature; looseness does not."},
    ),
    "misalignment": Knowledge(
        "Misalignment",
        "coupling",
        "Check the hot alignment, the coupling, soft foot and pipe strain.",
        {
            "A cracked shaft": "With a crack, the 1X and 2X vectors keep drifting at steady load.",
            "Mains hum on a motor": "Twice the line frequency vanishes the moment the power is cut.",
        },
    ),
    "imbalance": Knowledge(
        "Imbalance",
        "rotor",
        "Look for fouling or a lost part, then clean or trim-balance the rotor.",
        {
            "A thermal bow": "A bow follows load with a lag of minutes; imbalance follows speed at once.",
            "Resonance or a softened support": "The phase swings with a small change of speed.",
            "A cracked shaft": "With a crack, the 1X vector keeps drifting and 2X grows.",
        },
    ),
    "unknown": Knowledge(
        "Unexplained vibration",
        "unknown",
        "Have an analyst examine the waveforms that the edge recorded around the change.",
        {
            "A change of process or load": "Compare its onset with flow, pressure and temperature.",
            "A neighbouring machine or the sensor": "It stays at the same Hz, or shows on one sensor alone.",
        },
    ),
}
