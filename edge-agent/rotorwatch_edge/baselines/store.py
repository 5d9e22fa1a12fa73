"""Every profile that one machine has had, which is in use, and what an overhaul means for them."""

from datetime import datetime
from pathlib import Path
from typing import Literal

from pydantic import AwareDatetime, BaseModel, Field, ValidationError

from rotorwatch.errors import InputError
from rotorwatch.monitor.profile import Profile
from rotorwatch.operation.durable import write_whole
from rotorwatch.protocol.messages import MachineIntent, ProfileSummary
from rotorwatch.verdicts.levels import PointLevels
from rotorwatch_edge.host.storage import folder_name

MAX_LISTED = 12
"""Profiles of a machine in the manifest, besides the active one. Older ones stay on disk."""

Origin = Literal["file", "learned", "overhaul"]


class _Entry(BaseModel):
    origin: Origin
    created_at: AwareDatetime
    learned_after: AwareDatetime | None
    """All its records are later than this, so only a later overhaul voids it. None: any overhaul does."""
    levels: dict[str, PointLevels]
    warnings: tuple[str, ...] = ()
    used: bool = False


class _Index(BaseModel):
    format: Literal[1] = 1
    entries: dict[str, _Entry] = Field(default_factory=dict)
    """By profile id, the oldest first."""
    active: str | None = None
    configured: str | None = None
    """The last profile that the config named. Only a different one displaces an analyst's choice."""
    intent: MachineIntent = Field(default_factory=MachineIntent)


def profiles_folder(data_dir: Path, machine: str) -> Path:
    return data_dir / "profiles" / folder_name(machine)


class ProfileStore:
    """Changes take effect in memory, and `save` writes them, so a full disk delays only their keeping."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._index = _Index()
        self._unsaved: dict[str, Profile] = {}
        self._dirty = False
        self._active: Profile | None = None

    def load(self) -> None:
        """Raises InputError for a damaged file, and is then without an active profile."""
        path = self._folder / "index.json"
        try:
            self._index = _Index.model_validate_json(path.read_bytes())
        except FileNotFoundError:
            return
        except (OSError, ValidationError) as error:
            raise InputError(f"{path}: damaged, or from a newer Rotorwatch") from error
        if profile_id := self._index.active:
            self._index.active = None
            self.activate(profile_id)
            self._dirty = False

    def save(self) -> None:
        for profile_id, profile in list(self._unsaved.items()):
            self._folder.mkdir(parents=True, exist_ok=True)
            profile.save(self._folder / f"{profile_id}.json")
            del self._unsaved[profile_id]
        if self._dirty:
            write_whole(self._folder / "index.json", self._index.model_dump_json().encode())
            self._dirty = False

    @property
    def intent(self) -> MachineIntent:
        return self._index.intent

    def overhaul(self, now: datetime) -> datetime | None:
        """The date of the latest overhaul, once it has come."""
        date = self.intent.overhauled_at
        return date if date and date <= now else None

    def in_use(self, now: datetime) -> Profile | None:
        if self._active and self._predates_overhaul(self._index.active, now):
            return self._active.without_references()
        return self._active

    def wants_candidate(self, now: datetime) -> bool:
        """After an overhaul, until a profile has been learned since."""
        entries = self._index.entries
        return self._active is not None and all(self._predates_overhaul(each, now) for each in entries)

    def is_new_in_config(self, profile: Profile) -> bool:
        return profile.id != self._index.configured or self._active is None

    def add(
        self,
        profile: Profile,
        origin: Origin,
        *,
        now: datetime,
        learned_after: datetime | None,
        levels: dict[str, PointLevels],
        warnings: tuple[str, ...] = (),
    ) -> None:
        """Shelve a profile, and use it unless it follows an overhaul and so awaits approval."""
        if origin == "learned" and self._index.active:  # new points beside older ones
            older = self._index.entries[self._index.active]
            learned_after, warnings = older.learned_after, (*older.warnings, *warnings)
        profile_id = profile.id
        self._index.entries[profile_id] = _Entry(
            origin=origin, created_at=now, learned_after=learned_after, levels=levels, warnings=warnings
        )
        self._unsaved[profile_id], self._dirty = profile, True
        if origin == "file":
            self._index.configured = profile_id
        if origin != "overhaul":
            self.activate(profile_id)

    def activate(self, profile_id: str) -> None:
        if profile_id not in self._index.entries:
            raise InputError(f"it holds no profile {profile_id[:64]!r}")
        self._active = self._unsaved.get(profile_id) or Profile.load(self._folder / f"{profile_id}.json")
        self._index.active, self._index.entries[profile_id].used, self._dirty = profile_id, True, True

    def set_aside(self) -> None:
        """Use no profile. The active one becomes a past one."""
        self._active, self._index.active, self._dirty = None, None, True

    def follow(self, intent: MachineIntent) -> None:
        """Take in the cloud's word. A choice acts once, so points learned after it are not undone by it."""
        before, self._index.intent, self._dirty = self.intent, intent, True
        if intent.profile and (intent.profile, intent.chosen_at) != (before.profile, before.chosen_at):
            self.activate(intent.profile)

    def summaries(self, now: datetime) -> tuple[ProfileSummary, ...]:
        active = self._index.active
        voided = self.in_use(now) if self._predates_overhaul(active, now) else None
        listed = []
        for age, (profile_id, entry) in enumerate(reversed(self._index.entries.items())):
            waiting = not entry.used and self.overhaul(now) and not self._predates_overhaul(profile_id, now)
            if age < MAX_LISTED or profile_id == active:
                listed.append(
                    ProfileSummary(
                        id=profile_id,
                        status="active" if profile_id == active else "candidate" if waiting else "past",
                        origin=entry.origin,
                        created_at=entry.created_at,
                        levels=entry.levels,
                        warnings=entry.warnings,
                        void_as=voided.id if voided and profile_id == active else None,
                    )
                )
        return tuple(listed)

    def _predates_overhaul(self, profile_id: str | None, now: datetime) -> bool:
        overhaul = self.overhaul(now)
        if overhaul is None or profile_id is None:
            return False
        learned_after = self._index.entries[profile_id].learned_after
        return learned_after is None or learned_after < overhaul
