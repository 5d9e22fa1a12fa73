"""The `snapshots` key of the edge's config."""

import ssl
from pathlib import Path
from typing import Self
from urllib.parse import urlsplit

from pydantic import Field, model_validator

from rotorwatch.config import Strict
from rotorwatch.errors import InputError
from rotorwatch.operation.paths import ConfigPath
from rotorwatch.protocol.broker import is_loopback


class SnapshotSettings(Strict):
    url: str = Field(pattern=r"^[!-~]+$")
    """The dashboard's address."""
    ca_file: ConfigPath | None = None
    """Default: the system's authorities, and the broker's."""
    max_mb_per_day: float = Field(default=500.0, gt=0)

    @property
    def local(self) -> bool:
        return is_loopback(urlsplit(self.url).hostname or "")

    @model_validator(mode="before")
    @classmethod
    def _as_pasted(cls, given: object) -> object:
        """An address copied from the browser ends in a page, and one from the REST docs in `/api/v1`."""
        if isinstance(given, dict) and isinstance(url := given.get("url"), str):
            return given | {"url": url.strip().partition("#")[0].rstrip("/").removesuffix("/api/v1")}
        return given

    @model_validator(mode="after")
    def _encrypted(self) -> Self:
        parts = urlsplit(self.url)
        if parts.scheme not in ("http", "https") or not parts.hostname or parts.port == 0:
            raise ValueError("url must look like https://host:8000")
        if parts.username or parts.query:
            raise ValueError("url takes no name, password or query")
        if parts.scheme == "http" and not self.local:
            raise ValueError(f"{parts.hostname} is not this machine, so url must start with https://")
        return self

    def tls_context(self, broker_ca_file: Path | None) -> ssl.SSLContext:
        try:
            context = ssl.create_default_context(cafile=self.ca_file)
            if broker_ca_file and not self.ca_file:
                context.load_verify_locations(broker_ca_file)
        except OSError as error:
            raise InputError(f"{self.ca_file or broker_ca_file}: not a readable PEM certificate") from error
        return context
