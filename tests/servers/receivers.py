"""A mail server and a webhook of the tests' own, on loopback."""

import email
import email.policy
import json
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from aiosmtpd.controller import Controller

from tests.servers.processes import free_port

SECRET = "s3cretT0ken"


class _Hook(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if "stuck" in self.path:
            self.server.release.wait()
        if self.server.status == 200:
            self.server.received.append(body | {"path": self.path.split("/")[1]})
        self.send_response(self.server.status)
        self.end_headers()
        self.wfile.write(self.path.encode())

    def log_message(self, *_):
        pass


@contextmanager
def _serving(server):
    threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
    with server:
        yield server
        server.release.set()
        server.shutdown()


@pytest.fixture
def webhook(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    server = ThreadingHTTPServer(("127.0.0.1", 0), _Hook)
    server.status, server.received, server.release, server.secret = 200, [], threading.Event(), SECRET
    server.url = lambda path="hook": f"json://user:{SECRET}@127.0.0.1:{server.server_port}/{path}/{SECRET}"
    with _serving(server):
        yield server


class _Mailbox(list):
    async def handle_DATA(self, server, session, envelope):
        self.append(email.message_from_bytes(envelope.content, policy=email.policy.default))
        return "250 OK"


@pytest.fixture
def mailbox():
    box, port = _Mailbox(), free_port()
    query = "smtp=127.0.0.1&from=rotorwatch@example.com&to=shift@example.com&mode=insecure"
    box.url = f"mailto://127.0.0.1:{port}?{query}"
    controller = Controller(box, "127.0.0.1", port, server_hostname="localhost", ready_timeout=60)
    controller.start()
    yield box
    controller.stop()
