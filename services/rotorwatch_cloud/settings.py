"""The cloud's settings, read from `ROTORWATCH_*` environment variables. docs/services.md lists them."""

from pathlib import Path
from typing import Annotated, Any, Self
from urllib.parse import urlsplit

from pydantic import Field, PositiveFloat, ValidationError, field_validator, model_validator
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict, SettingsError

from rotorwatch.config import first_problem
from rotorwatch.errors import InputError
from rotorwatch.protocol.broker import BrokerSettings, is_loopback

Port = Annotated[int, Field(ge=0, le=65_535)]


class Settings(BaseSettings):
    model_config = SettingsConfigDict(
        env_prefix="ROTORWATCH_",
        env_nested_delimiter="_",
        env_nested_max_split=1,
        env_ignore_empty=True,
        allow_inf_nan=False,
        frozen=True,
    )

    data_dir: Path = Path("rotorwatch-data")
    """Holds the SQLite database, where there is no `database_url`."""
    database_url: str | None = Field(default=None, pattern=r"^postgres(ql)?(\+psycopg)?://", repr=False)
    redis_url: str | None = Field(default=None, pattern=r"^(rediss?|unix)://", repr=False)
    secret_key: str | None = Field(default=None, pattern=r"^[^\s,]{32,}(,[^\s,]{32,})*\s*$", repr=False)
    """Encrypts the routes' addresses. Earlier keys follow it after commas. SQLite makes its own in a file."""
    broker: BrokerSettings | None = None
    """`ROTORWATCH_BROKER_URL`, `ROTORWATCH_BROKER_CA_FILE` and so on. Without it, one runs in process."""
    embedded_broker_port: Port = 1883

    host: str = "127.0.0.1"
    port: Port | None = None
    """Of the API (default 8000), or of another service's probes and metrics (default: a free one)."""
    tls_cert_file: Path | None = None
    tls_key_file: Path | None = None
    insecure: bool = False
    """Allows the API and Redis without TLS beyond loopback, as behind a proxy or a service mesh."""
    public_url: str | None = Field(default=None, pattern=r"^https?://\S+$")
    """The dashboard's address as people reach it, for the link in a notification."""
    cors_origins: Annotated[tuple[str, ...], NoDecode] = ()
    session_s: PositiveFloat = 12 * 3600
    """How long a sign-in lasts: one long shift."""

    clear_after_s: float = Field(default=600, ge=0)
    """Healthy running that ends an event: longer than a load swing, shorter than an operator's round."""
    comparable_speed: PositiveFloat = 0.1
    """Whirl and resonance come and go with speed, so running further off than this proves nothing."""
    silent_after_s: PositiveFloat = 180
    """Three missed summaries. A slower edge or source gets longer."""
    edge_grace_s: float = Field(default=60, ge=0)
    """A restart or a short link loss is not an alert."""
    reopen_within_s: float = Field(default=86_400, ge=0)
    """A condition that comes back within a day is the same problem, and the same alert."""

    keep_readings_days: float = Field(default=90, ge=8)
    """Longer than the week that edges resend after a restore. Hourly roll-ups stay for good."""

    @field_validator("cors_origins", mode="before")
    @classmethod
    def _comma_separated(cls, value: object) -> object:
        if isinstance(value, str):
            return tuple(origin.rstrip("/") for origin in value.replace(",", " ").split())
        return value

    @model_validator(mode="after")
    def _whole_certificate(self) -> Self:
        for file in (self.tls_cert_file, self.tls_key_file):
            if file and not file.is_file():
                raise ValueError(f"{file}: no such file")
        if self.tls_key_file and not self.tls_cert_file:
            raise ValueError("tls_key_file needs tls_cert_file")
        return self

    def refuse_clear_text(self, *, serves_api: bool) -> None:
        """Raises InputError if a password or a token would cross a network unencrypted."""
        if self.insecure:
            return
        otherwise = "or ROTORWATCH_INSECURE=true where something else encrypts it"
        if serves_api and not self.tls_cert_file and not is_loopback(self.host):
            raise InputError(f"the API on {self.host} needs TLS: set ROTORWATCH_TLS_CERT_FILE, {otherwise}")
        try:
            redis = urlsplit(self.redis_url or "")
        except ValueError as error:
            raise InputError("ROTORWATCH_REDIS_URL is not a valid URL") from error
        if redis.scheme == "redis" and not is_loopback(redis.hostname or "localhost"):
            raise InputError(f"Redis on another host needs TLS: set a rediss:// URL, {otherwise}")


def load_settings(**given: Any) -> Settings:
    """The environment, overridden by whichever of `given` are not None."""
    try:
        return Settings(**{key: value for key, value in given.items() if value is not None})
    except SettingsError as error:
        raise InputError(f"ROTORWATCH_* settings: {error}") from error
    except ValidationError as error:
        problem = first_problem(error)
        if "secret_key" in problem:
            problem = "secret_key: give 32 characters or more, as from `openssl rand -hex 32`"
        if "_url" in problem:  # it may hold a password
            problem = problem.partition(", got ")[0]
        raise InputError(f"ROTORWATCH_* settings: {problem}") from error
