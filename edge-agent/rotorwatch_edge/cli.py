"""`rotorwatch edge`: run an agent, check its config, or look at a running one."""

import gc
import logging
import sys
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, TypeVar

import typer

from rotorwatch.errors import InputError

if TYPE_CHECKING:
    from rotorwatch_edge.config import EdgeConfig

Result = TypeVar("Result")

app = typer.Typer(
    help="Run or check an edge agent.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)

ConfigFile = Annotated[
    Path, typer.Argument(metavar="CONFIG", help="The edge's YAML file.", show_default=False)
]


@app.command()
def run(
    config_file: ConfigFile,
    until_done: Annotated[
        bool, typer.Option("--until-done", help="Stop once every source has ended and all is receipted.")
    ] = False,
) -> None:
    """Diagnose the sources' waveforms and report to the broker, until stopped."""
    from rotorwatch.operation.logs import configure_logs
    from rotorwatch.operation.shutdown import stop_on_signals

    stop = stop_on_signals()
    configure_logs("edge")

    from rotorwatch_edge.agent import Agent
    from rotorwatch_edge.local.server import local_server

    agent = _with_a_plant_that_works(config_file, lambda config: Agent(config, config_file))
    with agent, local_server(agent) as address:
        logging.getLogger(__name__).info(
            "edge %s is running; its local view is at %s", agent.config.name, address
        )
        gc.freeze()  # or every full collection walks the profiles: a third of the time at 400 machines
        agent.run(stop, until_done=until_done)
    for source in agent.sources:
        if until_done and source.feed.problem:
            raise InputError(source.feed.problem)


@app.command()
def check(
    config_file: ConfigFile,
    wait_s: Annotated[
        float, typer.Option("--wait", min=0, help="Seconds to wait for sources and broker.")
    ] = 10,
) -> None:
    """Try the config, each source and the broker, and print live values. Exit status 1 if any fails."""
    from rotorwatch_edge.local.check import check_edge, render

    logging.disable()  # every finding is in the result
    result = check_edge(_load(config_file), wait_s)
    _print(render(result))
    raise typer.Exit(0 if result.passed else 1)


@app.command()
def status(
    config_file: ConfigFile,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON instead of a table.")] = False,
) -> None:
    """Show a running agent's verdicts, backlog and problems. Needs no uplink."""
    from rotorwatch_edge.local.address import fetch_view
    from rotorwatch_edge.local.view import render

    view = _with_a_plant_that_works(config_file, fetch_view)
    if as_json:
        print(view.model_dump_json())
    else:
        _print(render(view))


def _load(config_file: Path) -> "EdgeConfig":
    from rotorwatch.config import load_config
    from rotorwatch_edge.config import EdgeConfig

    return load_config(config_file, EdgeConfig)


def _with_a_plant_that_works(config_file: Path, use: Callable[["EdgeConfig"], Result]) -> Result:
    from rotorwatch_edge.reloading import with_last_plant

    try:
        return use(_load(config_file))
    except InputError:
        with suppress(InputError):
            return use(with_last_plant(config_file))
        raise


def _print(tables: object) -> None:
    from rich.console import Console

    Console(width=None if sys.stdout.isatty() else 200).print(tables)
