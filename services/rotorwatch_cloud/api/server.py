"""uvicorn, as one of a process's services."""

import socket
import ssl
from threading import Event

import uvicorn
from fastapi import FastAPI

from rotorwatch.errors import InputError
from rotorwatch_cloud.settings import Settings

DEFAULT_PORT = 8000


class ApiServer(uvicorn.Server):
    """Listens from the moment it is made, so that a port in use is reported before anything starts."""

    def __init__(self, app: FastAPI, settings: Settings) -> None:
        config = uvicorn.Config(
            app,
            log_config=None,
            access_log=False,  # it would hold stream tickets
            lifespan="off",
            ws="none",
            server_header=False,
            timeout_graceful_shutdown=3,
            ssl_certfile=settings.tls_cert_file,
            ssl_keyfile=settings.tls_key_file,
        )
        super().__init__(config)
        host, port = settings.host, DEFAULT_PORT if settings.port is None else settings.port
        try:
            config.load()
            self._socket = socket.create_server(
                (host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET
            )
        except ssl.SSLError as error:
            raise InputError(f"{settings.tls_cert_file}: not a PEM certificate that fits the key") from error
        except OSError as error:
            raise InputError(f"cannot listen on {host}:{port}: {error.strerror}") from error
        self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        address = f"[{host}]" if ":" in host else host
        self.url = (
            f"{'https' if settings.tls_cert_file else 'http'}://{address}:{self._socket.getsockname()[1]}"
        )
        self._stop = Event()

    def run_until(self, stop: Event) -> None:
        self._stop = stop
        self.run([self._socket])

    async def on_tick(self, counter: int) -> bool:
        return await super().on_tick(counter) or self._stop.is_set()
