"""`rotorwatch train`."""

from pathlib import Path
from typing import Annotated

import torch
import typer
from rich.progress import Progress

from rotorwatch.cli.signal_options import command_app
from rotorwatch.cli.terminal import check_output
from rotorwatch.errors import InputError
from rotorwatch.formats.options import SignalOptions
from rotorwatch.formats.reading import files_in, read_captures
from rotorwatch.monitor.profile import Profile
from rotorwatch.plant.schema import Plant
from rotorwatch_training.rotor import stages
from rotorwatch_training.rotor.site import machines_like, real_samples
from rotorwatch_training.rotor.virtual_machines import VirtualMachine
from rotorwatch_training.rotor.virtual_samples import Labelled

app = command_app()


@app.command()
def train(
    out: Annotated[Path, typer.Option(metavar="FILE", help="Where to write the model.")] = Path("rotor.onnx"),
    seed: Annotated[int, typer.Option(min=0, max=2**32)] = 0,
    effort: Annotated[
        float,
        typer.Option(min=0.001, max=20, help="Samples and iterations, as a share of the shipped model's."),
    ] = 1.0,
    profile: Annotated[
        Path | None, typer.Option("--profile", metavar="PROFILE", help="Train for this one machine.")
    ] = None,
    fault: Annotated[
        list[str] | None,
        typer.Option(
            metavar="TYPE=FILE", help="Mix in its real faults, as rub=a.csv or rub+imbalance=folder."
        ),
    ] = None,
) -> None:
    """Train the rotor discriminator on virtual faults. The defaults make the shipped model."""
    check_output(out)
    learned = Profile.load(profile) if profile else None
    if fault and not learned:
        raise InputError(
            "--fault needs --profile: a fault is learned as a change from its machine's baseline"
        )
    real = Labelled.joined([_labelled(text, learned) for text in fault]) if fault and learned else None
    torch.set_num_threads(1)  # the networks are too small to gain from more, and one thread repeats exactly
    with Progress() as progress:
        right = stages.train(
            out,
            seed=seed,
            effort=stages.Effort().scaled(effort),
            progress=progress,
            new_machine=machines_like(learned) if learned else VirtualMachine.random,
            real=real,
        )
    typer.echo(f"Wrote {out}. Every class is right on {right:.1%} of held-out virtual records (synthetic).")


def _labelled(text: str, profile: Profile) -> Labelled:
    names, _, path = text.partition("=")
    if not path:
        raise InputError(f"--fault takes TYPE=FILE, not {text}")
    remembered, plant = SignalOptions.model_validate(profile.options), Plant(machines=(profile.machine,))
    captures = (
        c for file in files_in([Path(path)]) for c in read_captures(file, remembered=remembered, plant=plant)
    )
    try:
        return real_samples(profile, names.lower().split("+"), captures)
    except InputError as error:
        raise InputError(f"--fault {text}: {error}") from error
