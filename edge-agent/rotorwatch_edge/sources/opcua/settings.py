"""The nodes to read, and how to reach their server."""

import re
from typing import Annotated, Literal, Self
from urllib.parse import urlsplit

from asyncua import ua
from pydantic import AfterValidator, Field, SecretStr, model_validator

from rotorwatch.formats.options import Rpm, SampleRate, SamplesPerRev
from rotorwatch.operation.paths import ConfigPath
from rotorwatch.plant.schema import Name, Part, Plant
from rotorwatch.protocol.broker import is_loopback
from rotorwatch.signals.units import Unit, conversion, quantity
from rotorwatch_edge.sources.wiring import MachineSettings, require_shafts


def _node_id(text: str) -> str:
    uri, local = namespace_of(text.strip())
    try:
        node = str(ua.NodeId.from_string(local).to_string())
    except ua.UaError:
        raise ValueError("a node id looks like ns=2;s=Name, ns=2;i=7 or nsu=urn:rack;s=Name") from None
    return f"nsu={uri};{node}" if uri else node


def namespace_of(node: str) -> tuple[str | None, str]:
    """The URI of a node that names its namespace so, and the rest of its id."""
    found = re.fullmatch(r"nsu=([^;]+);(.+)", node)
    return (found[1], found[2]) if found else (None, node)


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
    together_s: float = Field(default=0.05, ge=0, le=60)
    """Source times this close are the same, since a server stamps each value by itself."""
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
