"""What is sent, and how it went."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple


class Link(NamedTuple):
    label: str
    url: str


class Message(NamedTuple):
    """Plain text, which each channel keeps from being read as markup."""

    title: str
    body: str
    grade: int
    link: Link | None
    event: Mapping[str, Any]
    """The same as fields, for a signed webhook. Its `id` is the same at every attempt."""

    @property
    def text(self) -> str:
        return f"{self.body}\n{self.link.label}: {self.link.url}" if self.link else self.body


@dataclass
class Outcome:
    failure: str | None = None
    """Why it must be tried again."""
    server_down: bool = False
    """The message was not taken, and trying again soon can neither repeat it nor lock an account."""
    reached: set[str] = field(default_factory=set)
    """Recipients that have it, and must not get it again."""
    refused: dict[str, str] = field(default_factory=dict)
    """Mail addresses that are not tried again, with the server's answer."""


def refusals(refused: Mapping[str, str]) -> str | None:
    return "; ".join(f"{who} was refused ({why})" for who, why in sorted(refused.items())) or None


_CAUSES = (
    (r"certificate has expired", "the server's certificate has expired", True),
    (r"(hostname|ip address) mismatch", "the server's certificate is for another name", True),
    (r"certificate.verify.failed", "the server's certificate is not from a trusted authority", True),
    (r"wrong.version.number|record.layer.failure", "the server does not speak TLS on that port", True),
    (r"\[ssl", "the TLS handshake failed", True),
    (r"proxyerror", "the proxy could not be reached, or refused", True),
    (r"name or service|name resolution|nodename|no address assoc", "the server's name is not known", True),
    (r"connection refused", "the server refused the connection: check the port", True),
    (r"no route to host|unreachable|connect timeout", "the server could not be reached", True),
    (r"timed out", "the server did not answer in time", False),
    (r"connection (aborted|reset|unexpectedly)|broken pipe", "the server hung up without an answer", False),
)


def network_failure(said: str) -> Outcome:
    """In words of our own, since a library's quote the URL."""
    for pattern, cause, server_down in _CAUSES:
        if re.search(pattern, said, re.IGNORECASE):
            return Outcome(cause, server_down)
    return Outcome("the server could not be reached, or refused the message")


def http_failure(status: int) -> Outcome:
    moved = ", a redirect: give the route the address that it leads to" * (status < 400)
    # A gateway that gave up waiting (504) may well have passed the message on.
    return Outcome(f"the server answered {status}{moved}", server_down=status >= 500 and status != 504)
