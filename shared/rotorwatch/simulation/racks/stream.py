"""A DAQ on the rack's buffered outputs: volts as interleaved float32 over TCP, keyphasors first."""

import socket
from contextlib import suppress
from datetime import datetime
from typing import Any

import numpy as np

from rotorwatch.plant.schema import Point
from rotorwatch.signals.units import PROBE_V_PER_UM, Unit, conversion, quantity
from rotorwatch.simulation.racks.rack import HOST, Rack

SAMPLE_RATE_HZ = 25_600.0
REST_GAP_V = -10.0
_SEND_TIMEOUT_S = 10.0
_BLOCK = 8192
# The usual sensors: 7.87 mV/um, 100 mV/(in/s) and 100 mV/g.
_SENSITIVITY: dict[str, tuple[float, Unit]] = {
    "displacement": (1000 * PROBE_V_PER_UM, "um"),
    "velocity": (100.0, "in/s"),
    "acceleration": (100.0, "g"),
}


def _mv_per_unit(point: Point) -> float:
    millivolts, unit = _SENSITIVITY[quantity(point.unit)]
    return round(millivolts * conversion(point.unit, unit), 6)


class Player(Rack):
    def _shafts(self) -> list[str]:
        timed = (point for point in self.machine.points if point.acts_as != "axial")
        return list(dict.fromkeys(self.machine.shaft_of(point).name for point in timed))

    def source(self) -> dict[str, Any]:
        channels: list[dict[str, Any]] = [{"keyphasor": shaft} for shaft in self._shafts()]
        for point in self.machine.points:
            zero = {"zero_v": REST_GAP_V} if point.acts_as == "axial" else {}
            channels.append({"point": point.name, "mv_per_unit": _mv_per_unit(point), **zero})
        link = {"host": HOST, "port": self.place.port, "sample_rate_hz": SAMPLE_RATE_HZ}
        return {"type": "stream", "machine": self.machine.name, **link, "channels": channels}

    def open(self) -> None:
        self._listener = socket.create_server((HOST, self.place.port))
        self._listener.setblocking(False)
        self.clients: list[socket.socket] = []
        self._next_sample: int | None = None

    def close(self) -> None:
        for link in (self._listener, *self.clients):
            link.close()

    def play(self, elapsed_s: float, now: datetime) -> None:
        """Sends every sample since the last call."""
        with suppress(BlockingIOError):
            while True:
                self.clients.append(self._listener.accept()[0])
                self.clients[-1].settimeout(_SEND_TIMEOUT_S)
        end = round(elapsed_s * SAMPLE_RATE_HZ)
        first, self._next_sample = end if self._next_sample is None else self._next_sample, end
        for start in range(first, end, _BLOCK):
            if self.clients:
                self._send(self.frames(start, min(_BLOCK, end - start)))

    def frames(self, start: int, count: int) -> bytes:
        block = self.simulated.stream(start / SAMPLE_RATE_HZ, count, SAMPLE_RATE_HZ)
        volts = [block.keyphasors_v[shaft] for shaft in self._shafts()]
        for point in self.machine.points:
            rest_v = REST_GAP_V if quantity(point.unit) == "displacement" else 0.0
            volts.append(rest_v + block.signals[point.name] * (_mv_per_unit(point) / 1000))
        return np.column_stack(volts).astype("<f4").tobytes()

    def _send(self, frames: bytes) -> None:
        for client in list(self.clients):
            try:
                client.sendall(frames)
            except OSError:
                self.clients.remove(client)
                client.close()
