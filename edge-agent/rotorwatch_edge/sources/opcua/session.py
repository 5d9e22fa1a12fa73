"""One connection to the server, from its certificates to its end."""

import asyncio
import logging
import time
from collections import defaultdict
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from asyncua import Client, ua
from asyncua.crypto import security_policies
from asyncua.crypto.uacrypto import CertProperties
from cryptography import x509
from cryptography.hazmat.primitives import serialization

from rotorwatch_edge.sources.feed import Feed
from rotorwatch_edge.sources.opcua.gathering import QUEUE_SIZE, Gatherer
from rotorwatch_edge.sources.opcua.history import catch_up
from rotorwatch_edge.sources.opcua.settings import Security, Settings, namespace_of

logging.getLogger("asyncua").setLevel(logging.CRITICAL)  # each failure is shown once, as the source's problem

RETRY_NODES_S = 30.0
_PUBLISH_S = 0.2


def _credential(path: Path, *, is_key: bool = False) -> CertProperties:
    """PEM or DER by its content, since either goes by the name .crt."""
    content = path.read_bytes()
    pem = b"-----BEGIN" in content
    try:
        if is_key:
            (serialization.load_pem_private_key if pem else serialization.load_der_private_key)(content, None)
        else:
            (x509.load_pem_x509_certificate if pem else x509.load_der_x509_certificate)(content)
    except (ValueError, TypeError) as error:
        what = "a private key without a password" if is_key else "a certificate"
        raise ValueError(f"{path} is not {what}, in PEM or DER") from error
    return CertProperties(content, "pem" if pem else "der")


async def _secure(client: Client, security: Security) -> None:
    """A server wants the application's URI to be the one in its certificate."""
    await client.set_security(
        getattr(security_policies, f"SecurityPolicy{security.policy}"),
        _credential(security.cert_file),
        _credential(security.key_file, is_key=True),
        server_certificate=_credential(security.server_cert_file),
        mode=ua.MessageSecurityMode[security.mode],
    )
    for extension in x509.load_der_x509_certificate(client.security_policy.host_certificate).extensions:
        if isinstance(extension.value, x509.SubjectAlternativeName):
            for uri in extension.value.get_values_for_type(x509.UniformResourceIdentifier):
                client.application_uri = uri


class _Subscriber:
    """Knows the config's nodes as this server numbers them, and is what asyncua calls with their changes."""

    def __init__(self, client: Client, gatherer: Gatherer) -> None:
        self._client, self._gatherer = client, gatherer
        self._names: defaultdict[Any, set[str]] = defaultdict(set)
        self.nodes: dict[str, Any] = {}
        self.ended: str | None = None
        """Why the server ended the subscription, if it has."""

    async def monitor(self, subscription: Any, names: list[str]) -> dict[str, str]:
        """Subscribe to the nodes, and return those that the server refuses, each with its reason."""
        by_uri = any(namespace_of(name)[0] for name in names)
        namespaces = await self._client.get_namespace_array() if by_uri else []
        refused, found = {}, {}
        for name in names:
            uri, local = namespace_of(name)
            if uri and (uri := unquote(uri)) not in namespaces:
                refused[name] = f"the server's namespaces are {', '.join(namespaces[1:]):.200}"
                continue
            found[name] = self._client.get_node(f"ns={namespaces.index(uri)};{local}" if uri else local)
            self._names[found[name].nodeid].add(name)
        if found:
            results = await subscription.subscribe_data_change(
                list(found.values()), queuesize=QUEUE_SIZE, sampling_interval=0
            )
            refused |= {
                n: r.name for n, r in zip(found, results, strict=True) if isinstance(r, ua.StatusCode)
            }
        self.nodes |= {name: node for name, node in found.items() if name not in refused}
        return refused

    def datachange_notification(self, node: Any, _: object, data: Any) -> None:
        for name in self._names[node.nodeid]:
            self._gatherer.take(name, data.monitored_item.Value)

    def status_change_notification(self, change: Any) -> None:
        self.ended = change.Status.name if change.Status.is_bad() else None


async def _subscribe(settings: Settings, feed: Feed) -> None:
    client = Client(settings.url, timeout=settings.timeout_s, watchdog_intervall=settings.timeout_s)
    if settings.security:
        await _secure(client, settings.security)
    if settings.username:
        client.set_user(settings.username)
        client.set_password(settings.password.get_secret_value() if settings.password else "")
    gatherer, nodes = Gatherer(settings, feed), settings.nodes()
    subscriber = _Subscriber(client, gatherer)
    async with client:
        subscription = await client.create_subscription(1000 * _PUBLISH_S, subscriber)
        retry_at = 0.0
        try:
            while not feed.stopping.is_set():
                if nodes and time.monotonic() > retry_at:  # a server that is starting may lack some as yet
                    refused = await subscriber.monitor(subscription, nodes)
                    nodes, retry_at = list(refused), time.monotonic() + RETRY_NODES_S
                    feed.problem = "; ".join(f"node {node}: {refused[node]}" for node in nodes[:3]) or None
                    gatherer.expected = sum(
                        p.waveform not in (None, *nodes) for p in settings.points.values()
                    )
                await asyncio.sleep(_PUBLISH_S)
                await client.check_connection()
                if subscriber.ended:
                    raise ConnectionError(f"the subscription ended: {subscriber.ended}")
                gatherer.hand_over()
                await catch_up(settings, gatherer, feed, subscriber.nodes)
        finally:
            if not feed.stopping.is_set():
                gatherer.hand_over(everything=True)


def run(settings: Settings, feed: Feed) -> None:
    try:
        asyncio.run(_subscribe(settings, feed))
    except (ua.UaError, OSError, asyncio.CancelledError) as error:
        raise ConnectionError(f"{settings.url}: {str(error) or 'no answer'}") from error
