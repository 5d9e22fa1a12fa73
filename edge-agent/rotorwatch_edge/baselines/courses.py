"""Each machine's history on disk, so that no restart learns a course anew or forgets a crack."""

import gzip
import zlib
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime
from math import inf

from pydantic import TypeAdapter, ValidationError

from rotorwatch.errors import InputError
from rotorwatch.monitor.history.memory import Memory, key_of
from rotorwatch.operation.durable import write_whole
from rotorwatch.protocol.messages import StandingFault
from rotorwatch.verdicts.catalogue import FAULTS
from rotorwatch_edge.baselines.keeper import BaselineKeeper
from rotorwatch_edge.host.notices import Notices

SAVE_EVERY_S = 3600.0
"""Each adds an hour's block. What comes to stand, or ends, is saved at once."""
LOOK_EVERY_S, CALM_LOOK_EVERY_S = 60.0, 900.0
"""With no fault in sight, all that can change is that a course has been learned."""
FILES = ("courses.json.gz", "courses.spare.json.gz")
"""Compressed for the checksum, since any damage to a number would pass for learning."""
_MEMORIES = TypeAdapter(dict[str, Memory])


@dataclass
class _Kept:
    memories: dict[str, Memory] = field(default_factory=dict)
    looked_s: float = -inf
    """Measurement time."""
    unsaved: bool = False
    stands: bool = False


class KeptCourses:
    """In two copies beside its profiles. Their index says what stood, in case both are lost."""

    def __init__(self, keepers: Callable[[], Mapping[str, BaselineKeeper]], notices: Notices) -> None:
        self._keepers, self._notices = keepers, notices
        self._kept: dict[str, _Kept] = {}
        self._saved_s: float | None = None

    def of(self, machine: str) -> dict[str, Memory]:
        """For `History` to add to."""
        if machine not in self._kept:
            self._kept[machine] = _Kept(self._load(machine))
        return self._kept[machine].memories

    def inherit(self, standing: Mapping[str, Sequence[StandingFault]], now: datetime) -> None:
        """Take in the cloud's word of what stood before this edge was replaced, or lost its index too."""
        for machine, faults in standing.items():
            keeper = self._keepers().get(machine)
            if not (keeper and keeper.profile) or keeper.store.is_void(now):
                continue
            for fault in faults:
                if fault.type in FAULTS and keeper.store.missed(fault.type, fault.since):
                    for usual in keeper.usual(fault.point):
                        self.of(machine).setdefault(key_of(usual), Memory()).inherit(fault.type)

    def see(self, machine: str, time_s: float, *, faulty: bool) -> None:
        """After each capture."""
        if (kept := self._kept.get(machine)) is None:
            return
        if abs(time_s - kept.looked_s) < (LOOK_EVERY_S if faulty or kept.stands else CALM_LOOK_EVERY_S):
            return
        kept.looked_s, kept.unsaved, store = time_s, True, self._keepers()[machine].store
        standing = {key: memory.standing for key, memory in kept.memories.items() if memory.would_be_missed}
        kept.stands = any(standing.values())
        if standing != store.standing:
            store.standing = standing
            self._save(machine, kept)

    def save(self, now_s: float, *, final: bool = False) -> None:
        self._saved_s = self._saved_s or now_s
        if final or now_s - self._saved_s >= SAVE_EVERY_S:
            self._saved_s = now_s
            self._kept = {machine: kept for machine, kept in self._kept.items() if machine in self._keepers()}
            for machine, kept in self._kept.items():
                if kept.memories and (kept.unsaved or final):
                    self._save(machine, kept)

    def _load(self, machine: str) -> dict[str, Memory]:
        store, memories = self._keepers()[machine].store, {}
        for name in FILES:
            with suppress(OSError, EOFError, zlib.error, ValidationError):
                memories = _MEMORIES.validate_json(gzip.decompress((store.folder / name).read_bytes()))
                break
        if lost := store.standing.keys() - memories:
            memories |= {key: Memory(inherited=store.standing[key]) for key in lost}
            text = f"{machine}: what was learned of load is lost, and is being learned again."
            self._notices.post(f"courses {machine}", text, 86_400)
        return memories

    def _save(self, machine: str, kept: _Kept) -> None:
        store, content = self._keepers()[machine].store, gzip.compress(_MEMORIES.dump_json(kept.memories), 1)
        try:
            for name in FILES:
                write_whole(store.folder / name, content)
            store.save()  # last, since an index that names a course which no file holds means a loss
            kept.unsaved = False
        except (OSError, InputError) as error:
            self._notices.post(
                "courses", f"What was learned of load is not yet saved: {error}.", SAVE_EVERY_S
            )
