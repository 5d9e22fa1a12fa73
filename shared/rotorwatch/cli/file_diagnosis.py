"""Files through the `Monitor`, a batch at a time, with whatever is known of their machine."""

from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache, partial
from itertools import groupby
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from pydantic import ValidationError

from rotorwatch.config import first_problem
from rotorwatch.errors import InputError
from rotorwatch.formats.assembly.description import load_plant, machine_from, overridden
from rotorwatch.formats.assembly.naming import DEFAULT_MACHINE
from rotorwatch.formats.options import SignalOptions
from rotorwatch.formats.partners import accompanied, with_partners
from rotorwatch.formats.reading import read_captures
from rotorwatch.monitor.measure.batch import batches
from rotorwatch.monitor.monitor import Monitor
from rotorwatch.monitor.profile import Profile
from rotorwatch.plant.schema import Plant
from rotorwatch.signals.units import Unit
from rotorwatch.signals.waveform import Capture
from rotorwatch.verdicts.reading import Reading

if TYPE_CHECKING:
    from rotorwatch.monitor.history.history import History

Layout = tuple[str, tuple[tuple[str, Unit], ...]] | None
"""A capture's machine, points and units where they are all that is known; None where there is a plant."""


class Diagnosed(NamedTuple):
    """Some of a file's readings, each with its record's number and its capture."""

    plant: Plant
    readings: list[Reading]
    records: Sequence[int]
    captures: Sequence[Capture]


class LoadedProfile(NamedTuple):
    profile: Profile
    machine: str
    """Its name in the plant."""
    options: SignalOptions


def load_profile(path: Path, plant: Plant | None) -> LoadedProfile:
    profile = Profile.load(path)
    try:
        options = SignalOptions.model_validate(profile.options)
    except ValidationError as error:
        raise InputError(f"{path}: options.{first_problem(error)}") from error
    name = profile.machine.name
    if plant and name == DEFAULT_MACHINE and len(plant.machines) == 1:
        name = plant.machines[0].name
    if plant and all(machine.name != name for machine in plant.machines):
        raise InputError(f"{path}: it is a profile of {name}, which the plant does not have")
    return LoadedProfile(profile, name, options)


class FileDiagnosis:
    def __init__(
        self,
        options: SignalOptions,
        profile_file: Path | None,
        plant_file: Path | None,
        smooth: int | None,
        **models: Path | None,
    ) -> None:
        self._models = models
        self._options, self._smooth = options, smooth
        self._remembered = SignalOptions()
        self._plant = load_plant(plant_file, options) if plant_file else None
        self.profiles: dict[str, Profile] = {}
        if profile_file:
            profile, name, self._remembered = load_profile(profile_file, self._plant)
            self._plant = self._plant or Plant(machines=(overridden(profile.machine, options),))
            self.profiles[name] = profile
        self._histories: dict[Layout, History] = {}
        self._monitor = lru_cache(maxsize=64)(self._new_monitor)
        if self._plant:
            self._monitor(None)  # so that a profile that does not fit is refused once, not for each file

    def _new_monitor(self, layout: Layout) -> tuple[Plant, Monitor]:
        plant = self._plant
        if layout:
            plant = Plant(machines=(machine_from(layout[0], dict(layout[1]), self._options),))
        assert plant
        return plant, Monitor(plant, self.profiles, learning=False, **self._models)

    def _layout(self, capture: Capture) -> Layout:
        return (
            None if self._plant else (capture.machine, tuple([(w.point, w.unit) for w in capture.waveforms]))
        )

    def groups(self, paths: Iterable[Path]) -> dict[Path, list[Path]]:
        return {path: group for group in with_partners(paths, self._plant) for path in group}

    def of(self, path: Path, group: Sequence[Path] = ()) -> Iterator[Diagnosed]:
        """If the file goes bad part of the way, what came before is diagnosed first.

        The `group`'s other files lend the other half of an X/Y pair."""
        failure: list[InputError] = []
        read = partial(read_captures, options=self._options, remembered=self._remembered, plant=self._plant)
        borrowed: set[str] = set()
        captures = accompanied(path, group, read, borrowed)
        first = 0
        try:
            for layout, alike in groupby(_until_failure(captures, failure), self._layout):
                for batch in batches(alike):
                    if not layout or layout[1]:
                        yield self._diagnosed(layout, batch, first, borrowed)
                    first += len(batch)
        except InputError as error:
            raise InputError(f"{path}: {error}") from error
        if failure:
            raise failure[0]

    def _diagnosed(
        self, layout: Layout, captures: list[Capture], first: int, borrowed: set[str]
    ) -> Diagnosed:
        plant, monitor = self._monitor(layout)
        by_capture = monitor.by_capture(captures)
        if borrowed:
            by_capture = [[each for each in some if each.point not in borrowed] for some in by_capture]
        readings = [reading for some in by_capture for reading in some]
        if self._smooth:
            if layout not in self._histories:
                from rotorwatch.monitor.history.history import History

                self._histories[layout] = History(plant, self._smooth)
            readings = self._histories[layout].update(readings)
        rows = [row for row, some in enumerate(by_capture) for _ in some]
        return Diagnosed(plant, readings, [first + row for row in rows], [captures[row] for row in rows])


def _until_failure(captures: Iterable[Capture], failure: list[InputError]) -> Iterator[Capture]:
    try:
        yield from captures
    except InputError as error:
        failure.append(error)
