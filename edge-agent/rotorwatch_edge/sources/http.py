"""Captures pushed to `POST /captures` with a bearer token, as JSON, packed, or bare float32."""

import asyncio
import hashlib
import hmac
import socket
from collections import deque
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import Self

import uvicorn
from pydantic import Field, SecretStr, model_validator
from starlette.applications import Starlette
from starlette.datastructures import QueryParams
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from rotorwatch.errors import InputError
from rotorwatch.formats import packed
from rotorwatch.operation.paths import ConfigPath
from rotorwatch.plant.schema import Plant
from rotorwatch.protocol.broker import is_loopback
from rotorwatch.signals.waveform import Capture
from rotorwatch_edge.intake.queue import Busy, Stopped
from rotorwatch_edge.sources import SourceSettings, require
from rotorwatch_edge.sources.feed import Feed

MAX_BODY_BYTES = 16_000_000
MAX_BODIES_AT_ONCE = 8
"""With the size of one, this bounds the memory that senders can take."""
BODY_TIMEOUT_S = 30.0
MAX_REMEMBERED_PUSHES = 10_000
_RETRY = {"Retry-After": "1"}


class Settings(SourceSettings):
    token: SecretStr = Field(min_length=16)
    host: str = "127.0.0.1"
    port: int = Field(default=8471, ge=1, le=65535)
    cert_file: ConfigPath | None = None
    key_file: ConfigPath | None = None
    insecure: bool = False
    """Allows plain HTTP off loopback."""
    wait_s: float = Field(default=2.0, ge=0, le=60)
    """How long a request waits for an agent that is behind, before it is told to come again."""

    @model_validator(mode="after")
    def _safe(self) -> Self:
        if not (self.cert_file or self.insecure or is_loopback(self.host)):
            raise ValueError(f"{self.host} is open to other machines, so give cert_file and key_file")
        return self


def _raw_captures(query: QueryParams, body: bytes, plant: Plant) -> list[Capture]:
    """The query names the points and gives the fields that they share."""
    fields: dict[str, str | None] = {"rpm": None, **query}
    machine = fields.pop("machine", None) or (plant.machines[0].name if len(plant.machines) == 1 else "")
    measured_at, points = fields.pop("measured_at", None), query.getlist("point")
    fields.pop("durable", None)
    if not machine:
        raise InputError("machine: the plant has several, so the query must name one")
    require(plant, machine, *points)
    waveforms = [{"unit": plant.machine(machine).point(p).unit, **fields, "point": p} for p in points]
    return packed.from_raw(machine, waveforms, measured_at, body)


class _Receiver:
    def __init__(self, settings: Settings, feed: Feed) -> None:
        self._settings, self._feed = settings, feed
        self._bodies = 0
        self._threads = ThreadPoolExecutor(MAX_BODIES_AT_ONCE)
        """Cheaper a request than Starlette's. They end with this object."""
        self._not_on_disk: deque[bytes] = deque(maxlen=MAX_REMEMBERED_PUSHES)
        """Digests of the pushes that were diagnosed and then answered with 503, as they will come again."""

    async def receive(self, request: Request) -> Response:
        scheme, _, token = request.headers.get("authorization", "").partition(" ")
        expected = self._settings.token.get_secret_value().encode()
        if scheme.lower() != "bearer" or not hmac.compare_digest(token.strip().encode("latin-1"), expected):
            raise HTTPException(401, "a valid bearer token is needed", {"WWW-Authenticate": "Bearer"})
        if self._bodies >= MAX_BODIES_AT_ONCE:
            raise HTTPException(429, "too many requests at once; nothing was taken", _RETRY)
        self._bodies += 1
        try:
            job = self._threads.submit(self._hand_over, request.query_params, await _body(request))
            accepted = await asyncio.wrap_future(job)
        finally:
            self._bodies -= 1
        return JSONResponse({"accepted": accepted}, 202)

    def _hand_over(self, query: QueryParams, body: bytes) -> int:
        try:
            captures: Iterable[Capture]
            if "point" in query:
                captures = _raw_captures(query, body, self._feed.plant)
            else:
                captures = packed.unpack(body) if body.startswith(packed.MAGIC) else packed.from_json(body)
            captures = list(captures)
            durable = query.get("durable", "").lower() in ("1", "true")
            digest = hashlib.sha256(str(query).encode() + body).digest() if durable else b""
            if not (repeated := durable and digest in self._not_on_disk):
                self._feed.put(captures, timeout_s=self._settings.wait_s)
            if self._feed.checking:
                raise HTTPException(503, "the edge is only being checked; send this again", _RETRY)
            if durable and not self._feed.flush():
                self._not_on_disk.extend([] if repeated else [digest])
                raise HTTPException(503, "diagnosed, but the disk takes no writes; send this again", _RETRY)
        except ValueError as error:
            self._feed.problem = f"refused a request: {error}"
            raise HTTPException(422, str(error)) from error
        except Busy:
            raise HTTPException(429, "the agent is behind; nothing was taken", _RETRY) from None
        except Stopped:
            raise HTTPException(503, "the agent is stopping; send this again", _RETRY) from None
        self._feed.problem = None
        return len(captures)


async def _body(request: Request) -> bytes:
    too_large = HTTPException(413, f"the body is over {MAX_BODY_BYTES:,} bytes")
    if int(request.headers.get("content-length", 0)) > MAX_BODY_BYTES:
        raise too_large
    chunks, size = [], 0
    try:
        async with asyncio.timeout(BODY_TIMEOUT_S):
            async for chunk in request.stream():
                chunks.append(chunk)
                size += len(chunk)
                if size > MAX_BODY_BYTES:
                    raise too_large
    except (TimeoutError, ClientDisconnect):
        raise HTTPException(408, "the body did not all arrive; nothing was taken") from None
    return b"".join(chunks)


def _refusal(request: Request, error: Exception) -> Response:
    assert isinstance(error, HTTPException)
    return JSONResponse({"error": error.detail}, error.status_code, error.headers)


class _Server(uvicorn.Server):
    feed: Feed

    async def on_tick(self, counter: int) -> bool:
        return self.feed.stopping.is_set() or await super().on_tick(counter)


def run(settings: Settings, feed: Feed) -> None:
    routes = [Route("/captures", _Receiver(settings, feed).receive, methods=["POST"])]
    config = uvicorn.Config(
        Starlette(routes=routes, exception_handlers={HTTPException: _refusal}),
        ssl_certfile=settings.cert_file,
        ssl_keyfile=settings.key_file,
        lifespan="off",
        ws="none",
        log_config=None,
        log_level="error",
        access_log=False,
        server_header=False,
        proxy_headers=False,
        timeout_keep_alive=75,
        timeout_graceful_shutdown=5,
    )
    server = _Server(config)
    server.feed = feed
    family = socket.AF_INET6 if ":" in settings.host else socket.AF_INET
    with socket.create_server((settings.host, settings.port), family=family) as listener:
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        server.run([listener])
