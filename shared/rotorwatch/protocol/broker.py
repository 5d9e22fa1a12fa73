"""Where a broker is and how to prove who we are. Off loopback, the default is encrypted and named."""

import ssl
from ipaddress import ip_address
from typing import Literal, Self
from urllib.parse import urlsplit

from pydantic import Field, SecretStr, field_validator, model_validator

from rotorwatch.config import Strict
from rotorwatch.errors import InputError
from rotorwatch.operation.paths import ConfigPath

_DEFAULT_PORTS = {"mqtt": 1883, "mqtts": 8883}


def is_loopback(host: str) -> bool:
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


class BrokerSettings(Strict):
    url: str
    """`mqtts://host:port`, or `mqtt://` on loopback."""
    ca_file: ConfigPath | None = None
    """Default: the system's authorities."""
    cert_file: ConfigPath | None = None
    key_file: ConfigPath | None = None
    username: str | None = None
    password: SecretStr | None = None
    protocol: Literal["5", "3.1.1"] = "5"
    """Only MQTT 5 shows a refused publish, and only it has shared subscriptions."""
    keepalive_s: int = Field(default=60, ge=1, le=3600)
    insecure: bool = False
    """Allows a plain or anonymous connection off loopback."""

    @property
    def host(self) -> str:
        return urlsplit(self.url).hostname or ""

    @property
    def port(self) -> int:
        return urlsplit(self.url).port or _DEFAULT_PORTS[urlsplit(self.url).scheme]

    @property
    def encrypted(self) -> bool:
        return urlsplit(self.url).scheme == "mqtts"

    @field_validator("protocol", mode="before")
    @classmethod
    def _as_text(cls, value: object) -> str:
        return str(value)

    @model_validator(mode="after")
    def _safe(self) -> Self:
        parts = urlsplit(self.url)
        if parts.scheme not in _DEFAULT_PORTS or not self.host or not self.port:
            raise ValueError("url must look like mqtts://host:8883")
        if parts.username is not None:
            raise ValueError("give username and password as keys of their own, not in url")
        self.host.encode("idna")  # a UnicodeError here would otherwise end the network thread
        if self.key_file and not self.cert_file:
            raise ValueError("key_file needs cert_file")
        if (self.ca_file or self.cert_file) and not self.encrypted:
            raise ValueError("certificates need an mqtts:// url")
        if not (self.insecure or is_loopback(self.host)):
            if not self.encrypted:
                raise ValueError(f"{self.host} is not this machine, so url must start with mqtts://")
            if not (self.cert_file or self.username):
                raise ValueError(f"{self.host} is not this machine, so give cert_file or username")
        return self

    def tls_context(self) -> ssl.SSLContext:
        """Checks the broker's certificate and host name, and presents ours."""
        loading = self.ca_file
        try:
            context = ssl.create_default_context(cafile=self.ca_file)
            if self.cert_file:
                loading = self.cert_file if not self.key_file or self.key_file.exists() else self.key_file
                context.load_cert_chain(self.cert_file, self.key_file, password="")
        except ssl.SSLError as error:
            raise InputError(f"{loading}: not a PEM certificate, or not the one that fits the key") from error
        except OSError as error:
            raise InputError(f"{loading}: {error.strerror}") from error
        return context
