"""Making a snapshot small enough, and sending it."""

import secrets
import ssl
from collections.abc import Iterable
from contextlib import suppress
from datetime import datetime
from urllib.error import HTTPError
from urllib.request import HTTPSHandler, ProxyHandler, Request, build_opener

import orjson

from rotorwatch.errors import InputError
from rotorwatch.formats.packed import pack
from rotorwatch.monitor.profile import Profile
from rotorwatch.protocol.snapshots import (
    MAX_SNAPSHOT_BYTES,
    MAX_SNAPSHOT_CAPTURES,
    UPLOAD_PATH,
    BaselineSpectrum,
    SnapshotHeader,
    upload_key,
)
from rotorwatch.signals.waveform import Capture
from rotorwatch_edge.snapshot_settings import SnapshotSettings

TIMEOUT_S = 60.0


def snapshot_body(header: SnapshotHeader, captures: Iterable[Capture], profile: Profile | None) -> bytes:
    """Holds the captures nearest to the header's time that fit. Raises InputError if none does."""
    kept: list[tuple[float, datetime, bytes]] = []
    room = MAX_SNAPSHOT_BYTES
    for capture in captures:
        if not kept and profile:
            header = header.model_copy(update={"baselines": _baselines(profile, capture)})
            room = MAX_SNAPSHOT_BYTES - len(header.model_dump_json().encode())
        at = capture.measured_at or header.at
        kept = sorted([*kept, (abs((at - header.at).total_seconds()), at, pack([capture]))])
        while len(kept) > MAX_SNAPSHOT_CAPTURES or sum(len(each[2]) for each in kept) > room - 1000:
            kept.pop()
    if not kept:
        raise InputError(f"it has no whole capture under {MAX_SNAPSHOT_BYTES // 1_000_000} MB")
    in_order = (content for _, _, content in sorted(kept, key=lambda each: each[1]))
    return b"".join([header.model_dump_json().encode(), b"\n", *in_order])


def _baselines(profile: Profile, capture: Capture) -> dict[str, BaselineSpectrum]:
    found = {}
    for waveform in capture.waveforms:
        if (learned := profile.points.get(waveform.point)) and learned.bands:
            bands = zip(learned.bands, learned.rotor, strict=True)
            band, rotor = min(bands, key=lambda pair: abs(pair[0].rpm - (waveform.rpm or 0)))
            found[waveform.point] = BaselineSpectrum(rpm=band.rpm, unit=learned.unit, lines=rotor.mean)
    return found


class Uploader:
    """Its secret is new at every start, and never written down."""

    def __init__(self, edge: str, settings: SnapshotSettings, context: ssl.SSLContext) -> None:
        self._url, self._secret = settings.url + UPLOAD_PATH.format(edge=edge), secrets.token_urlsafe(32)
        self._opener = build_opener(
            HTTPSHandler(context=context), ProxyHandler({} if settings.local else None)
        )
        self.key = upload_key(self._secret)

    def send(self, body: bytes) -> None:
        """Raises InputError if this snapshot will never be taken, and OSError if it may be later."""
        headers = {"Authorization": f"Bearer {self._secret}", "Content-Type": "application/octet-stream"}
        try:
            self._opener.open(Request(self._url, body, headers, method="PUT"), timeout=TIMEOUT_S).close()
        except HTTPError as error:
            reason = f"the server answered {error.code}"
            with error, suppress(ValueError, KeyError, TypeError):
                reason += f": {orjson.loads(error.read(4096))['detail']!s:.200}"
            raise (InputError if error.code in (403, 413, 422) else OSError)(reason) from error
