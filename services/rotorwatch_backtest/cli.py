"""`rotorwatch backtest`."""

import logging
import sys
from contextlib import closing
from datetime import tzinfo
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated
from zoneinfo import ZoneInfo

import typer

from rotorwatch.cli.signal_options import Files, command_app, with_signal_options
from rotorwatch.cli.terminal import Terminal, check_page
from rotorwatch.errors import InputError

if TYPE_CHECKING:
    from rotorwatch.formats.options import SignalOptions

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
    report: Annotated[
        Path | None, typer.Option(metavar="OUT.html", help="Write timelines, evidence and rates as a page.")
    ] = None,
    settings_file: Annotated[
        Path | None,
        typer.Option("--settings", metavar="FILE", help="Settings or models other than the defaults."),
    ] = None,
    compare_file: Annotated[
        Path | None, typer.Option("--compare", metavar="FILE", help="Run again with these, and compare.")
    ] = None,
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
    from rich.console import Console
    from rich.progress import Progress

    from rotorwatch.cli.file_diagnosis import load_profile
    from rotorwatch.config import load_config
    from rotorwatch.formats.assembly.description import load_plant
    from rotorwatch.formats.reading import files_in, read_captures
    from rotorwatch_backtest import run
    from rotorwatch_backtest.archive import Archive
    from rotorwatch_backtest.printing import print_json, print_outcomes
    from rotorwatch_backtest.report import write_report
    from rotorwatch_backtest.settings import BacktestSettings

    plant, zone = load_plant(plant_file, options), _zone(time_zone)
    if report:
        check_page(report)
    if compare_file and compare_file == settings_file:
        raise InputError("--compare names the same file as --settings")
    trials = {
        str(path or "the defaults"): load_config(path, BacktestSettings) if path else BacktestSettings()
        for path in [settings_file, *filter(None, [compare_file])]
    }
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
            outcomes = {
                name: run.backtest(
                    plant,
                    progress.track(archive, archive.captures, description="Backtesting"),
                    profiles,
                    settings,
                    archive.span_s,
                )
                for name, settings in trials.items()
            }
    finally:
        logging.disable(logging.NOTSET)
    for failure in archive.failures.values():
        unread.append(failure)
        terminal.say(str(failure))
    problems = list(dict.fromkeys(sentence for outcome in outcomes.values() for sentence in outcome.problems))
    for sentence in problems:
        terminal.say(f"warning: {sentence}")
    if as_json:
        print_json(outcomes)
    elif archive.captures_read:
        print_outcomes(outcomes, archive.captures_read, zone)
    if report and archive.captures_read:
        machines = [machine.name for each in trials.values() for machine in (each.plant or plant).machines]
        write_report(report, outcomes, list(dict.fromkeys(machines)), zone, [*map(str, unread), *problems])
    raise typer.Exit(2 if unread else 0)


def _zone(name: str) -> tzinfo:
    try:
        return ZoneInfo(name)
    except (KeyError, ValueError, OSError):
        raise InputError(f"--time-zone: {name!r:.60} is not a time zone, such as Europe/Oslo") from None
