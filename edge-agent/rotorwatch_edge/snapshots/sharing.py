"""Decides which waveforms are shared. Uploads have a thread of their own, so none delays a report."""

import logging
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from datetime import datetime, timedelta
from http.client import HTTPException
from typing import NamedTuple

from pydantic import TypeAdapter, ValidationError

from rotorwatch.errors import InputError
from rotorwatch.monitor.profile import Profile
from rotorwatch.operation.durable import write_whole
from rotorwatch.protocol.snapshots import SnapshotHeader, SnapshotKind
from rotorwatch.signals.waveform import Capture
from rotorwatch.verdicts.reading import Reading
from rotorwatch_edge.config import EdgeConfig
from rotorwatch_edge.host.notices import Notices
from rotorwatch_edge.snapshots.recordings import recordings_of
from rotorwatch_edge.snapshots.upload import Uploader, snapshot_body

log = logging.getLogger(__name__)

LOOK_EVERY_S, LONGEST_RETRY_S = 2.0, 120.0
GROWN_EVERY_S = 20.0
"""A recording is sent at once, and again as it grows, so that nobody waits for its end."""
SHARED_FOR = timedelta(days=7)
"""Older recordings stay where they are."""
_NO_ALERT = ("healthy", "stopped", "transient")
_SENT = TypeAdapter(dict[str, int])


class _Due(NamedTuple):
    header: SnapshotHeader
    captures: Iterable[Capture]
    size: int = 0
    """Of its recording, which may grow."""


class Sharing:
    """Does nothing unless the config has `snapshots`."""

    def __init__(
        self, config: EdgeConfig, notices: Notices, profile_of: Callable[[str], Profile | None]
    ) -> None:
        self._config, self._notices, self._profile_of = config, notices, profile_of
        self.plant = config.plant
        """Replaced when the edge takes another."""
        self._uploader = config.snapshots and Uploader(
            config.name, config.snapshots, config.snapshots.tls_context(config.broker.ca_file)
        )
        self.key = self._uploader.key if self._uploader else None
        self._requests: Mapping[str, datetime] = {}
        self._taken: dict[tuple[str, SnapshotKind], str] = {}
        self._held: dict[tuple[str, SnapshotKind], _Due] = {}
        self._ledger = config.data_dir / "snapshots-sent.json"
        self._sent: dict[str, int] = {}
        """The size that each recording had when it was last sent."""
        self._sent_s: dict[str, float] = {}
        self._day, self._bytes_today = 0, 0
        with suppress(OSError, ValidationError):
            self._sent = _SENT.validate_json(self._ledger.read_bytes())

    def follow(self, requests: Mapping[str, datetime]) -> None:
        self._requests = requests

    def see(self, capture: Capture, readings: Sequence[Reading]) -> None:
        """Hold on to a capture that was asked for, and to the first healthy one under each baseline."""
        if not (self._uploader and capture.waveforms and capture.measured_at):
            return
        if asked_at := self._requests.get(capture.machine):
            self._hold(capture, "request", asked_at.isoformat(), asked_at)
        sampled = readings[: len(capture.waveforms)]
        if sampled and all(r.state == "healthy" and r.basis == "baseline" for r in sampled):
            self._hold(capture, "reference", sampled[0].profile or "none", capture.measured_at)

    def start(self, stop: threading.Event) -> None:
        if self._uploader:
            threading.Thread(target=self._run, args=(stop,), name="snapshots", daemon=True).start()

    def share(self) -> None:
        """Send what is due. Raises OSError or HTTPException if the rest must wait."""
        for slot, due in list(self._held.items()):
            self._send(due)
            if self._held[slot] is due:
                del self._held[slot]
        for name, due in self._recordings():
            self._send(due)
            self._sent[name], self._sent_s[name] = due.size, time.monotonic()
            write_whole(self._ledger, _SENT.dump_json(self._sent))

    def _hold(self, capture: Capture, kind: SnapshotKind, key: str, at: datetime) -> None:
        if self._taken.get(slot := (capture.machine, kind)) != key:
            self._taken[slot] = key
            self._held[slot] = _Due(
                SnapshotHeader(machine=capture.machine, kind=kind, key=key, at=at), [capture]
            )

    def _recordings(self) -> Iterator[tuple[str, _Due]]:
        found = {
            f"{machine.name}/{recording.path.name}": (machine.name, recording)
            for machine in self.plant.machines
            for own in [recordings_of(self._config.data_dir, machine.name)]
            for recording in own
            if recording.verdict not in _NO_ALERT and own[0].changed_at - recording.changed_at < SHARED_FOR
        }
        self._sent = {name: size for name, size in self._sent.items() if name in found}
        self._sent_s = {
            name: at for name, at in self._sent_s.items() if time.monotonic() - at < GROWN_EVERY_S
        }
        for name, (machine, recording) in sorted(
            found.items(), key=lambda item: item[1][1].changed_at, reverse=True
        ):
            if self._held:  # someone may be waiting for it
                return
            if recording.size != self._sent.get(name, 0) and name not in self._sent_s:
                header = SnapshotHeader(
                    machine=machine, kind="alert", key=recording.path.name, at=recording.changed_at
                )
                yield name, _Due(header, recording.captures(), recording.size)

    def _send(self, due: _Due) -> None:
        assert self._uploader and self._config.snapshots
        if (day := int(time.monotonic() // 86_400)) != self._day:
            self._day, self._bytes_today = day, 0
        if self._bytes_today >= self._config.snapshots.max_mb_per_day * 1e6:
            raise OSError("snapshots.max_mb_per_day is used up")
        try:
            body = snapshot_body(due.header, due.captures, self._profile_of(due.header.machine))
            self._uploader.send(body)
            self._bytes_today += len(body)
        except InputError as error:
            self._notices.post(
                "snapshot", f"A snapshot of {due.header.machine} was not shared: {error}.", 3600
            )

    def _run(self, stop: threading.Event) -> None:
        wait_s = LOOK_EVERY_S
        while not stop.wait(wait_s):
            try:
                self.share()
            except Exception as error:  # sharing must outlast whatever one upload meets
                if not isinstance(error, OSError | HTTPException):
                    log.exception("sharing failed")
                # A first failure is no news: the cloud may not have had this edge's status yet.
                if wait_s > 4 * LOOK_EVERY_S:
                    self._notices.post("snapshots", f"Snapshots wait to be shared: {error!s:.200}.", None)
                wait_s = min(2 * wait_s, LONGEST_RETRY_S)
            else:
                wait_s = LOOK_EVERY_S
                self._notices.clear("snapshots")
