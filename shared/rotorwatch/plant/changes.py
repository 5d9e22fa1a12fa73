"""What differs between two descriptions of a plant, by machine, part and key."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from rotorwatch.plant.schema import Machine, Plant

_NAMED_PARTS = {"shafts": "shaft", "casings": "casing", "points": "point"}


class Change(NamedTuple):
    """With no `key`, the whole machine or part has come or gone, and `after` or `before` is its name."""

    machine: str
    part: str | None
    """Such as "point VT-1X", or "plant" for what all machines share. None is the machine itself."""
    key: str | None
    before: Any
    after: Any

    def __str__(self) -> str:
        if self.key is None:
            return f"{self.part or f'machine {self.machine}'} {'added' if self.after else 'removed'}"
        before, after = (_shown(value) for value in (self.before, self.after))
        return f"{f'{self.part}: ' if self.part else ''}{self.key} from {before} to {after}"


def changes(before: Plant, after: Plant) -> Iterator[Change]:
    then, now = ({machine.name: machine for machine in plant.machines} for plant in (before, after))
    shared = [plant.model_dump(mode="json", exclude={"machines"}) for plant in (before, after)]
    for name in then | now:
        if name not in then or name not in now:
            yield Change(name, None, None, name if name in then else None, name if name in now else None)
        elif then[name] != now[name] or shared[0] != shared[1]:
            old, new = _parts(then[name]) | {"plant": shared[0]}, _parts(now[name]) | {"plant": shared[1]}
            for part in old | new:
                if part not in old or part not in new:
                    yield Change(name, part, None, *(each.get(part, {}).get("name") for each in (old, new)))
                    continue
                for key in old[part] | new[part]:
                    if (values := (old[part].get(key), new[part].get(key)))[0] != values[1]:
                        yield Change(name, part, key, *values)


def _parts(machine: Machine) -> dict[str | None, dict[str, Any]]:
    own = machine.model_dump(mode="json")
    own["pairs"] = [f"{pair.x}/{pair.y}" for pair in machine.pairs]
    own["train"] = [casing.name for casing in machine.casings]
    parts: dict[str | None, dict[str, Any]] = {
        f"{kind} {part['name']}": _flat(part) for key, kind in _NAMED_PARTS.items() for part in own.pop(key)
    }
    return parts | {None: _flat(own)}


def _flat(fields: dict[str, Any]) -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for key, value in fields.items():
        flat |= {f"{key}.{k}": v for k, v in value.items()} if isinstance(value, dict) else {key: value}
    return flat


def _shown(value: Any) -> str:
    if isinstance(value, list):
        value = ", ".join(map(_shown, value))
    if value in (None, ""):
        return "none"
    return f"{value:.6g}" if isinstance(value, float) else str(value)
