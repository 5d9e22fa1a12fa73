"""Every profile that one machine has had, which is in use, and what an overhaul means for them."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from datetime import datetime, timedelta
from pathlib import Path
from typing import Literal

from pydantic import AwareDatetime, BaseModel, Field, ValidationError

from rotorwatch.errors import InputError
from rotorwatch.monitor.profile import Profile
from rotorwatch.monitor.renaming import fitted
from rotorwatch.operation.durable import write_whole
from rotorwatch.plant.schema import Machine
from rotorwatch.protocol.messages import KnownBaseline, MachineIntent, ProfileSummary
from rotorwatch.verdicts.catalogue import FaultType
from rotorwatch.verdicts.levels import PointLevels
from rotorwatch_edge.host.storage import folder_name

MAX_LISTED = 12
"""Profiles of a machine in the manifest, besides the active one. Older ones stay on disk."""

INDEXES = ("index.json", "index.spare.json")
"""Written alike, so that one damaged file loses nothing."""

_ROUNDING = timedelta(milliseconds=1)
_PROVISIONAL = "its newest speeds are provisional, until the machine has run well at an older one again"

Origin = Literal["file", "learned", "overhaul", "proposal"]


class _Entry(BaseModel):
    origin: Origin
    created_at: AwareDatetime
    learned_after: AwareDatetime | None
    """All its records are later than this, so only a later overhaul voids it. None: any overhaul does."""
    levels: dict[str, PointLevels]
    warnings: tuple[str, ...] = ()
    used: bool = False
    chosen: bool = False
    """By a person: in the cloud, or in the config."""
    replaces: bool = False
    """It was learned for points whose baseline was lost, and so waits for approval."""
    proposed_at: AwareDatetime | None = None
    """Of the proposal that it answers. It waits for approval while that stands."""


class Speeds(BaseModel, frozen=True):
    """What decides whether a new speed may be learned, and whether it may stay."""

    sound: bool = False
    """Whether the last running at a known speed was without a fault."""
    provisional: tuple[float, ...] = ()
    """The `rpm` of each band that was learned since the machine last proved sound at an older one."""
    proven: str | None = None
    """The profile that is without those."""


class _Index(BaseModel):
    format: Literal[1] = 1
    entries: dict[str, _Entry] = Field(default_factory=dict)
    """By profile id, the oldest first."""
    active: str | None = None
    configured: str | None = None
    """The last profile that the config named. Only a different one displaces an analyst's choice."""
    intent: MachineIntent = Field(default_factory=MachineIntent)
    lost: dict[str, PointLevels] = Field(default_factory=dict)
    """Points that have had a baseline which is not at hand, with what is known of it."""
    standing: dict[str, list[FaultType]] = Field(default_factory=dict)
    """For each course that has been learned, the faults that rest on it."""
    speeds: Speeds = Speeds()
    first_seen: dict[str, AwareDatetime] | None = None
    """By type, the measurement time of each fault's first sighting. Release 0.1.0 did not keep it."""


def profiles_folder(data_dir: Path, machine: str) -> Path:
    return data_dir / "profiles" / folder_name(machine)


def read_index(folder: Path) -> _Index | None:
    for name in INDEXES:
        with suppress(OSError, ValidationError):
            return _Index.model_validate_json((folder / name).read_bytes())
    return None


