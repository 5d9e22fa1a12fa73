"""The in-process broker of the embedded default: anonymous, MQTT 3.1.1, and so on loopback only."""

import asyncio
import logging
import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from rotorwatch.errors import InputError
from rotorwatch.protocol.broker import BrokerSettings

_HOST = "127.0.0.1"


@contextmanager
def embedded_broker(port: int) -> Iterator[BrokerSettings]:
    """Port 0 takes a free one."""
    from amqtt.broker import Broker

    try:
        with socket.create_server((_HOST, port)) as probe:
            port = probe.getsockname()[1]
    except OSError as error:
        raise InputError(
            f"the embedded broker cannot listen on port {port}: set ROTORWATCH_EMBEDDED_BROKER_PORT"
        ) from error
    for chatty in ("amqtt", "transitions"):
        logging.getLogger(chatty).setLevel(logging.ERROR)

    async def start() -> Broker:
        broker = Broker(
            {
                "listeners": {"default": {"type": "tcp", "bind": f"{_HOST}:{port}"}},
                "plugins": {"amqtt.plugins.authentication.AnonymousAuthPlugin": {"allow_anonymous": True}},
            }
        )
        await broker.start()
        return broker

    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, name="broker", daemon=True).start()
    broker = asyncio.run_coroutine_threadsafe(start(), loop).result()
    try:
        yield BrokerSettings(url=f"mqtt://{_HOST}:{port}", protocol="3.1.1")
    finally:
        with suppress(TimeoutError):
            asyncio.run_coroutine_threadsafe(broker.shutdown(), loop).result(3)
