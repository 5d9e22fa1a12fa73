"""Every error in a plant's description at once, where the schema stops at a machine's first."""

from collections import Counter
from collections.abc import Iterator
from difflib import get_close_matches
from typing import Any, NamedTuple

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from rotorwatch.config import cause_of
from rotorwatch.monitor.monitor import channels_of
from rotorwatch.plant.schema import Casing, Machine, Pair, Plant, Point, Shaft

PARTS: dict[str, type[BaseModel]] = {"shafts": Shaft, "casings": Casing, "points": Point, "pairs": Pair}
"""Each refers only to its own kind and to those before it."""
_STAND_IN = "\u2063"
"""The name of the point that a machine needs before its own are tried."""


class Problem(NamedTuple):
    machine: str | None
    part: str | None
    """Such as "point VT-1X"."""
    cause: str

    def __str__(self) -> str:
        return ": ".join(filter(None, [", ".join(filter(None, (self.machine, self.part))), self.cause]))


def problems_of(content: object) -> list[Problem]:
    machines = _listed(content, "machines")
    problems = [Problem(None, None, cause) for cause in _own_causes(Plant, content, {"machines"})]
    names = [_name(machine, f"machine {number}") for number, machine in enumerate(machines, 1)]
    problems += [Problem(name, None, "given twice") for name, count in Counter(names).items() if count > 1]
    for name, machine in zip(names, machines, strict=True):
        if whole := _refusal(machine):
            problems += [Problem(name, *found) for found in _machine_problems(machine)] or [
                Problem(name, None, whole)
            ]
    return problems


def _listed(content: object, key: str) -> list[Any]:
    found = content.get(key) if isinstance(content, dict) else None
    return found if isinstance(found, list) else []


def _name(item: object, otherwise: str) -> str:
    if not isinstance(item, dict):
        return otherwise
    given = [item[key] for key in ("name", "x", "y") if isinstance(item.get(key), str | int | float)]
    return "/".join(" ".join(str(each).split())[:120] for each in given) or otherwise


def _errors(model: type[BaseModel], given: object) -> list[ErrorDetails]:
    try:
        model.model_validate(given)
    except ValidationError as error:
        return error.errors()
    return []


def _cause(model: type[BaseModel], error: ErrorDetails) -> str:
    if error["type"] == "model_type":
        return (
            f"{'.'.join(map(str, error['loc']))}{': ' * bool(error['loc'])}should be keys with their values"
        )
    near = error["type"] == "extra_forbidden" and get_close_matches(
        str(error["loc"][-1]), model.model_fields, 1
    )
    return cause_of(error) + (f"; did you mean {near[0]}?" if near else "")


def _own_causes(model: type[BaseModel], given: object, lists: set[str]) -> list[str]:
    """Those of its own keys, and not of the items in these `lists`, or of how they go together."""
    return [
        _cause(model, error)
        for error in _errors(model, given)
        for key in [error["loc"][0] if error["loc"] else None]
        if not (key in lists and (error["loc"][1:] or (error["type"] == "too_short" and error["input"])))
        and (key or not isinstance(given, dict))
    ]


def _refusal(machine: object) -> str | None:
    try:
        channels_of(Machine.model_validate(machine), None)
    except ValidationError as error:
        return cause_of(error.errors()[0])
    except ValueError as error:
        return str(error)
    return None


def _machine_problems(given: object) -> Iterator[tuple[str | None, str]]:
    """Builds the machine a part at a time. What is right of a wrong part stays, so no error echoes."""
    yield from ((None, cause) for cause in _own_causes(Machine, given, set(PARTS)))
    built: dict[str, Any] = {"name": "machine", "shafts": [], "casings": [], "points": [], "pairs": []}
    for key, model in PARTS.items():
        usable = []
        for number, item in enumerate(_listed(given, key)[:1025], 1):
            label = f"{key[:-1]} {_name(item, str(number))}"
            errors = _errors(model, item)
            yield from ((label, _cause(model, error)) for error in errors)
            if part := _salvaged(model, item, errors):
                usable.append((label, part))
        if key == "shafts":
            shafts = [part for _, part in usable] or [Shaft()]
            built["points"] = [Point(name=_STAND_IN, shaft=shafts[0].name)]
            if cause := _refusal(built | {key: shafts}):
                yield None, cause
                shafts = [Shaft(name=name) for name in dict.fromkeys(shaft.name for shaft in shafts)]
            built[key] = shafts
            continue
        for label, part in usable:
            if cause := _refusal(built | {key: [*built[key], part]}):
                yield label, cause
                part = part.model_copy(update={"shaft": built["shafts"][0].name, "casing": None})
                if key == "pairs" or _refusal(built | {key: [*built[key], part]}):
                    continue
            built[key].append(part)


def _salvaged(model: type[BaseModel], item: object, errors: list[ErrorDetails]) -> Any:
    if isinstance(item, dict):
        wrong = {error["loc"][0] for error in errors if error["loc"]}
        for kept in (item.keys() - wrong, item.keys() & {"name", "casing", "shaft"}):
            if not _errors(model, rest := {key: item[key] for key in kept}):
                return model.model_validate(rest)
    return None
