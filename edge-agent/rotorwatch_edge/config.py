"""The edge's one configuration file. docs/edge.md describes every key."""

from collections import Counter
from pathlib import Path
from typing import Annotated, Any, Self
from zoneinfo import ZoneInfo

from pydantic import BeforeValidator, Field, PlainValidator, ValidationInfo, field_validator, model_validator

from rotorwatch.config import Strict, load_config
from rotorwatch.operation.paths import ConfigPath
from rotorwatch.plant.schema import Name, Part, Plant
from rotorwatch.protocol.broker import BrokerSettings
from rotorwatch.protocol.topics import EdgeName
from rotorwatch_edge.snapshot_settings import SnapshotSettings
from rotorwatch_edge.sources import STALE_AFTER_S, SourceSettings, require, source_module


class ReportingSettings(Strict):
    summary_interval_s: float = Field(default=60.0, gt=0, le=86_400)
    recovery_hold_s: float = Field(default=30.0, ge=0, le=86_400)
    """How long a better verdict must last before it is reported."""
    smoothing_window: int = Field(default=9, ge=1, le=999)


class OutboxSettings(Strict):
    max_mb: float = Field(default=1000.0, gt=0)
    """A 12-point machine writes about 1.5 MB a day."""
    keep_delivered_days: float = Field(default=7.0, ge=0)
    resend_after_s: float = Field(default=10.0, gt=0)


class RecorderSettings(Strict):
    max_mb: float = Field(default=500.0, ge=0)
    """0 turns the recorder off."""
    before: int = Field(default=16, ge=1, le=1000)
    """Captures kept from before a change: more than the smoothing window, so that they show its onset."""
    after: int = Field(default=16, ge=0, le=1000)


class CommissioningSettings(Strict):
    records: int = Field(default=60, ge=3, le=2000)
    """Steady records a point learns from."""
    duration_s: float = Field(default=1800.0, ge=0)
    """They are spread over this much running, since a few seconds understate a machine's variation."""
    warm_up_s: float = Field(default=1800.0, ge=0)
    """Running that is left out after a start, while bearings and casings settle."""
    max_mb: float = Field(default=200.0, gt=0)
    """Disk for one machine's records. Where `records` would not fit, it learns from fewer."""


class ModelFiles(Strict):
    rotor: ConfigPath | None = None
    bearing: ConfigPath | None = None


class LocalSettings(Strict):
    """Where the edge shows its verdicts, metrics and health."""

    host: str = "127.0.0.1"
    port: int = Field(default=0, ge=0, le=65_535)
    """0 takes a free one, which `edge status` finds by itself."""


def _source(value: object, info: ValidationInfo) -> SourceSettings:
    if isinstance(value, SourceSettings):
        return value
    if not isinstance(value, dict) or "type" not in value:
        raise ValueError("a source needs a type")
    source_type = str(value["type"]).strip().lower()
    model: type[SourceSettings] = source_module(source_type).Settings
    return model.model_validate({**value, "type": source_type}, context=info.context)


def inline_or_file(value: Any, info: ValidationInfo) -> Any:
    if isinstance(value, str):
        return load_config(Path((info.context or {}).get("folder", ""), value), Plant)
    return value


class EdgeConfig(Part):
    name: EdgeName
    """The name in its topics, and in its certificate."""
    time_zone: ZoneInfo
    """Of source times that state none."""
    broker: BrokerSettings
    plant: Annotated[Plant, BeforeValidator(inline_or_file)]
    sources: tuple[Annotated[SourceSettings, PlainValidator(_source)], ...]
    data_dir: ConfigPath = Field(default=Path("data"), validate_default=True)
    profiles: dict[Name, ConfigPath] = Field(default_factory=dict)
    """By machine, from `rotorwatch commission`. Points without one are commissioned in place."""
    models: ModelFiles = Field(default_factory=ModelFiles)
    reporting: ReportingSettings = Field(default_factory=ReportingSettings)
    outbox: OutboxSettings = Field(default_factory=OutboxSettings)
    recorder: RecorderSettings = Field(default_factory=RecorderSettings)
    snapshots: SnapshotSettings | None = None
    """Without it, no sample leaves the edge."""
    commissioning: CommissioningSettings = Field(default_factory=CommissioningSettings)
    local: LocalSettings = Field(default_factory=LocalSettings)

    def slow_machines(self) -> dict[str, float]:
        """How long silence is normal, for machines whose source allows more than the usual."""
        slowest_last = sorted(self.sources, key=lambda source: source.stale_after_s)
        return {
            machine: source.stale_after_s
            for source in slowest_last
            if source.stale_after_s > STALE_AFTER_S
            for machine in source.machines_fed(self.plant)
        }

    @field_validator("broker")
    @classmethod
    def _embedded_too(cls, broker: BrokerSettings) -> BrokerSettings:
        """A broker that asks for no proof may be that of `rotorwatch serve`, which speaks only 3.1.1."""
        if broker.encrypted or broker.username or broker.insecure or "protocol" in broker.model_fields_set:
            return broker
        return broker.model_copy(update={"protocol": "3.1.1"})

    @field_validator("sources", mode="before")
    @classmethod
    def _filled_in(cls, sources: object) -> object:
        if not sources:  # as in a new bundle
            raise ValueError("add at least one source; docs/sources.md describes them")
        return sources

    @field_validator("sources")
    @classmethod
    def _named(cls, sources: tuple[SourceSettings, ...]) -> tuple[SourceSettings, ...]:
        seen: Counter[str] = Counter()
        named: dict[str, SourceSettings] = {}
        for source in sources:
            seen[source.type] += source.name is None
            name = source.name or source.type + (f"-{seen[source.type]}" if seen[source.type] > 1 else "")
            if name in named:
                raise ValueError(f"source {name} is given twice")
            named[name] = source.model_copy(update={"name": name})
        return tuple(named.values())

    @model_validator(mode="after")
    def _within_plant(self) -> Self:
        where = "profiles"
        try:
            for machine in self.profiles:
                require(self.plant, machine)
            for index, source in enumerate(self.sources):
                where = f"sources.{index}"
                source.check(self.plant)
        except ValueError as error:
            raise ValueError(f"{where}: {error}") from error
        return self
