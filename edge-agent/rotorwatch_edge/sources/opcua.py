"""Waveforms and static values from an OPC UA server, by subscription to the nodes that the config names."""

import asyncio
import logging
import math
import time
from collections import defaultdict, deque
from datetime import UTC, datetime
from typing import Annotated, Any, Literal, Self
from urllib.parse import urlsplit

import numpy as np
from asyncua import Client, ua
from asyncua.crypto import security_policies
from cryptography import x509
from pydantic import AfterValidator, Field, SecretStr, model_validator

from rotorwatch.formats.options import Rpm, SampleRate, SamplesPerRev
from rotorwatch.operation.paths import ConfigPath
from rotorwatch.plant.schema import Name, Part, Plant, Point
from rotorwatch.protocol.broker import is_loopback
from rotorwatch.signals.units import Unit, conversion, quantity
from rotorwatch.signals.waveform import Capture, ChannelStatus, Waveform
from rotorwatch_edge.sources.feed import Feed
from rotorwatch_edge.sources.wiring import MachineSettings, require_shafts

logging.getLogger("asyncua").setLevel(logging.CRITICAL)  # each failure is shown once, as the source's problem

QUEUE_SIZE = 32
"""Values a node that the server holds between publishing, and that are kept here to match by time."""
MAX_HELD_CAPTURES = 256
RETRY_NODES_S = 30.0
_PUBLISH_S = 0.2


def _node_id(text: str) -> str:
    try:
        return str(ua.NodeId.from_string(text).to_string())
    except ua.UaError:
        raise ValueError("a node id looks like ns=2;s=Name or ns=2;i=7") from None


Node = Annotated[str, AfterValidator(_node_id)]


class PointNodes(Part):
    waveform: Node | None = None
    """An array of numbers."""
    samples_per_rev: SamplesPerRev | None = None
    sample_rate_hz: SampleRate | None = None
    unit: Unit | None = None
    """Of the server's values, where it is not the point's."""
    direct: Node | None = None
    gap: Node | None = None
    position: Node | None = None

    @model_validator(mode="after")
    def _sampled(self) -> Self:
        if self.waveform and (self.samples_per_rev is None) == (self.sample_rate_hz is None):
            raise ValueError("a waveform needs either samples_per_rev or sample_rate_hz")
        return self


class Security(Part):
    cert_file: ConfigPath
    key_file: ConfigPath
    server_cert_file: ConfigPath
    """The only server that is trusted."""
    policy: Literal["Basic256Sha256", "Aes128Sha256RsaOaep", "Aes256Sha256RsaPss"] = "Basic256Sha256"
    mode: Literal["Sign", "SignAndEncrypt"] = "SignAndEncrypt"


class Settings(MachineSettings):
    url: str = Field(pattern=r"^opc\.tcp://")
    points: dict[Name, PointNodes] = Field(min_length=1)
    speeds: dict[Name, Rpm | Node] = Field(default_factory=dict)
    """By shaft: a node in rpm, or the nominal speed of a machine that has none."""
    process: dict[Name, Node] = Field(default_factory=dict)
    security: Security | None = None
    username: str | None = None
    password: SecretStr | None = None
    insecure: bool = False
    """Allows a connection without `security` off loopback."""
    gather_s: float = Field(default=2.0, ge=0, le=60)
    """How long a waveform waits for the other points' waveforms of the same source time."""
    timeout_s: float = Field(default=10.0, gt=0)

    @model_validator(mode="after")
    def _safe(self) -> Self:
        parts = urlsplit(self.url)
        if parts.username is not None:
            raise ValueError("give username and password as keys of their own, not in url")
        if not (self.security or self.insecure or is_loopback(parts.hostname or "")):
            raise ValueError(f"{parts.hostname} is not this machine, so give security")
        return self

    def point_names(self) -> list[str]:
        return list(self.points)

    def check(self, plant: Plant) -> None:
        super().check(plant)
        machine = plant.machine(self.machine)
        require_shafts(machine, self.speeds)
        for name, nodes in self.points.items():
            own = machine.point(name).unit
            conversion(nodes.unit or own, own)
            if nodes.position and quantity(own) != "displacement":
                raise ValueError(f"{name} is not in um or mil, so it has no position")

    def nodes(self) -> list[str]:
        of_points = [node for p in self.points.values() for node in (p.direct, p.gap, p.position, p.waveform)]
        every = [*self.speeds.values(), *self.process.values(), *of_points]
        return list(dict.fromkeys(node for node in every if isinstance(node, str)))


