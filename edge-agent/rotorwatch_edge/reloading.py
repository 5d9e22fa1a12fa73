"""Notices that the config or its plant file has changed, and remembers the last plant that worked."""

import json
import logging
import threading
from contextlib import suppress
from pathlib import Path
from queue import SimpleQueue

from rotorwatch.config import read_yaml, validated
from rotorwatch.errors import InputError
from rotorwatch.operation.durable import write_whole
from rotorwatch_edge.config import EdgeConfig

log = logging.getLogger(__name__)

LIVE_KEYS = ("plant", "sources", "profiles")
"""What a running edge takes. The other keys wait for a restart."""
POLL_S = 1.0
"""The files must also stay unchanged for this long, since half of a plant file may be a valid one."""
_LAST_PLANT = "last-plant.json"


class ConfigWatch(threading.Thread):
    """Reads on a thread of its own, since a large plant takes seconds."""

    def __init__(self, config_file: Path) -> None:
        super().__init__(name="config watch", daemon=True)
        self.found: SimpleQueue[EdgeConfig | InputError] = SimpleQueue()
        self.stopping = threading.Event()
        self._files = [config_file]
        self._read: object = None

    def read_again(self) -> None:
        self._read = None

    def run(self) -> None:
        seen = self._versions()
        while not self.stopping.wait(POLL_S):
            before, seen = seen, self._versions()
            if seen == before and seen != self._read:
                result = self._load()
                if result and self._versions() == seen:
                    self._read = seen
                    self.found.put(result)

    def _versions(self) -> list[object]:
        return [_version(path) for path in self._files]

    def _load(self) -> EdgeConfig | InputError | None:
        """None if the config names another plant file, which has yet to settle."""
        config_file = self._files[0]
        try:
            content = read_yaml(config_file)
            plant = content.get("plant") if isinstance(content, dict) else None
            files = [config_file, *([config_file.parent / plant] if isinstance(plant, str) else [])]
            if files != self._files:
                self._files = files
                return None
            return validated(config_file, content, EdgeConfig)
        except InputError as error:
            return error
        except Exception as error:  # the next save must still be noticed
            log.exception("reading %s failed", config_file)
            return InputError(f"{config_file}: {error!r:.200}")


def _version(path: Path) -> object:
    with suppress(OSError, ValueError):
        status = path.stat()
        return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns
    return None


def remember_plant(config: EdgeConfig) -> None:
    try:
        write_whole(config.data_dir / _LAST_PLANT, config.plant.model_dump_json(exclude_none=True).encode())
    except OSError as error:
        log.warning("no copy of the plant was kept: %s", error.strerror)


def with_last_plant(config_file: Path) -> EdgeConfig:
    """The config with the plant that its edge last ran, so that a bad edit and a reboot leave no gap."""
    content = read_yaml(config_file)
    given = content if isinstance(content, dict) else {}
    data_dir = config_file.parent / str(given.get("data_dir") or EdgeConfig.model_fields["data_dir"].default)
    try:
        plant = json.loads((data_dir / _LAST_PLANT).read_bytes())
    except (OSError, ValueError) as error:
        raise InputError(f"{data_dir}: no earlier plant") from error
    return validated(config_file, given | {"plant": plant}, EdgeConfig)
