"""The one paho wrapper, for edge and cloud alike."""

import logging
import socket
import ssl
import sys
import threading
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any, Literal, Self

from paho.mqtt import client as paho
from paho.mqtt.enums import CallbackAPIVersion, MQTTErrorCode
from paho.mqtt.reasoncodes import ReasonCode

from rotorwatch.protocol.broker import BrokerSettings
from rotorwatch.protocol.inbox import Delivery, Inbox

log = logging.getLogger(__name__)

MAX_RECONNECT_DELAY_S = 8
MAX_UNSENT = 4096
"""Messages handed to paho and not yet written out; its own queue has no bound."""
_GOODBYE_S = 2.0


class MqttClient:
    """Connects in the background, and reconnects and resubscribes for ever. Use it as a context manager.

    Sessions are clean: the broker is trusted with nothing, and whatever must arrive is resent until it is
    receipted. `share_group` deals each message to one member of the group; 3.1.1 has no such thing and
    subscribes plainly. `will` is a topic and payload, retained when the connection ends for any reason.
    """

    def __init__(
        self,
        settings: BrokerSettings,
        *,
        client_id: str,
        subscriptions: Sequence[str] = (),
        shared_subscriptions: Sequence[str] = (),
        share_group: str = "rotorwatch",
        will: tuple[str, bytes] | None = None,
        inbox_bytes: int = 32_000_000,
    ) -> None:
        self._settings = settings
        self._will = will
        version_5 = settings.protocol == "5"
        share = f"$share/{share_group}/" if version_5 else ""
        self._filters = [*subscriptions, *(share + topic for topic in shared_subscriptions)]
        self._ready = threading.Event()
        self._published = self._written = 0
        self._counting = threading.Lock()
        self.inbox = Inbox(inbox_bytes)
        self.connections = 0
        """How often the client has become ready: a change means that what was in flight may be lost."""
        self.problem: str | None = f"not yet connected to {settings.url}"
        """Why the link does not work, or None."""
        self.tried = False
        """Whether a first attempt to connect has ended, well or badly."""
        self._refused = False
        """Whether the broker has said why it will not have this connection."""
        self.broker_certificate_expires_at: datetime | None = None

        self._paho = paho.Client(
            CallbackAPIVersion.VERSION2, client_id, protocol=paho.MQTTv5 if version_5 else paho.MQTTv311
        )
        self._paho.reconnect_delay_set(1, MAX_RECONNECT_DELAY_S)
        self._paho.max_queued_messages_set(MAX_UNSENT)
        if settings.encrypted:
            self._paho.tls_set_context(settings.tls_context())
        if settings.username:
            password = settings.password.get_secret_value() if settings.password else None
            self._paho.username_pw_set(settings.username, password)
        if will:
            self._paho.will_set(*will, qos=1, retain=True)
        self._paho.on_socket_open = _send_at_once
        self._paho.on_connect = self._on_connect
        self._paho.on_connect_fail = self._on_connect_fail
        self._paho.on_subscribe = self._on_subscribe
        self._paho.on_disconnect = self._on_disconnect
        self._paho.on_publish = self._on_publish
        self._paho.on_message = self._on_message

    def __enter__(self) -> Self:
        self._paho.connect_async(self._settings.host, self._settings.port, self._settings.keepalive_s)
        self._paho.loop_start()
        return self

    def __exit__(self, *_: object) -> None:
        if self._will and self.connected:  # a broker drops the will of a client that leaves politely
            with suppress(RuntimeError, ValueError):
                self._paho.publish(*self._will, qos=1, retain=True).wait_for_publish(_GOODBYE_S)
        self._paho.disconnect()
        leaving = threading.Thread(target=self._paho.loop_stop, daemon=True)  # a dead link would hold it
        leaving.start()
        leaving.join(_GOODBYE_S)

    @property
    def connected(self) -> bool:
        """Connected, with every subscription granted."""
        return self._ready.is_set()

    def wait_until_connected(self, timeout_s: float) -> bool:
        return self._ready.wait(timeout_s)

    def publish(self, topic: str, payload: bytes, *, qos: Literal[0, 1] = 0, retain: bool = False) -> bool:
        """False, with nothing queued, while the link is down or backed up. True is no proof of delivery."""
        with self._counting:
            if not self.connected or self._published - self._written >= MAX_UNSENT:
                return False
            self._published += 1
        return self._paho.publish(topic, payload, qos, retain).rc == MQTTErrorCode.MQTT_ERR_SUCCESS

    def receive(self, max_count: int = 500, timeout_s: float = 0.5) -> list[Delivery]:
        """What has arrived, topics taking turns. Waits up to `timeout_s` only while there is nothing."""
        return self.inbox.take(max_count, timeout_s)

    def _fail(self, problem: str) -> None:
        if problem != self.problem:
            log.warning(problem)
        self.problem, self.tried = problem, True

    def _become_ready(self) -> None:
        self._published = self._written = 0
        self.problem = None
        self.connections += 1
        self._ready.set()
        self.tried = True
        log.info("connected to %s", self._settings.url)

    def _on_connect(self, client: paho.Client, _: Any, flags: Any, reason: ReasonCode, extra: Any) -> None:
        if isinstance(link := client.socket(), ssl.SSLSocket) and (peer := link.getpeercert()):
            expiry = ssl.cert_time_to_seconds(str(peer["notAfter"]))
            self.broker_certificate_expires_at = datetime.fromtimestamp(expiry, UTC)
        self._refused = reason.is_failure
        if reason.is_failure:
            self._fail(f"{self._settings.url} refused the connection: {reason}")
        elif self._filters:
            client.subscribe([(topic, 1) for topic in self._filters])
        else:
            self._become_ready()

    def _on_connect_fail(self, *_: Any) -> None:
        self._fail(f"cannot reach {self._settings.url}: {sys.exception()}")  # paho calls this while handling

    def _on_subscribe(self, client: Any, _: Any, mid: int, reasons: list[ReasonCode], extra: Any) -> None:
        if any(reason.is_failure for reason in reasons):
            self._fail(f"{self._settings.url} refused a subscription to {', '.join(self._filters)}")
        else:
            self._become_ready()

    def _on_disconnect(self, client: Any, _: Any, flags: Any, reason: ReasonCode, extra: Any) -> None:
        was_ready = self.connected
        self._ready.clear()
        if not reason.is_failure:
            self.problem = f"disconnected from {self._settings.url}"
        elif was_ready:
            self._fail(f"lost the connection to {self._settings.url}: {reason}")
        elif not self._refused:
            self._fail(f"{self._settings.url} hung up: check the certificate, and mqtt:// against mqtts://")

    def _on_publish(self, client: Any, _: Any, mid: int, reason: ReasonCode, extra: Any) -> None:
        self._written += 1
        if reason.is_failure:
            self._fail(f"{self._settings.url} refused a message: {reason}")

    def _on_message(self, client: Any, _: Any, message: paho.MQTTMessage) -> None:
        self.inbox.put(Delivery(message.topic, bytes(message.payload), bool(message.retain)))


def _send_at_once(client: Any, _: Any, connection: Any) -> None:
    """Nagle's algorithm would hold a change or a receipt behind a delayed acknowledgement."""
    connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