def _source_time(value: ua.DataValue) -> datetime:
    stated: datetime = value.SourceTimestamp or value.ServerTimestamp or datetime.now(UTC)
    return stated.replace(tzinfo=UTC)


def _numbers(value: ua.DataValue) -> Any:
    """NaN for whatever is not a number."""
    try:
        return np.array(value.Value.Value, dtype=np.float64).reshape(-1)
    except (AttributeError, TypeError, ValueError):
        return np.full(1, np.nan)


class _Gatherer:
    """Turns single nodes' changes into captures. Waveforms with one source time were measured together."""

    def __init__(self, settings: Settings, feed: Feed) -> None:
        self._settings, self._feed = settings, feed
        self._machine = feed.plant.machine(settings.machine)
        self._points = {nodes.waveform: name for name, nodes in settings.points.items() if nodes.waveform}
        self._scalars: defaultdict[str, deque[ua.DataValue]] = defaultdict(lambda: deque(maxlen=QUEUE_SIZE))
        self._held: dict[datetime, tuple[float, dict[str, ua.DataValue]]] = {}
        self._news = False
        self.expected = len(self._points)
        self.ended: str | None = None
        """Why the server ended the subscription, if it has."""

    def datachange_notification(self, node: Any, _: object, data: Any) -> None:
        name, value = node.nodeid.to_string(), data.monitored_item.Value
        if name not in self._points:
            self._scalars[name].append(value)
            self._news = True
            return
        point, when = self._points[name], _source_time(value)
        waiting = value.StatusCode.value == ua.StatusCodes.BadWaitingForInitialData
        # After a reconnect or a restart the server sends its last value again.
        if not waiting and self._feed.marks.get(point) != when.isoformat():
            self._held.setdefault(when, (time.monotonic(), {}))[1][point] = value

    def status_change_notification(self, change: Any) -> None:
        self.ended = change.Status.name if change.Status.is_bad() else None

    def hand_over(self, *, everything: bool = False) -> None:
        """While the agent is behind this blocks the client, and the server's queues hold what comes."""
        captures = []
        marks: dict[str, str] = {}
        for when, (since, values) in sorted(self._held.items()):
            complete = len(values) >= self.expected or time.monotonic() - since > self._settings.gather_s
            if not (complete or everything or len(self._held) > MAX_HELD_CAPTURES):
                break
            captures.append(self._capture(when, self._held.pop(when)[1]))
            marks |= dict.fromkeys(values, when.isoformat())
        if captures:
            self._feed.put(captures, marks=marks)
        if self._news:
            self._news = False
            self._feed.put_status(
                self._machine.name,
                channels={name: self._status(name, None) for name in self._settings.points},
                rpm={shaft: self._number(node, None) for shaft, node in self._settings.speeds.items()},
                process=self._process(None),
            )

    def _value(self, node: str, when: datetime | None) -> ua.DataValue | None:
        """The node's value at that source time, or else the earliest that is kept; the latest for None."""
        values = self._scalars[node]
        before = (value for value in reversed(values) if when is None or _source_time(value) <= when)
        return next(before, values[0] if values else None)

    def _number(self, node: str | float, when: datetime | None) -> float:
        if not isinstance(node, str):
            return node
        value = self._value(node, when)
        return (
            float(np.append(_numbers(value), np.nan)[0]) if value and value.StatusCode.is_good() else math.nan
        )

    def _process(self, when: datetime | None) -> dict[str, float]:
        values = {name: self._number(node, when) for name, node in self._settings.process.items()}
        return {name: value for name, value in values.items() if math.isfinite(value)}

    def _status(
        self, name: str, when: datetime | None, waveform: ua.DataValue | None = None
    ) -> ChannelStatus:
        """The status is that of what the point is judged on: its waveform, or its position."""
        nodes, own = self._settings.points[name], self._machine.point(name).unit
        unit = nodes.unit or own
        judged = waveform or (self._value(nodes.position, when) if nodes.position else None)
        gap_v, direct = (self._number(node or math.nan, when) for node in (nodes.gap, nodes.direct))
        return ChannelStatus(
            ok=not (judged and judged.StatusCode.is_bad()),
            stale=bool(judged and judged.StatusCode.is_uncertain()),
            gap_v=gap_v if math.isfinite(gap_v) else None,
            direct=direct * conversion(unit, own) if math.isfinite(direct) else None,
            position_um=self._number(nodes.position, when) * conversion(unit, "um")
            if nodes.position and judged and judged.StatusCode.is_good()
            else None,
        )

    def _rpm(self, point: Point, when: datetime) -> float | None:
        machine, speeds = self._machine, self._settings.speeds
        own = machine.shaft_of(point)
        for shaft in (own, *machine.shafts):
            rpm = self._number(speeds.get(shaft.name, math.nan), when)
            if math.isfinite(rpm) and (ratio := machine.speed_ratio(own, shaft)):
                return rpm * ratio
        return None

    def _capture(self, when: datetime, values: dict[str, ua.DataValue]) -> Capture:
        waveforms = []
        for name, nodes in self._settings.points.items():
            if name in values:
                point = self._machine.point(name)
                samples = _numbers(values[name]).clip(-3e38, 3e38).astype(np.float32)
                unit, rpm = nodes.unit or point.unit, self._rpm(point, when)
                waveforms.append(
                    Waveform(name, samples, unit, rpm, nodes.samples_per_rev, nodes.sample_rate_hz)
                )
        status = {name: self._status(name, when, value) for name, value in values.items()}
        return Capture(self._machine.name, waveforms, when, status, self._process(when))


