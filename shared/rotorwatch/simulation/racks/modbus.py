"""A 3500/92 gateway: floats in input registers, high word first, and not-OK flags in discrete inputs."""

import struct
from datetime import datetime
from typing import Any

from pymodbus.server import ModbusTcpServer
from pymodbus.simulator import DataType, SimData, SimDevice

from rotorwatch.simulation.racks.rack import HOST, Background, Rack, nested

_READ_INPUT_REGISTERS = 4


class Player(Rack):
    def source(self) -> dict[str, Any]:
        link = {"host": HOST, "port": self.place.port, "word_order": "ABCD"}
        settings = nested((keys, {"address": 2 * i}) for i, (keys, _) in enumerate(self.static_values(0.0)))
        for index, point in enumerate(settings["points"].values()):
            point["not_ok"] = {"address": index}
        return {"type": "modbus", "machine": self.machine.name, **link, **settings}

    def play(self, elapsed_s: float, now: datetime) -> None:
        self._words = self._registers(elapsed_s)

    def _registers(self, elapsed_s: float) -> list[int]:
        values = [value for _, value in self.static_values(elapsed_s)]
        return list(struct.unpack(f">{2 * len(values)}H", struct.pack(f">{len(values)}f", *values)))

    async def _on_request(
        self, function: int, start: int, address: int, count: int, registers: list[int], written: object
    ) -> None:
        if function == _READ_INPUT_REGISTERS:
            registers[: len(self._words)] = self._words

    async def _serve(self) -> ModbusTcpServer:
        flags = [
            SimData(0, values=[False] * 16 * (len(self.machine.points) // 16 + 1), datatype=DataType.BITS)
        ]
        words = [SimData(0, values=self._words, datatype=DataType.REGISTERS, readonly=True)]
        server = ModbusTcpServer(
            SimDevice(1, (flags, flags, words, words), action=self._on_request),
            address=(HOST, self.place.port),
        )
        try:
            await server.serve_forever(background=True)
        except RuntimeError as error:
            raise OSError(f"port {self.place.port} is in use") from error
        return server

    def open(self) -> None:
        self._words = self._registers(0.0)
        self._background = Background()
        self._server = self._background.run(self._serve())

    def close(self) -> None:
        self._background.run(self._server.shutdown())
        self._background.close()
