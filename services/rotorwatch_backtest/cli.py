"""`rotorwatch backtest`."""

import logging
import sys
from collections.abc import Sequence
from contextlib import closing
from datetime import datetime, tzinfo
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated
from zoneinfo import ZoneInfo

import typer

from rotorwatch.cli.signal_options import Files, command_app, with_signal_options
from rotorwatch.cli.terminal import Terminal
from rotorwatch.errors import InputError

if TYPE_CHECKING:
    from rotorwatch.formats.options import SignalOptions
    from rotorwatch_backtest.cloud import PastAlert

app = command_app()


@app.command()
@with_signal_options
def backtest(
    files: Files,
    plant_file: Annotated[
        Path, typer.Option("--plant", metavar="FILE", help="The plant, in the edge's schema.")
    ],
    profile_files: Annotated[
        list[Path] | None,
        typer.Option("--profile", metavar="FILE", help="A machine's profile. May be repeated."),
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print a JSON line an alert.")] = False,
    time_zone: Annotated[
        str, typer.Option(metavar="ZONE", help="Of times that state none, and of the table.")
    ] = "UTC",
    interval: Annotated[
        float | None,
        typer.Option(metavar="SECONDS", min=0.001, max=31_622_400, help="Between records with no time."),
    ] = None,
    *,
    options: "SignalOptions",
) -> None:
    """What Rotorwatch would have told a plant, from its archive. A machine with no profile is learned first.

    The exit status is 0 whatever it finds, and 2 if any file could not be read.
    """
    import orjson
    from rich.console import Console
    from rich.progress import Progress

    from rotorwatch.cli.file_diagnosis import load_profile
    from rotorwatch.formats.assembly.description import load_plant
    from rotorwatch.formats.reading import files_in, read_captures
    from rotorwatch_backtest import run
    from rotorwatch_backtest.archive import Archive

    plant, zone = load_plant(plant_file, options), _zone(time_zone)
    profiles: dict[str, Path] = {}
    remembered = []
    for path in profile_files or ():
        loaded = load_profile(path, plant)
        if profiles.setdefault(loaded.machine, path) != path:
            raise InputError(f"{path}: {profiles[loaded.machine]} is also a profile of {loaded.machine}")
        remembered.append(loaded.options)
    agreed = remembered[0] if remembered and remembered.count(remembered[0]) == len(remembered) else None
    archive = Archive(partial(read_captures, options=options, remembered=agreed, plant=plant), zone, interval)
    unread: list[InputError] = []
    with closing(Terminal()) as terminal:
        for terminal.file in files_in(files, unread.append):
            try:
                archive.add(terminal.file)
                terminal.advance(1)
            except InputError as error:
                unread.append(error)
        for problem in unread:
            terminal.say(str(problem))
        if archive.undated and not interval:
            terminal.say(
                f"warning: {archive.undated:,} records have no time, and are taken to end when their "
                "files were written; --interval spaces them evenly, in the order of the files' names"
            )
    logging.disable(logging.WARNING)  # the files have been warned of, and the edge's problems follow
    try:
        with Progress(
            console=Console(stderr=True), transient=True, disable=not sys.stderr.isatty()
        ) as progress:
            captures = progress.track(archive, archive.captures, description="Backtesting")
            outcome = run.backtest(plant, captures, profiles)
    finally:
        logging.disable(logging.NOTSET)
    for sentence in outcome.problems:
        terminal.say(f"warning: {sentence}")
    if as_json:
        for alert in outcome.alerts:
            typer.echo(orjson.dumps(alert._asdict(), option=orjson.OPT_UTC_Z))
    elif archive.captures:
        _print_table(outcome.alerts, archive.captures, zone)
    raise typer.Exit(2 if unread else 0)


def _zone(name: str) -> tzinfo:
    try:
        return ZoneInfo(name)
    except (KeyError, ValueError, OSError):
        raise InputError(f"--time-zone: {name!r:.60} is not a time zone, such as Europe/Oslo") from None


def _print_table(alerts: Sequence["PastAlert"], captures: int, zone: tzinfo) -> None:
    from rotorwatch.cli.reading_output import print_columns
    from rotorwatch.verdicts.wording import spoken

    def when(time: datetime | None, otherwise: str = "") -> str:
        return f"{time.astimezone(zone):%Y-%m-%d %H:%M:%S}" if time else otherwise

    rows = [
        (
            when(alert.opened_at),
            str(alert.peak_grade),
            when(alert.first_notified_at, "nobody"),
            when(alert.ended_at, "still standing"),
            alert.title + (f" ({' then '.join(map(spoken, alert.faults))})" if alert.faults[1:] else ""),
        )
        for alert in alerts
    ]
    if rows:
        print_columns((f"opened ({zone})", "peak grade", "notified", "ended", "alert"), rows)
    notified = sum(alert.first_notified_at is not None for alert in alerts)
    typer.echo(
        f"{len(alerts):,} alert{'s' * (len(alerts) != 1)} from {captures:,} captures; {notified:,} notified."
    )
