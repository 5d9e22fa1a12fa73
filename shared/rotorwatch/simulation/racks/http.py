"""A data collector that pushes packed captures, and keeps those that the edge could not yet take."""

import logging
from collections import deque
from contextlib import closing
from datetime import datetime
from http.client import HTTPConnection, HTTPException
from typing import Any

from rotorwatch.errors import InputError
from rotorwatch.formats.packed import pack
from rotorwatch.signals.waveform import Capture
from rotorwatch.simulation.racks.rack import HOST, Rack

log = logging.getLogger(__name__)

MAX_UNSENT = 100
_TRY_AGAIN = (408, 429, 503)


class Player(Rack):
    def source(self) -> dict[str, Any]:
        return {"type": "http", "port": self.place.port, "token": self.place.token}

    def open(self) -> None:
        self._unsent: deque[Capture] = deque(maxlen=MAX_UNSENT)

    def play(self, elapsed_s: float, now: datetime) -> None:
        self._unsent.append(self.simulated.capture(elapsed_s, now))
        while self._unsent and self._push(self._unsent[0]):
            self._unsent.popleft()

    def _push(self, capture: Capture) -> bool:
        headers = {"Authorization": f"Bearer {self.place.token}", "Content-Type": "application/octet-stream"}
        try:
            with closing(HTTPConnection(HOST, self.place.port, timeout=30)) as edge:
                edge.request("POST", "/captures", pack([capture]), headers)
                reply = edge.getresponse()
                status, text = reply.status, reply.read().decode(errors="replace")
        except (OSError, HTTPException) as error:
            if len(self._unsent) == 1:
                log.warning("waiting for an edge on port %d: %s", self.place.port, error)
            return False
        if status != 202 and status not in _TRY_AGAIN:
            raise InputError(f"the edge answered {status}: {text:.200}")
        return status == 202
