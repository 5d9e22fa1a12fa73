"""Static values and channel status from a 3500/92 Modbus gateway. Only read functions are ever sent."""

import logging
import math
import struct
from collections.abc import Iterable, Iterator, Mapping
from typing import Literal, Self

from pydantic import Field, model_validator
from pymodbus.client import ModbusTcpClient
from pymodbus.exceptions import ModbusException

from rotorwatch.plant.schema import Name, Part, Plant
from rotorwatch.signals.units import Unit, conversion, quantity
from rotorwatch.signals.waveform import ChannelStatus
from rotorwatch_edge.sources.feed import Feed
from rotorwatch_edge.sources.wiring import MachineSettings, require_shafts

# Each failure is shown once, as the source's problem.
logging.getLogger("pymodbus").setLevel(logging.CRITICAL)

MAX_WORDS_A_READ = 120

Table = Literal["input", "holding", "discrete", "coil"]
Cell = tuple[Table, int]
WordOrder = Literal["ABCD", "CDAB"]
_FORMATS = {"float32": ">f", "int32": ">i", "uint32": ">I", "int16": ">h", "uint16": ">H"}


class Register(Part):
    address: int = Field(ge=0, le=65535)
    """As sent on the wire: register 30001 is input address 0."""
    table: Literal["input", "holding"] = "input"
    type: Literal["float32", "int32", "uint32", "int16", "uint16"] = "float32"
    range: tuple[float, float] | None = None
    """The values at 0 and at `full_scale` counts."""
    full_scale: int = Field(default=65535, gt=0)

    @model_validator(mode="after")
    def _fits(self) -> Self:
        if self.cells()[-1][1] > 65535:
            raise ValueError("a 32-bit value takes two addresses, and 65535 is the last")
        return self

    def cells(self) -> list[Cell]:
        return [(self.table, self.address + i) for i in range(2 if self.type.endswith("32") else 1)]

    def value(self, words: Mapping[Cell, int], order: WordOrder) -> float:
        """NaN where it could not be read."""
        if any(cell not in words for cell in self.cells()):
            return math.nan
        own = [words[cell] for cell in self.cells()][:: 1 if order == "ABCD" else -1]
        value: float = struct.unpack(_FORMATS[self.type], struct.pack(f">{len(own)}H", *own))[0]
        return (
            self.range[0] + (self.range[1] - self.range[0]) * value / self.full_scale if self.range else value
        )


class Flag(Part):
    address: int = Field(ge=0, le=65535)
    table: Table = "discrete"
    bit: int = Field(default=0, ge=0, le=15)
    """Of a register; 0 is the least significant."""
    when: Literal[0, 1] = 1
    """The bit's value that raises the flag."""

    def cells(self) -> list[Cell]:
        return [(self.table, self.address)]


class PointMap(Part):
    direct: Register | None = None
    """In the point's unit."""
    gap: Register | None = None
    """In volts."""
    position: Register | None = None
    """Thrust, in the point's unit."""
    not_ok: Flag | None = None

    def entries(self) -> list[Register | Flag]:
        return [entry for entry in (self.direct, self.gap, self.position, self.not_ok) if entry]

    def status(self, words: Mapping[Cell, int], order: WordOrder, unit: Unit) -> ChannelStatus:
        if any(cell not in words for entry in self.entries() for cell in entry.cells()):
            return ChannelStatus(stale=True)
        flag = self.not_ok
        return ChannelStatus(
            ok=not flag or words[flag.cells()[0]] >> flag.bit & 1 != flag.when,
            gap_v=self.gap.value(words, order) if self.gap else None,
            position_um=self.position.value(words, order) * conversion(unit, "um") if self.position else None,
            direct=self.direct.value(words, order) if self.direct else None,
        )


