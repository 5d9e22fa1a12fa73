"""Finding a renamed machine's profiles under its former name."""

import logging
from contextlib import suppress
from pathlib import Path

from rotorwatch.errors import InputError
from rotorwatch.monitor.profile import Profile
from rotorwatch.monitor.renaming import fitted
from rotorwatch.plant.schema import Machine, Plant
from rotorwatch_edge.baselines.store import profiles_folder, read_index

log = logging.getLogger(__name__)

_RETIRED = "retired"
"""Marks the folder of a machine that left the plant at an earlier start, and so has no new name."""


def adopt_renamed(data_dir: Path, plant: Plant) -> None:
    """A new machine that matches exactly one that has just gone is that one. Otherwise the cloud decides."""
    folders = {profiles_folder(data_dir, machine.name): machine for machine in plant.machines}
    with suppress(OSError):
        left = [
            f for f in (data_dir / "profiles").iterdir() if f not in folders and not (f / _RETIRED).exists()
        ]
        gone = {folder: profile for folder in left if (profile := _active_profile(folder))}
        new = {folder: machine for folder, machine in folders.items() if not folder.exists()}
        for same_tags in (True, False):
            alike = [(old, now) for old in gone for now in new if _is_alike(gone[old], new[now], same_tags)]
            for old, now in alike:
                if sum(old in pair or now in pair for pair in alike) == 1:
                    log.warning("%s keeps the baseline of %s", new.pop(now).name, gone.pop(old).machine.name)
                    old.rename(now)
        for folder in gone:
            (folder / _RETIRED).touch()
        for folder in folders:
            (folder / _RETIRED).unlink(missing_ok=True)


def _active_profile(folder: Path) -> Profile | None:
    with suppress(InputError):
        if (index := read_index(folder)) and index.active:
            return Profile.load(folder / f"{index.active}.json")
    return None


def _is_alike(profile: Profile, machine: Machine, same_tags: bool) -> bool:
    then, now = ({point.name for point in each.points} for each in (profile.machine, machine))
    speeds = [[each.rated_rpm(shaft) for shaft in each.shafts] for each in (profile.machine, machine)]
    if speeds[0] != speeds[1] or len(then) != len(now) or (same_tags and then != now):
        return False
    return fitted(profile, machine).profile.points.keys() <= now
