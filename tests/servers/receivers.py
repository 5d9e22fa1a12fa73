"""Mail servers and webhooks of the tests' own, on loopback, with TLS and without."""

import email
import email.policy
import json
import ssl
import threading
import time
from contextlib import ExitStack, contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from aiosmtpd.controller import Controller
from aiosmtpd.smtp import AuthResult

from tests.servers.processes import free_port

SECRET = "s3cretT0ken"
MAIL_USER, MAIL_PASSWORD = "watch@example.com", f"p@ss/{SECRET} &%41#"


@pytest.fixture
def server_tls(tmp_path_factory, monkeypatch):
    """A context for 127.0.0.1, under an authority that this test's clients trust."""
    from rotorwatch_cloud.deploy.authority import Authority

    folder = tmp_path_factory.mktemp("authority")
    (folder / "server.pem").write_bytes(b"".join(Authority.create(folder).issue("test", hosts=["127.0.0.1"])))
    for variable in ("SSL_CERT_FILE", "REQUESTS_CA_BUNDLE"):
        monkeypatch.setenv(variable, str(folder / "ca.pem"))
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(folder / "server.pem")
    return context


class _Hook(BaseHTTPRequestHandler):
    def do_POST(self):
        server, raw = self.server, self.rfile.read(int(self.headers["Content-Length"]))
        body = json.loads(raw)
        server.requests.append((raw, dict(self.headers)))
        if "stuck" in self.path:
            server.release.wait()
        status = 400 if server.refuses(body) else server.status
        if status == 200:
            server.received.append(body | {"path": self.path.split("/")[1]})
        time.sleep(server.delay_s)
        self.send_response(status)
        self.send_header("Location", "/moved")
        self.end_headers()
        self.wfile.write(b"ok" if "slack" in self.path else self.path.encode())

    def log_message(self, *_):
        pass


@contextmanager
def serving_webhook(tls=None):
    """`url(path)` is for Apprise's JSON, and `plain_url(path)` for a signed webhook."""
    server = ThreadingHTTPServer(("127.0.0.1", 0), _Hook)
    if tls:
        server.socket = tls.wrap_socket(server.socket, server_side=True)
    server.status, server.received, server.release, server.secret = 200, [], threading.Event(), SECRET
    server.requests, server.delay_s, server.refuses = [], 0, lambda body: False
    place = f"{'s' if tls else ''}://user:{SECRET}@127.0.0.1:{server.server_port}"
    server.url = lambda path="hook": f"json{place}/{path}/{SECRET}"
    server.plain_url = lambda path="hook": f"http{place}/{path}/{SECRET}"
    threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
    with server:
        try:
            yield server
        finally:
            server.release.set()
            server.shutdown()


@pytest.fixture
def webhook(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1,localhost")
    with serving_webhook() as server:
        yield server


@pytest.fixture
def https_webhook(monkeypatch, server_tls):
    monkeypatch.setenv("no_proxy", "127.0.0.1,localhost")
    with serving_webhook(server_tls) as server:
        yield server


class _Mailbox(list):
    """The mails. `answers` holds, by address, what to say to a sender or a recipient in place of 250."""

    def __init__(self):
        self.answers, self.recipients = {}, []

    async def handle_MAIL(self, server, session, envelope, address, options):
        envelope.mail_from = None if address in self.answers else address
        return self.answers.get(address, "250 OK")

    async def handle_RCPT(self, server, session, envelope, address, options):
        if address not in self.answers:
            envelope.rcpt_tos.append(address)
        return self.answers.get(address, "250 OK")

    async def handle_DATA(self, server, session, envelope):
        self.append(email.message_from_bytes(envelope.content, policy=email.policy.default))
        self.recipients += envelope.rcpt_tos
        return "250 OK"


def _sign_in(server, session, envelope, mechanism, given):
    right = (given.login.decode(), given.password.decode()) == (MAIL_USER, MAIL_PASSWORD)
    return AuthResult(success=right, handled=False)


@contextmanager
def _serving_mail(security="none", tls=None):
    """With TLS it demands a sign-in. `account` is what `mail-server` takes."""
    box, port = _Mailbox(), free_port()
    query = "smtp=127.0.0.1&from=rotorwatch@example.com&to=shift@example.com&mode=insecure"
    box.url = f"mailto://127.0.0.1:{port}?{query}"
    box.account = {"host": "127.0.0.1", "port": port, "security": security, "sender": "watch@example.com"}
    options = {}
    if security != "none":
        box.account |= {"user": MAIL_USER, "password": MAIL_PASSWORD}
        options = {"authenticator": _sign_in, "auth_required": True}
        wrapped = {"ssl_context": tls, "auth_require_tls": False}  # it knows only of TLS that it started
        options |= wrapped if security == "tls" else {"tls_context": tls, "require_starttls": True}
    controller = Controller(box, "127.0.0.1", port, server_hostname="localhost", ready_timeout=60, **options)
    controller.start()
    try:
        yield box
    finally:
        controller.stop()


@pytest.fixture
def mailbox():
    with _serving_mail() as box:
        yield box


@pytest.fixture
def secure_mailbox(server_tls):
    """A function that starts one, given "starttls" or "tls"."""
    with ExitStack() as servers:
        yield lambda security: servers.enter_context(_serving_mail(security, server_tls))
