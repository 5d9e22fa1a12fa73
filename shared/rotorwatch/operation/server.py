"""A small read-only HTTP server for /metrics, /healthz and /readyz, in processes that serve nothing else."""

import socket
import threading
from collections.abc import Callable, Mapping
from http.server import BaseHTTPRequestHandler
from socketserver import ThreadingTCPServer
from typing import NamedTuple, Self
from urllib.parse import urlsplit

from prometheus_client import CONTENT_TYPE_LATEST, REGISTRY, CollectorRegistry, generate_latest

from rotorwatch.errors import InputError


class Page(NamedTuple):
    body: bytes
    content_type: str = "text/plain; charset=utf-8"
    status: int = 200


def _probe(passes: bool) -> Page:
    return Page(b"ok\n") if passes else Page(b"unavailable\n", status=503)


class OperationServer(ThreadingTCPServer):
    """Serves from a background thread inside `with`. Port 0 takes a free one.

    Not an `HTTPServer`, which would ask DNS for this host's name.
    """

    allow_reuse_address = daemon_threads = True

    def __init__(
        self,
        host: str,
        port: int,
        *,
        healthy: Callable[[], bool] = lambda: True,
        ready: Callable[[], bool] = lambda: True,
        registry: CollectorRegistry = REGISTRY,
        pages: Mapping[str, Callable[[], Page]] | None = None,
    ) -> None:
        self.pages = {
            "/metrics": lambda: Page(generate_latest(registry), CONTENT_TYPE_LATEST),
            "/healthz": lambda: _probe(healthy()),
            "/readyz": lambda: _probe(ready()),
            **(pages or {}),
        }
        self.address_family = socket.AF_INET6 if ":" in host else socket.AF_INET
        try:
            super().__init__((host, port), _Handler)
        except OSError as error:
            raise InputError(f"cannot listen on {host}:{port}: {error.strerror}") from error
        self.port: int = self.socket.getsockname()[1]

    def __enter__(self) -> Self:
        threading.Thread(target=self.serve_forever, args=(0.25,), name="operation", daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    server: OperationServer
    timeout = 10

    def do_GET(self) -> None:
        render = self.server.pages.get(urlsplit(self.path).path)
        page = render() if render else Page(b"not found\n", status=404)
        self.send_response(page.status)
        self.send_header("Content-Type", page.content_type)
        self.send_header("Content-Length", str(len(page.body)))
        self.send_header("X-Content-Type-Options", "nosniff")
        self.end_headers()
        self.wfile.write(page.body)

    def log_message(self, format: str, *args: object) -> None:
        """Probes come every few seconds, and are not news."""