async def _secure(client: Client, security: Security) -> None:
    """A server wants the application's URI to be the one in its certificate."""
    await client.set_security(
        getattr(security_policies, f"SecurityPolicy{security.policy}"),
        str(security.cert_file),
        str(security.key_file),
        server_certificate=str(security.server_cert_file),
        mode=ua.MessageSecurityMode[security.mode],
    )
    for extension in x509.load_der_x509_certificate(client.security_policy.host_certificate).extensions:
        if isinstance(extension.value, x509.SubjectAlternativeName):
            for uri in extension.value.get_values_for_type(x509.UniformResourceIdentifier):
                client.application_uri = uri


async def _monitor(client: Client, subscription: Any, nodes: list[str]) -> dict[str, str]:
    """Subscribe to the nodes, and return those that the server refuses, each with its reason."""
    results = await subscription.subscribe_data_change(
        [client.get_node(node) for node in nodes], queuesize=QUEUE_SIZE, sampling_interval=0
    )
    return {node: r.name for node, r in zip(nodes, results, strict=True) if isinstance(r, ua.StatusCode)}


async def _subscribe(settings: Settings, feed: Feed) -> None:
    client = Client(settings.url, timeout=settings.timeout_s, watchdog_intervall=settings.timeout_s)
    if settings.security:
        await _secure(client, settings.security)
    if settings.username:
        client.set_user(settings.username)
        client.set_password(settings.password.get_secret_value() if settings.password else "")
    gatherer, nodes = _Gatherer(settings, feed), settings.nodes()
    async with client:
        subscription = await client.create_subscription(1000 * _PUBLISH_S, gatherer)
        retry_at = 0.0
        try:
            while not feed.stopping.is_set():
                if nodes and time.monotonic() > retry_at:  # a server that is starting may lack some as yet
                    refused = await _monitor(client, subscription, nodes)
                    nodes, retry_at = list(refused), time.monotonic() + RETRY_NODES_S
                    feed.problem = "; ".join(f"node {node}: {refused[node]}" for node in nodes[:3]) or None
                    gatherer.expected = sum(
                        p.waveform not in (None, *nodes) for p in settings.points.values()
                    )
                await asyncio.sleep(_PUBLISH_S)
                await client.check_connection()
                if gatherer.ended:
                    raise ConnectionError(f"the subscription ended: {gatherer.ended}")
                gatherer.hand_over()
        finally:
            if not feed.stopping.is_set():
                gatherer.hand_over(everything=True)


def run(settings: Settings, feed: Feed) -> None:
    try:
        asyncio.run(_subscribe(settings, feed))
    except (ua.UaError, OSError, asyncio.CancelledError) as error:
        raise ConnectionError(f"{settings.url}: {str(error) or 'no answer'}") from error
