"""A network link that can be cut."""

import select
import socket
import threading
import time
from contextlib import suppress
from urllib.parse import urlsplit


class Link:
    """Relays TCP on loopback to a server. `url` is the server's, by way of the link."""

    def __init__(self, server_url):
        self._server = ("127.0.0.1", urlsplit(server_url).port)
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.url = server_url.replace(f":{self._server[1]}", f":{self._listener.getsockname()[1]}")
        self._cuts, self._down_until_s, self._silent = 0, 0.0, False

    def __enter__(self):
        threading.Thread(target=self._accept, daemon=True).start()
        return self

    def __exit__(self, *_):
        self.cut(0)
        with suppress(OSError):
            self._listener.shutdown(socket.SHUT_RDWR)
        self._listener.close()

    def cut(self, seconds, *, silent=False):
        """Every connection is lost. If `silent`, bytes vanish and neither end knows until the time is up."""
        self._down_until_s, self._silent = time.monotonic() + seconds, silent
        self._cuts += 1

    def _accept(self):
        with suppress(OSError):
            while True:
                threading.Thread(target=self._relay, args=(self._listener.accept()[0],), daemon=True).start()

    def _relay(self, client):
        cuts = self._cuts
        with client, suppress(OSError), socket.create_connection(self._server) as server:
            for end in (client, server):
                end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            while True:
                readable = select.select([client, server], [], [], 0.2)[0]
                down = time.monotonic() < self._down_until_s
                if not self._silent if down else cuts != self._cuts:
                    return
                cuts = -1 if down else cuts
                for end in readable:
                    if not (data := end.recv(262_144)):
                        return
                    if not down:
                        (server if end is client else client).sendall(data)