class Settings(MachineSettings):
    host: str
    port: int = Field(default=502, ge=1, le=65535)
    device_id: int = Field(default=1, ge=0, le=255)
    word_order: WordOrder | None = None
    """Of 32-bit values. It has no default, since the wrong one gives plausible numbers."""
    speeds: dict[Name, Register] = Field(default_factory=dict)
    """In rpm, by shaft."""
    points: dict[Name, PointMap] = Field(default_factory=dict)
    process: dict[Name, Register] = Field(default_factory=dict)
    """Context, such as bearing temperature and load."""
    interval_s: float = Field(default=1.0, ge=0.05, le=3600)
    timeout_s: float = Field(default=3.0, gt=0)
    stale_after_s: float = Field(default=10.0, gt=0)

    def point_names(self) -> list[str]:
        return list(self.points)

    def entries(self) -> list[Register | Flag]:
        of_points = [entry for point in self.points.values() for entry in point.entries()]
        return [*self.speeds.values(), *of_points, *self.process.values()]

    def check(self, plant: Plant) -> None:
        super().check(plant)
        machine = plant.machine(self.machine)
        require_shafts(machine, self.speeds)
        if not self.entries():
            raise ValueError("the register map is empty: give speeds, points or process")
        if not self.word_order and any(len(entry.cells()) > 1 for entry in self.entries()):
            raise ValueError("32-bit values need word_order, ABCD or CDAB")
        if self.interval_s >= self.stale_after_s:
            raise ValueError("stale_after_s must be longer than interval_s")
        for name, point in self.points.items():
            if point.position and quantity(machine.point(name).unit) != "displacement":
                raise ValueError(f"{name} is not in um or mil, so it has no position")


def _reads(entries: Iterable[Register | Flag]) -> list[list[Cell]]:
    """Only neighbours share a read, since a gateway refuses one that spans an unmapped address.

    A value's two words are never parted, or they could come from different updates.
    """
    reads: list[list[Cell]] = []
    for cells in sorted(entry.cells() for entry in entries):
        table, address = cells[0]
        if reads and reads[-1][-1] >= (table, address - 1) and len(reads[-1]) < MAX_WORDS_A_READ:
            reads[-1] = sorted({*reads[-1], *cells})
        else:
            reads.append(cells)
    return reads


def _read(client: ModbusTcpClient, cells: list[Cell], device_id: int) -> Iterator[tuple[Cell, int]]:
    """Nothing, if the gateway refuses."""
    table, address = cells[0]
    function = {
        "input": client.read_input_registers,
        "holding": client.read_holding_registers,
        "discrete": client.read_discrete_inputs,
        "coil": client.read_coils,
    }[table]
    reply = function(address, count=len(cells), device_id=device_id)
    if not reply.isError():
        yield from zip(cells, reply.registers if table in ("input", "holding") else reply.bits, strict=False)


def _poll(client: ModbusTcpClient, settings: Settings, feed: Feed) -> None:
    entries, order = settings.entries(), settings.word_order or "ABCD"
    words = {
        cell: word for cells in _reads(entries) for cell, word in _read(client, cells, settings.device_id)
    }
    for entry in entries:  # one unmapped address must not cost its neighbours
        if entry.cells()[0] not in words:
            words.update(_read(client, entry.cells(), settings.device_id))
    refused = [entry for entry in entries if entry.cells()[0] not in words]
    feed.problem = f"the gateway refuses {refused[0].table} address {refused[0].address}" if refused else None
    machine = feed.plant.machine(settings.machine)
    feed.put_status(
        settings.machine,
        channels={
            name: p.status(words, order, machine.point(name).unit) for name, p in settings.points.items()
        },
        rpm={shaft: register.value(words, order) for shaft, register in settings.speeds.items()},
        process={name: register.value(words, order) for name, register in settings.process.items()},
    )


def run(settings: Settings, feed: Feed) -> None:
    try:
        with ModbusTcpClient(
            settings.host, port=settings.port, timeout=settings.timeout_s, retries=0
        ) as client:
            _poll(client, settings, feed)
            while feed.wait(settings.interval_s):
                _poll(client, settings, feed)
    except ModbusException as error:
        raise ConnectionError(f"{settings.host}:{settings.port}: {error}") from error
