"""`rotorwatch commission`."""

from collections.abc import Iterable, Iterator
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from rotorwatch.cli.signal_options import Files, PlantFile, command_app, with_signal_options
from rotorwatch.cli.terminal import Terminal, check_output
from rotorwatch.errors import InputError

if TYPE_CHECKING:
    from rotorwatch.formats.options import SignalOptions
    from rotorwatch.signals.units import Unit
    from rotorwatch.signals.waveform import Capture

app = command_app()

_HELD_BYTES = 200_000_000
"""The points must be known before learning starts. Recordings larger than this are read twice for it."""


def _survey(captures: Iterable["Capture"]) -> tuple[str, dict[str, "Unit"], list["Capture"] | None]:
    """The one machine, its points' units, and the captures if they are few enough to hold."""
    units: dict[str, Unit] = {}
    held: list[Capture] = []
    machine, size = "", 0
    for capture in captures:
        machine = machine or capture.machine
        if capture.machine != machine:
            raise InputError(f"a profile is of one machine, but here are {machine} and {capture.machine}")
        for waveform in capture.waveforms:
            units.setdefault(waveform.point, waveform.unit)
            size += waveform.samples.nbytes
        if size <= _HELD_BYTES:
            held.append(capture)
    return machine, units, held if size <= _HELD_BYTES else None


@app.command()
@with_signal_options
def commission(
    files: Files,
    out: Annotated[Path, typer.Option(metavar="PROFILE", help="Where to write the profile.")],
    plant_file: PlantFile = None,
    *,
    options: "SignalOptions",
) -> None:
    """Learn a machine from recordings of healthy running. The profile remembers the signal options."""
    from rotorwatch.formats.assembly.description import load_plant, machine_from
    from rotorwatch.formats.partners import read_together, with_partners
    from rotorwatch.formats.reading import files_in, read_captures
    from rotorwatch.monitor import commissioning

    check_output(out)
    plant = load_plant(plant_file, options) if plant_file else None
    with closing(Terminal()) as terminal:

        def captures() -> Iterator["Capture"]:
            for group in with_partners(files_in(files), plant):
                terminal.file = group[0]
                for capture in read_together(group, lambda path: read_captures(path, options, plant=plant)):
                    terminal.advance(1)
                    yield capture

        name, units, held = _survey(captures())
        machine = plant.machine(name) if plant else machine_from(name, units, options)
        try:
            learned = commissioning.commission(machine, held or captures())
        except InputError as error:
            raise InputError(f"{files[0]}{' and the others' * (len(files) > 1)}: {error}") from error
        remembered = options.model_dump(mode="json", exclude_none=True)
        profile = learned.profile.model_copy(update={"options": remembered})
        profile.save(out)
        for warning in learned.warnings:
            terminal.say(f"warning: {warning}")
    for point, known in profile.points.items():
        levels = "; ".join(f"{b.overall:.3g} {known.unit} at {b.rpm:.0f} rpm" for b in known.bands)
        typer.echo(f"{point}: {learned.used[point]} records{', ' * bool(levels)}{levels}")
    typer.echo(f"Wrote profile {profile.id} to {out}")
