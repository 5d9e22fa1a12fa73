"""`rotorwatch plant`: import an instrument list, check a plant file, or print a list to start from."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

import typer

from rotorwatch.cli.signal_options import command_app
from rotorwatch.errors import InputError

app = command_app()
app.info.help = "Make and check plant files."

MAX_NAMED = 12
_LISTS = Path(__file__).parents[1] / "onboarding" / "lists"
Everything = Annotated[bool, typer.Option("--all", help=f"Name every item, not the first {MAX_NAMED}.")]


@app.command("import")
def import_(
    list_file: Annotated[Path, typer.Argument(metavar="LIST", help="CSV or .xlsx, a row a point.")],
    out: Annotated[Path, typer.Option(metavar="PLANT", help="Where to write the plant file.")],
    site: Annotated[str | None, typer.Option(help="The plant's name, if the list has none.")] = None,
    columns: Annotated[
        list[str] | None,
        typer.Option("--column", metavar="HEADING=KEY", help="What a column holds. No KEY leaves it out."),
    ] = None,
    bearings: Annotated[
        Path | None, typer.Option(metavar="CSV", help="Your own catalogue, for the list's bearing models.")
    ] = None,
    force: Annotated[bool, typer.Option("--force", help="Replace a file that was edited by hand.")] = False,
    everything: Everything = False,
) -> None:
    """Turn an instrument list into a plant file. With any error, all are listed and nothing is written."""
    from rotorwatch.config import validated
    from rotorwatch.onboarding.importing import import_list
    from rotorwatch.onboarding.plant_file import write_plant
    from rotorwatch.plant.own_bearings import read_catalogue
    from rotorwatch.plant.schema import Plant

    if any("=" not in column for column in columns or ()):
        raise InputError('--column takes HEADING=KEY, such as "Loop=point"')
    told = dict(column.rsplit("=", 1) for column in columns or ())
    plant, errors, notes = import_list(list_file, told, read_catalogue(bearings) if bearings else None)
    for note, names in notes.items():
        typer.echo(f"{note}: {_some(names, everything)}", err=True)
    _refuse(list_file, errors)
    if site:
        plant = {"site": site} | {key: value for key, value in plant.items() if key != "site"}
    machines = validated(list_file, plant, Plant).machines
    write_plant(out, plant, force=force)
    typer.echo(f"Wrote {_size([len(machine.points) for machine in machines])} to {out}")


@app.command()
def check(
    plant_file: Annotated[Path, typer.Argument(metavar="PLANT")], everything: Everything = False
) -> None:
    """List every error, with exit status 2; or else the missing facts that would sharpen the diagnosis."""
    from rotorwatch.config import read_yaml, validated
    from rotorwatch.onboarding.advice import missing_facts
    from rotorwatch.onboarding.checking import problems_of
    from rotorwatch.plant.own_bearings import with_own_bearings
    from rotorwatch.plant.schema import Plant

    content = with_own_bearings(read_yaml(plant_file), plant_file.parent)
    _refuse(plant_file, list(map(str, problems_of(content))))
    plant = validated(plant_file, content, Plant)
    sizes = {machine.name: len(machine.points) for machine in plant.machines}
    typer.echo(f"{plant_file} is valid: {_size(list(sizes.values()))}.")
    for fact, machines in missing_facts(plant).items():
        places = [
            name if len(points) == sizes[name] else f"{name} ({_some(points, everything)})"
            for name, points in machines.items()
        ]
        typer.echo(f"\nMissing {fact.name}. {fact.gives}\n  {_some(places, everything)}")


@app.command()
def template(
    name: Annotated[
        str, typer.Argument(help=f"One of {', '.join(sorted(path.stem for path in _LISTS.glob('*.csv')))}.")
    ],
) -> None:
    """Print an instrument list to start from: a usual machine's rows, or the example plant."""
    lists = {path.stem: path for path in sorted(_LISTS.glob("*.csv"))}
    if name not in lists:
        raise InputError(f"there is no template {name!r:.40}; use one of: {', '.join(lists)}")
    typer.echo(lists[name].read_bytes(), nl=False)


def _refuse(path: Path, errors: Sequence[str]) -> None:
    for error in errors:
        typer.echo(error, err=True)
    if errors:
        raise InputError(f"{path}: {len(errors):,} error{'s' * (len(errors) > 1)}")


def _some(names: Sequence[str], everything: bool) -> str:
    if everything or len(names) <= MAX_NAMED:
        return ", ".join(names)
    return f"{', '.join(names[:MAX_NAMED])} and {len(names) - MAX_NAMED:,} more (--all)"


def _size(points: Sequence[int]) -> str:
    return (
        f"{len(points):,} machine{'s' * (len(points) > 1)} and {sum(points):,} point{'s' * (sum(points) > 1)}"
    )
