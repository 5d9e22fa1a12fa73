"""An edge's container on a Docker host. Its data volume outlives every container; its config is its own.

Beside the one in service, a `previous` one is kept stopped to roll back to, and a `next` one is on trial.
"""

import io
import tarfile
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from docker.errors import ImageNotFound, NotFound
from docker.types import LogConfig

from rotorwatch.errors import InputError
from rotorwatch_cloud.deploy.enrolment import DATA_DIR

USER_ID = 10001
"""As in deploy/Dockerfile."""
STOP_S = 20
_POLL_S = 0.25


class Unhealthy(Exception):
    """A container did not come up. Its text says why, and what runs now."""


def packed_bundle(folder: Path) -> bytes:
    """As /etc/rotorwatch, for the container's user alone."""

    def owned(member: tarfile.TarInfo) -> tarfile.TarInfo:
        mode = 0o500 if member.isdir() else 0o400
        member.uid, member.gid, member.uname, member.gname, member.mode = USER_ID, USER_ID, "", "", mode
        return member

    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w", dereference=True) as archive:
        archive.add(folder, "rotorwatch", filter=owned)
    return packed.getvalue()


class EdgeContainer:
    """`engine` is a `docker.DockerClient`. A new container gets `patience_s` to prove itself."""

    def __init__(self, engine: Any, edge: str, patience_s: float) -> None:
        self._engine, self._patience_s = engine, patience_s
        self._name = f"rotorwatch-edge-{edge}"
        # With a dot, so that neither can be the name of another edge's container.
        self._previous, self._next = (f"rotorwatch-edge.{role}-{edge}" for role in ("previous", "next"))

    def start(self, image: str, bundle: bytes, mounts: Sequence[str]) -> None:
        if self._current():
            raise InputError(f"{self._name} is on that host already; `deploy edge upgrade` changes it")
        self._promote(self._create(image, bundle, mounts), None)

    def upgrade(self, image: str | None, bundle: bytes | None, mounts: Sequence[str]) -> None:
        """What is not given stays as it is."""
        current = self._in_service()
        bundle = bundle or b"".join(current.get_archive("/etc/rotorwatch")[0])
        mounts = mounts or [bind for bind in current.attrs["HostConfig"]["Binds"] if bind != self._volume]
        # By id: the tag may have moved to another image since.
        self._promote(self._create(image or current.attrs["Image"], bundle, mounts), current)

    def roll_back(self) -> None:
        current, previous = self._in_service(), self._find(self._previous)
        if previous is None:
            raise InputError(f"{self._name} has no previous container to roll back to")
        self._try(previous, current)
        previous.rename(self._next)
        self._rotate(previous, current)

    @property
    def _volume(self) -> str:
        return f"{self._name}:{DATA_DIR}"

    def _find(self, name: str) -> Any:
        with suppress(NotFound):
            return self._engine.containers.get(name)
        return None

    def _current(self) -> Any:
        """Clears up after a run that was cut off, such as by a lost connection."""
        current, trial = self._find(self._name), self._find(self._next)
        if trial and current:
            trial.remove(force=True)
            current.start()
            current.reload()
        elif trial:
            trial.rename(self._name)
        return current or trial

    def _in_service(self) -> Any:
        if current := self._current():
            return current
        raise InputError(f"there is no {self._name} on that host; `deploy edge start` makes one")

    def _create(self, image: str, bundle: bytes, mounts: Sequence[str]) -> Any:
        """Before anything is stopped, so that a slow or failed pull costs no monitoring."""
        try:
            self._engine.images.get(image)
        except ImageNotFound:
            self._engine.images.pull(image)
        container = self._engine.containers.create(
            image,
            name=self._next,
            volumes=[self._volume, *mounts],
            network_mode="host",  # sources listen on, and reach, the rack's network
            restart_policy={"Name": "unless-stopped"},
            cap_drop=["ALL"],
            security_opt=["no-new-privileges"],
            log_config=LogConfig(type="json-file", config={"max-size": "10m", "max-file": "3"}),
            use_config_proxy=False,
        )
        container.put_archive("/etc", bundle)
        return container

    def _promote(self, new: Any, current: Any) -> None:
        try:
            self._try(new, current)
        except (Unhealthy, KeyboardInterrupt):
            new.remove(force=True)
            raise
        if older := self._find(self._previous):
            older.remove(force=True)
        self._rotate(new, current)

    def _rotate(self, new: Any, current: Any) -> None:
        if current:
            current.rename(self._previous)
        new.rename(self._name)

    def _try(self, new: Any, current: Any) -> None:
        """Only one agent may hold the data, so the old one stops first, and starts again on any failure."""
        must_connect = current is not None and _connected(current)
        try:
            if current:
                current.stop(timeout=STOP_S)
            new.start()
            if failure := self._failure(new, must_connect):
                outcome = "the one before it runs again" if current else "it is removed"
                said = new.logs(tail=5).decode(errors="replace").strip()
                raise Unhealthy(f"the container {failure}, so {outcome}. Its last words:\n{said}")
        except BaseException:
            new.stop(timeout=STOP_S)
            if current:
                current.start()
            raise

    def _failure(self, container: Any, must_connect: bool) -> str | None:
        deadline, restarts = time.monotonic() + self._patience_s, container.attrs["RestartCount"]
        while True:
            container.reload()
            if container.status != "running" or container.attrs["RestartCount"] > restarts:
                return "ended"
            if container.health == "healthy" and (_connected(container) or not must_connect):
                return None
            if container.health == "unhealthy" or time.monotonic() > deadline:
                return "did not reach the broker" if container.health == "healthy" else "was not healthy"
            time.sleep(_POLL_S)


def _connected(container: Any) -> bool:
    """deploy/probe.py, the image's health check, prints `ready` while the agent has its broker."""
    checks = (container.attrs["State"].get("Health") or {}).get("Log") or [{}]
    return (container.status, checks[-1].get("Output", "").strip()) == ("running", "ready")
