"""`rotorwatch simulate rack`."""

import os
import time
from datetime import UTC, datetime
from importlib import import_module
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from rotorwatch.cli.signal_options import PlantFile, command_app
from rotorwatch.errors import InputError

if TYPE_CHECKING:
    from rotorwatch.simulation.plant import SimulatedMachine
    from rotorwatch.simulation.racks.rack import Rack

app = command_app()

_PORTS = {"folder": 0, "http": 8471, "opcua": 4840, "stream": 8472, "modbus": 5020}
_STREAM_INTERVAL_S = 0.1


def _simulated(
    plant_file: Path | None, name: str | None, fault: dict[str, Any], seed: int
) -> "SimulatedMachine":
    from pydantic import ValidationError

    from rotorwatch.config import first_problem, load_config
    from rotorwatch.plant.schema import Plant
    from rotorwatch.simulation.demo_plant import DEMO_PLANT
    from rotorwatch.simulation.plant import SimulatedFault, SimulatedMachine

    machines = {m.name: m for m in (load_config(plant_file, Plant) if plant_file else DEMO_PLANT).machines}
    if name and name not in machines:
        raise InputError(f"--machine: there is no {name}; there are {', '.join(machines)}")
    try:
        faults = [SimulatedFault.model_validate(fault)] if fault["type"] else []
    except ValidationError as error:
        raise InputError(f"--fault {first_problem(error)}") from error
    return SimulatedMachine(machines[name or next(iter(machines))], seed=seed, faults=faults)


def _write_config(path: Path, rack: "Rack") -> None:
    """Readable by its owner alone, since it may hold a token."""
    import yaml

    config = {
        "name": "simulated-rack",
        "time_zone": "UTC",
        "broker": {"url": "mqtt://127.0.0.1:1883"},
        "commissioning": {"records": 20, "duration_s": 0, "warm_up_s": 0},
        "sources": [rack.source()],
        "plant": {"machines": [rack.machine.model_dump(mode="json", exclude_defaults=True)]},
    }
    banner = "# Written by `rotorwatch simulate rack`, which overwrites it.\n"
    if path.exists() and not path.read_bytes().startswith(banner.encode()):
        raise InputError(f"{path}: exists, and is not overwritten")
    with open(path, "w", encoding="utf-8", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
        file.write(banner)
        yaml.safe_dump(config, file, sort_keys=False, default_flow_style=None, allow_unicode=True)


@app.command()
def rack(
    protocol: Annotated[str, typer.Argument(metavar="PROTOCOL", help=", ".join(_PORTS))],
    config: Annotated[
        Path | None, typer.Option(metavar="OUT.yaml", help="Write an edge config that reads this rack.")
    ] = None,
    plant_file: PlantFile = None,
    machine: Annotated[
        str | None, typer.Option(help="Default: the plant's first, or the demo's K-101.")
    ] = None,
    fault: Annotated[str | None, typer.Option(metavar="TYPE", help="Such as oil_whirl.")] = None,
    fault_after: Annotated[float, typer.Option(metavar="SECONDS", min=0)] = 60.0,
    size: Annotated[float, typer.Option(help="The fault's main line over the healthy 1X.")] = 0.8,
    port: Annotated[int | None, typer.Option(min=1, max=65535, help="On 127.0.0.1.")] = None,
    folder: Annotated[Path, typer.Option(help="Where `folder` exports to.")] = Path("exports"),
    token: Annotated[str | None, typer.Option(help="For `http`. Default: a new one.")] = None,
    interval: Annotated[float, typer.Option(metavar="SECONDS", min=0.01, help="Between captures.")] = 1.0,
    duration: Annotated[float | None, typer.Option(metavar="SECONDS", help="Default: until Ctrl-C.")] = None,
    seed: int = 0,
) -> None:
    """Play a simulated machine as a rack would give it, for an edge on this computer to read."""
    import secrets

    import yaml

    from rotorwatch.operation.shutdown import stop_on_signals
    from rotorwatch.simulation.racks.rack import Place

    if protocol not in _PORTS:
        raise InputError(f"the protocol is one of {', '.join(_PORTS)}, not {protocol!r}")
    simulated = _simulated(plant_file, machine, {"type": fault, "start_s": fault_after, "size": size}, seed)
    place = Place(port or _PORTS[protocol], folder, token or secrets.token_urlsafe(24))
    interval = _STREAM_INTERVAL_S if protocol == "stream" else interval
    stop = stop_on_signals()
    try:
        player: Rack = import_module(f"rotorwatch.simulation.racks.{protocol}").Player(simulated, place)
        with player:
            if config:
                _write_config(config, player)
                typer.echo(f"Playing {simulated.machine.name}. Try: rotorwatch edge check {config}")
            else:
                typer.echo(
                    yaml.safe_dump({"sources": [player.source()]}, sort_keys=False, default_flow_style=None)
                )
            started = time.monotonic()
            for step in count():
                elapsed_s = step * interval
                if elapsed_s > (float("inf") if duration is None else duration):
                    break
                if stop.wait(started + elapsed_s - time.monotonic()):
                    break
                player.play(elapsed_s, datetime.now(UTC))
    except ModuleNotFoundError as error:
        raise InputError(f'{protocol} needs {error.name}: pip install "rotorwatch[{protocol}]"') from error
    except OSError as error:
        raise InputError(f"cannot play the rack: {error}") from error