class ProfileStore:
    """Changes take effect in memory, and `save` writes them, so a full disk delays only their keeping."""

    def __init__(self, data_dir: Path, machine: Machine) -> None:
        self.folder, self._machine = profiles_folder(data_dir, machine.name), machine
        self._index = _Index(first_seen={})
        self._unsaved: dict[str, Profile] = {}
        self._dirty = False
        self._active: Profile | None = None

    def load(self) -> None:
        """Raises InputError if the active profile cannot be had. Its points then count as lost."""
        if (index := read_index(self.folder)) is None:
            if any(self.folder.glob("*.json")):
                self._lose({point.name: PointLevels() for point in self._machine.points})
                raise InputError(f"{self.folder / INDEXES[0]}: damaged, or from a newer Rotorwatch")
            return
        self._index, self._dirty = index, True  # either copy may need writing anew
        if profile_id := index.active:
            index.active = None
            try:
                self.activate(profile_id)
            except InputError:
                held = index.entries[profile_id].levels if profile_id in index.entries else {}
                self._lose({name: levels for name, levels in held.items() if levels.has_baseline})
                raise

    def save(self) -> None:
        for profile_id, profile in list(self._unsaved.items()):
            self.folder.mkdir(parents=True, exist_ok=True)
            profile.save(self.folder / f"{profile_id}.json")
            del self._unsaved[profile_id]
        if self._dirty:
            for name in INDEXES:
                write_whole(self.folder / name, self._index.model_dump_json().encode())
            self._dirty = False

    @property
    def intent(self) -> MachineIntent:
        return self._index.intent

    @property
    def standing(self) -> dict[str, list[FaultType]]:
        return self._index.standing

    @standing.setter
    def standing(self, standing: dict[str, list[FaultType]]) -> None:
        self._index.standing, self._dirty = standing, True

    @property
    def speeds(self) -> Speeds:
        return self._index.speeds

    @speeds.setter
    def speeds(self, speeds: Speeds) -> None:
        self._index.speeds, self._dirty = speeds, True

    @property
    def active_id(self) -> str | None:
        return self._index.active

    def overhaul(self, now: datetime) -> datetime | None:
        """The date of the latest overhaul, once it has come."""
        date = self.intent.overhauled_at
        return date if date and date <= now else None

    def in_use(self, now: datetime) -> Profile | None:
        return self._active.without_references() if self._active and self.is_void(now) else self._active

    def note_faults(self, types: Iterable[str], measured_at: datetime) -> bool:
        """Returns whether any had not been seen so early."""
        if (seen := self._index.first_seen) is None:
            return False
        if new := [kind for kind in types if kind not in seen or measured_at < seen[kind]]:
            seen.update(dict.fromkeys(new, measured_at))
            self._dirty = True
        return bool(new)

    def missed(self, kind: str, since: datetime) -> bool:
        """Whether only a former edge saw this fault begin, and nobody has approved a profile since."""
        seen = self._index.first_seen
        if seen is None or (kind in seen and seen[kind] <= since + _ROUNDING):
            return False
        first_id, first = next(iter(self._index.entries.items()), (None, None))
        return bool(first and first_id == self._index.active and not first.replaces)

    def is_void(self, now: datetime) -> bool:
        """Whether an overhaul has come since the active profile was learned."""
        return self._predates_overhaul(self._index.active, now)

    def wants_candidate(self, now: datetime) -> bool:
        """After an overhaul, until a profile has been learned since."""
        entries = self._index.entries
        return self._active is not None and all(self._predates_overhaul(each, now) for each in entries)

    @property
    def lost(self) -> dict[str, PointLevels]:
        names = {point.name for point in self._machine.points}
        return {name: levels for name, levels in self._index.lost.items() if name in names}

    def has_candidate(self, now: datetime) -> bool:
        return any(self._waits(profile_id, now) for profile_id in self._index.entries)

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
        replaces: bool = False,
    ) -> None:
        """Keep a profile, and use it unless it awaits approval: after an overhaul, or if it `replaces`."""
        if origin in ("learned", "proposal") and self._index.active and not replaces:  # it builds on this one
            older = self._index.entries[self._index.active]
            learned_after, warnings = older.learned_after, (*older.warnings, *warnings)
        profile_id = profile.id
        self._index.entries[profile_id] = _Entry(
            origin=origin,
            created_at=now,
            learned_after=learned_after,
            levels=levels,
            warnings=warnings,
            replaces=replaces,
            proposed_at=self.intent.proposal.at if origin == "proposal" and self.intent.proposal else None,
        )
        self._unsaved[profile_id], self._dirty = profile, True
        if origin == "file":
            self._index.configured = profile_id
        if origin not in ("overhaul", "proposal") and not replaces:
            self.activate(profile_id, chosen=origin == "file")

    def activate(self, profile_id: str, *, chosen: bool = False) -> None:
        if profile_id not in self._index.entries:
            raise InputError(f"it holds no profile {profile_id[:64]!r}")
        stored = self._unsaved.get(profile_id) or Profile.load(self.folder / f"{profile_id}.json")
        self._active, lost = fitted(stored, self._machine)
        entry = self._index.entries[profile_id]
        if chosen:  # a person has vouched for all its speeds
            self._index.speeds = Speeds()
        self._index.active, self._dirty = profile_id, True
        entry.used, entry.chosen = True, entry.chosen or chosen
        self._index.lost = {
            name: known for name, known in self.lost.items() if name not in self._active.points
        }
        self._lose({name: PointLevels() for name in lost})

    def inherit(
        self, known: KnownBaseline, now: datetime, levels_of: Callable[[Profile], dict[str, PointLevels]]
    ) -> None:
        """Take in the cloud's word that these points had a baseline, and that it is not the one in use."""
        active = self._index.entries.get(self._index.active or "")
        vouched_for = self._active and active and (active.chosen or self._index.active == known.profile)
        lacking = known.levels.keys() - (
            self._active.points.keys() if self._active and vouched_for else set()
        )
        if not lacking:
            return
        if profile := self._on_this_disk(known):
            fitting = levels_of(fitted(profile, self._machine).profile)
            self._index.active = None
            self.add(profile, "learned", now=now, learned_after=self.overhaul(now), levels=fitting)
            return
        while self._active and self._index.active and lacking & self._active.points.keys():
            unapproved = self._index.entries[self._index.active]  # learned before this word came
            unapproved.used, unapproved.replaces = False, True
            unapproved.learned_after = unapproved.created_at
            self._active = self._index.active = None
            if earlier := [key for key, entry in self._index.entries.items() if entry.used]:
                with suppress(InputError):
                    self.activate(earlier[-1])
        self._index.lost |= {name: known.levels[name] for name in lacking}
        self._dirty = True

    def _on_this_disk(self, known: KnownBaseline) -> Profile | None:
        """It may lie under the machine's former name, or beside a damaged index."""
        if not (known.profile or "").isalnum():
            return None
        for path in self.folder.parent.glob(f"*/{known.profile}.json"):
            with suppress(InputError):
                profile = Profile.load(path)
                if known.levels.keys() <= fitted(profile, self._machine).profile.points.keys():
                    return profile
        return None

    def _lose(self, points: dict[str, PointLevels]) -> None:
        self._index.lost, self._dirty = points | self._index.lost, True

    def follow(self, intent: MachineIntent) -> None:
        """Take in the cloud's word. A choice acts once, so points learned after it are not undone by it."""
        before, self._index.intent, self._dirty = self.intent, intent, True
        if intent.profile and (intent.profile, intent.chosen_at) != (before.profile, before.chosen_at):
            self.activate(intent.profile, chosen=True)

    def refuse_proposal(self, reason: str) -> None:
        assert self.intent.proposal
        refused = self.intent.proposal.model_copy(update={"refusal": reason[:300]})
        self._index.intent, self._dirty = self.intent.model_copy(update={"proposal": refused}), True

    def summaries(self, now: datetime) -> tuple[ProfileSummary, ...]:
        active = self._index.active
        voided = self.in_use(now) if self._predates_overhaul(active, now) else None
        listed = []
        for age, (profile_id, entry) in enumerate(reversed(self._index.entries.items())):
            waiting = self._waits(profile_id, now)
            if age < MAX_LISTED or profile_id == active:
                listed.append(
                    ProfileSummary(
                        id=profile_id,
                        status="active" if profile_id == active else "candidate" if waiting else "past",
                        origin=entry.origin,
                        created_at=entry.created_at,
                        levels=entry.levels,
                        warnings=(
                            *entry.warnings,
                            *[_PROVISIONAL] * bool(profile_id == active and self.speeds.proven),
                        ),
                        used=entry.used,
                        void_as=voided.id if voided and profile_id == active else None,
                    )
                )
        return tuple(listed)

    def _waits(self, profile_id: str, now: datetime) -> bool:
        entry = self._index.entries[profile_id]
        if entry.origin == "proposal":
            return not entry.used and bool(
                self.intent.proposal and self.intent.proposal.at == entry.proposed_at
            )
        wanted = self._index.lost if entry.replaces else self.overhaul(now)
        return bool(wanted) and not entry.used and not self._predates_overhaul(profile_id, now)

    def _predates_overhaul(self, profile_id: str | None, now: datetime) -> bool:
        overhaul = self.overhaul(now)
        if overhaul is None or profile_id is None:
            return False
        learned_after = self._index.entries[profile_id].learned_after
        return learned_after is None or learned_after < overhaul
