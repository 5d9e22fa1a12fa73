"""Which machine and points a file's signals belong to."""

from collections import Counter
from collections.abc import Sequence

from rotorwatch.errors import InputError
from rotorwatch.formats.content.labels import key, tidy
from rotorwatch.formats.options import SignalOptions
from rotorwatch.plant.schema import Machine, Plant

DEFAULT_MACHINE = "machine"
DEFAULT_POINT = "signal"
"""Never taken from the file's name, so that a profile from healthy.npy serves fault.npy."""
_MAX_NAME = 120


class Naming:
    """With a plant, names become the plant's own spelling, and a name that it lacks is refused."""

    def __init__(self, options: SignalOptions, plant: Plant | None) -> None:
        self._options = options
        self._machines = plant.machines if plant else ()
        self._points = {m.name: {key(p.name): p.name for p in m.points} for m in self._machines}
        for machine in self._machines:  # exact spellings win where two differ only in punctuation
            self._points[machine.name] |= {p.name: p.name for p in machine.points}

    def holds(self, point: str | None) -> bool:
        return any(key(point or "") in points for points in self._points.values())

    def place(
        self, stated_machine: str | None, names: Sequence[str | None]
    ) -> tuple[str, list[str], Machine | None]:
        """The machine's name, the points' names, and the machine if there is a plant."""
        if self._options.point:
            if len(names) > 1:
                raise InputError(f"--point names one signal and the file has {len(names)}: add --channel")
            names = [self._options.point]
        points = [_name(name) for name in names]
        stated = self._options.machine or _name(stated_machine)
        machine = self._machine(stated, points) if self._machines else None
        placed = [self._point(machine, point) if machine else point or DEFAULT_POINT for point in points]
        if len(set(placed)) < len(placed):
            raise InputError(f"two channels are named {Counter(placed).most_common(1)[0][0]}")
        return machine.name if machine else stated or DEFAULT_MACHINE, placed, machine

    def _machine(self, stated: str, points: list[str]) -> Machine:
        machines = self._machines
        if stated and machines[0].name != DEFAULT_MACHINE:
            found = [m for m in machines if m.name == stated] or [
                m for m in machines if key(m.name) == key(stated)
            ]
            if not found:
                raise InputError(
                    f"machine {stated} is not {_listed([m.name for m in machines])}; see --machine"
                )
            return found[0]
        holders = [m for m in machines if key(points[0]) in self._points[m.name]]
        if len(machines) > 1 and len(holders) != 1:
            raise InputError(f"the file does not say which machine {points[0] or 'it'} is on: give --machine")
        return (holders or machines)[0]

    def _point(self, machine: Machine, point: str) -> str:
        known = self._points[machine.name]
        if found := known.get(point) or known.get(key(point) or DEFAULT_POINT):
            return found
        if not point and len(machine.points) == 1:
            return machine.points[0].name
        held = _listed([p.name for p in machine.points])
        if not point:
            raise InputError(f"the signal has no name: give --point, as {held}")
        raise InputError(f"unknown point {point}: it is not {held}; see --point and --channel")


def _name(text: str | None) -> str:
    return tidy(text or "")[:_MAX_NAME].strip()


def _listed(names: list[str]) -> str:
    return names[0] if len(names) == 1 else f"one of {', '.join(names[:12])}{' ...' * (len(names) > 12)}"
