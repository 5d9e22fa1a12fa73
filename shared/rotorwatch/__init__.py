"""Fault diagnosis for rotating machinery.

Learn a machine from healthy captures, then diagnose others against that profile:

>>> from rotorwatch import Monitor, Plant, commission
>>> from rotorwatch.simulation.plant import SimulatedFault, SimulatedMachine
>>> plant = Plant(machines=[{"name": "K-1", "shafts": [{"rpm": 6000}], "points": [{"name": "X"}]}])
>>> whirl = SimulatedFault(type="oil_whirl", start_s=60, size=0.2)
>>> simulated = SimulatedMachine(plant.machine("K-1"), seed=1, faults=[whirl])
>>> profile = commission(plant.machine("K-1"), map(simulated.capture, range(20))).profile
>>> before, after = Monitor(plant, {"K-1": profile}).diagnose(map(simulated.capture, (50, 70)))
>>> before.state, after.state, after.faults[0].type
('healthy', 'fault', 'oil_whirl')
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from rotorwatch.formats.options import SignalOptions
    from rotorwatch.formats.reading import read_captures
    from rotorwatch.monitor.commissioning import commission
    from rotorwatch.monitor.monitor import Monitor
    from rotorwatch.monitor.profile import Profile
    from rotorwatch.plant.schema import Plant

__all__ = ["Monitor", "Plant", "Profile", "SignalOptions", "commission", "read_captures"]
_HOMES = {
    "Monitor": "monitor.monitor",
    "Plant": "plant.schema",
    "Profile": "monitor.profile",
    "SignalOptions": "formats.options",
    "commission": "monitor.commissioning",
    "read_captures": "formats.reading",
}


def __getattr__(name: str) -> object:
    """Each is imported on first use, so that a command starts without what it does not need."""
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
