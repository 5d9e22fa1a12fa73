"""`rotorwatch diagnose`."""

import os
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from rotorwatch.cli.signal_options import Files, PlantFile, command_app, with_signal_options
from rotorwatch.cli.terminal import Terminal, check_page
from rotorwatch.errors import InputError

if TYPE_CHECKING:
    from rotorwatch.formats.options import SignalOptions

app = command_app()

MAX_SMOOTHING = 1000


@app.command()
@with_signal_options
def diagnose(
    files: Files,
    profile: Annotated[
        Path | None, typer.Option("--profile", metavar="PROFILE", help="What `commission` learned.")
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print a JSON line a record and point.")] = False,
    report: Annotated[
        Path | None, typer.Option(metavar="OUT.html", help="Also write a page with the evidence.")
    ] = None,
    smooth: Annotated[
        int | None, typer.Option(metavar="N", help="Judge records as a series: the running mode of N.")
    ] = None,
    plant_file: PlantFile = None,
    model: Annotated[Path | None, typer.Option(metavar="FILE", help="A rotor model from `train`.")] = None,
    bearing_model: Annotated[
        Path | None, typer.Option(metavar="FILE", help="A model from `train bearing`.")
    ] = None,
    *,
    options: "SignalOptions",
) -> None:
    """Diagnose each record of each file. Signal options override the file, and the file the profile's.

    The exit status is 0 whatever the verdict, and 2 if any file could not be read.
    """
    from rotorwatch.cli.file_diagnosis import FileDiagnosis
    from rotorwatch.cli.reading_output import JsonLines, Table
    from rotorwatch.formats.reading import files_in

    if smooth is not None and not 1 <= smooth <= MAX_SMOOTHING:
        raise InputError(f"--smooth takes 1 to {MAX_SMOOTHING} records, not {smooth}")
    diagnosis = FileDiagnosis(
        options, profile, plant_file, smooth, rotor_model=model, bearing_model=bearing_model
    )
    page = None
    if report:
        from rotorwatch.html_report.page import Page

        check_page(report)
        page = Page(diagnosis.profiles)
    failed = False
    with closing(JsonLines() if as_json else Table()) as output, closing(Terminal()) as terminal:

        def refuse(error: InputError) -> None:
            nonlocal failed
            failed = True
            terminal.say(str(error))
            if page:
                page.add_unread(str(error))

        groups = diagnosis.groups(paths := list(files_in(files, refuse)))
        for terminal.file in paths:
            name = os.fsencode(terminal.file).decode(errors="replace")
            try:
                for plant, readings, records, captures in diagnosis.of(terminal.file, groups[terminal.file]):
                    output.add(name, records, readings)
                    if page:
                        page.add(name, plant, records, captures, readings)
                    terminal.advance(len(readings))
            except InputError as error:
                refuse(error)
            output.end_file()
    if page and report and page.has_readings:
        page.write(report)
    if failed:
        raise typer.Exit(2)
