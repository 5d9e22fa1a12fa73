"""An OPC UA server with a node for each waveform and static value, all stamped with the capture's time."""

import logging
from collections.abc import Iterator
from datetime import datetime
from typing import Any

from asyncua import Server, ua

from rotorwatch.simulation.racks.rack import HOST, Background, Rack, nested

logging.getLogger("asyncua").setLevel(logging.CRITICAL)

_NAMESPACE = 2


def _node(keys: tuple[str, ...]) -> Any:
    return ua.NodeId("/".join(keys).replace(";", "_"), _NAMESPACE)


class Player(Rack):
    def _values(self, elapsed_s: float) -> Iterator[tuple[tuple[str, ...], float | list[float]]]:
        yield from self.static_values(elapsed_s)
        for waveform in self.simulated.capture(elapsed_s).waveforms:
            yield ("points", waveform.point, "waveform"), waveform.samples.tolist()

    def _sampling(self, elapsed_s: float) -> dict[str, dict[str, float]]:
        return {
            w.point: {"samples_per_rev": w.samples_per_rev}
            if w.samples_per_rev
            else {"sample_rate_hz": w.sample_rate_hz or 0.0}
            for w in self.simulated.capture(elapsed_s).waveforms
        }

    def source(self) -> dict[str, Any]:
        settings = nested((keys, _node(keys).to_string()) for keys, _ in self._values(0.0))
        for point, sampling in self._sampling(0.0).items():
            settings["points"][point] |= sampling
        return {"type": "opcua", "machine": self.machine.name, "url": self._url(), **settings}

    def _url(self) -> str:
        return f"opc.tcp://{HOST}:{self.place.port}/"

    async def secure(self, server: Server) -> None:
        """It serves on loopback only, so it asks for nothing."""
        server.set_security_policy([ua.SecurityPolicyType.NoSecurity])

    async def _serve(self) -> Server:
        server = Server()
        await server.init()
        server.set_endpoint(self._url())
        await self.secure(server)
        await server.register_namespace("urn:rotorwatch:simulated-rack")
        folder = await server.nodes.objects.add_folder(_NAMESPACE, self.machine.name)
        waiting = ua.DataValue(StatusCode=ua.StatusCode(ua.StatusCodes.BadWaitingForInitialData))
        for keys, value in self._values(0.0):
            name = ua.QualifiedName(" ".join(keys[1:]), _NAMESPACE)
            await folder.add_variable(_node(keys), name, value, ua.VariantType.Float)
            await server.write_attribute_value(_node(keys), waiting)
        await server.start()
        return server

    def open(self) -> None:
        self.background = Background()
        self.server = self.background.run(self._serve())

    def close(self) -> None:
        self.background.run(self.server.stop())
        self.background.close()

    def play(self, elapsed_s: float, now: datetime) -> None:
        async def write(values: list[tuple[tuple[str, ...], float | list[float]]]) -> None:
            for keys, value in values:
                stamped = ua.DataValue(ua.Variant(value, ua.VariantType.Float), SourceTimestamp=now)
                await self.server.write_attribute_value(_node(keys), stamped)

        self.background.run(write(list(self._values(elapsed_s))))
