"""The `rotorwatch` command: one table of commands, each imported only when it runs."""

import atexit
import gc
import os
import sys
from importlib import import_module
from typing import NamedTuple

from rotorwatch.errors import InputError


class Command(NamedTuple):
    module: str
    """Holds a `typer.Typer` named `app`."""
    summary: str
    extra: str | None = None


COMMANDS = {
    "commission": Command("rotorwatch.cli.commission", "Learn a profile from healthy recordings."),
    "diagnose": Command("rotorwatch.cli.diagnose", "Diagnose recordings."),
    "plant": Command("rotorwatch.cli.plant", "Import an instrument list, or check a plant file."),
    "backtest": Command(
        "rotorwatch_backtest.cli", "List the alerts that an archive would have raised.", "cloud"
    ),
    "simulate": Command("rotorwatch.cli.simulate", "Write simulated rotor recordings."),
    "simulate bearing": Command(
        "rotorwatch.cli.simulate_bearing", "Simulate a rolling bearing.", "simulation"
    ),
    "simulate rack": Command("rotorwatch.cli.simulate_rack", "Play a rack over a live protocol."),
    "demo": Command("rotorwatch_cloud.demo.cli", "Run a simulated plant end to end.", "cloud"),
    "edge": Command("rotorwatch_edge.cli", "Run or check an edge agent."),
    "serve": Command("rotorwatch_cloud.cli", "Run the cloud, or one of its services.", "cloud"),
    "admin": Command("rotorwatch_cloud.admin", "Manage users, tokens, backups and dead letters.", "cloud"),
    "deploy": Command("rotorwatch_cloud.deploy.cli", "Enrol edges and manage their containers.", "deploy"),
    "train": Command("rotorwatch_training.rotor.cli", "Train the rotor model.", "train"),
    "train bearing": Command("rotorwatch_training.bearing.cli", "Train the bearing model.", "train"),
    "reproduce rotor": Command(
        "rotorwatch_training.experiments.rotor.cli", "Repeat the rotor paper.", "train"
    ),
    "reproduce bearing": Command(
        "rotorwatch_training.experiments.bearing.cli", "Repeat the bearing paper.", "train"
    ),
}


def _usage() -> str:
    rows = "\n".join(f"  {name:<20}{command.summary}" for name, command in COMMANDS.items())
    return (
        "Usage: rotorwatch COMMAND [OPTIONS]\n\nFault diagnosis for rotating machinery.\n\n"
        f"Commands:\n{rows}\n\n`rotorwatch COMMAND --help` lists a command's options."
    )


def _run(words: list[str]) -> None:
    length = 2 if " ".join(words[:2]) in COMMANDS else 1
    name = " ".join(words[:length])
    if name not in COMMANDS:
        near = [known for known in COMMANDS if known.startswith(name)] or COMMANDS
        raise InputError(f"{name!r} is not a whole command; use one of: {', '.join(near)}")
    command = COMMANDS[name]
    try:
        import_module(command.module).app(words[length:], prog_name=f"rotorwatch {name}")
    except ModuleNotFoundError as error:
        if command.extra is None:
            raise
        raise InputError(f'{name} needs {error.name}: pip install "rotorwatch[{command.extra}]"') from error


def main() -> None:
    # Imports and readings make many objects and few cycles, so look for cycles less often than by default.
    gc.set_threshold(20_000)
    atexit.register(gc.freeze)  # and not at all on the way out
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # more only spin
    os.environ.setdefault("PYDANTIC_DISABLE_PLUGINS", "__all__")  # or it searches every installed package
    words = sys.argv[1:] or ["--help"]
    if words[-1] in ("--help", "-h") and " ".join(words[:-1]) in ("", "reproduce"):
        print(_usage())
    elif words == ["--version"]:
        from importlib.metadata import version

        print(version("rotorwatch"))
    else:
        try:
            _run(words)
        except InputError as error:
            print(f"rotorwatch: {error}", file=sys.stderr)
            sys.exit(2)
