"""`rotorwatch train bearing`: the bearing model, from simulation and any recordings that a site has."""

import sys
from collections import defaultdict
from pathlib import Path
from typing import Annotated

import numpy as np
import torch
import typer

from rotorwatch.cli.signal_options import command_app, with_signal_options
from rotorwatch.cli.terminal import check_output
from rotorwatch.errors import InputError
from rotorwatch.formats.options import SignalOptions
from rotorwatch.formats.reading import files_in, read_captures
from rotorwatch.monitor.bearing.features import CLASSES
from rotorwatch.signals.waveform import Waveform
from rotorwatch_training.bearing.pipeline import train_model
from rotorwatch_training.bearing.site import mixed, site_features
from rotorwatch_training.bearing.virtual import virtual_features

app = command_app()


@app.command()
@with_signal_options
def train(
    options: SignalOptions,
    out: Annotated[Path, typer.Option(metavar="FILE.onnx", help="For `diagnose --bearing-model`.")],
    real: Annotated[
        list[str] | None,
        typer.Option(metavar="CLASS=FILE", help=f"Recordings of {', '.join(CLASSES)}. May be repeated."),
    ] = None,
    records: Annotated[int, typer.Option(min=200, max=1_000_000, help="Simulated records.")] = 15_000,
    seed: Annotated[int, typer.Option(min=0, max=2**32)] = 0,
) -> None:
    """Train the bearing model on simulation, mixed with real recordings of the classes that have some."""
    site = None
    if real:
        if options.bearing is None:
            raise InputError("--real needs --bearing or --bearing-orders")
        site = site_features(_recordings(real, options), options.bearing)
    try:
        out.parent.mkdir(parents=True, exist_ok=True)
        check_output(out)
        torch.set_num_threads(1)  # the networks are too small to gain from more
        print(f"Simulating {records:,} records.", file=sys.stderr)
        samples = virtual_features(np.random.default_rng(seed), records)
        measured = ", ".join(CLASSES[label] for label in np.unique(site[1])) if site else "none"
        metadata = {"simulated_records": str(records), "measured_classes": measured, "seed": str(seed)}
        train_model(*(mixed(samples, site) if site else samples), out, seed=seed, metadata=metadata)
    except OSError as error:
        raise InputError(f"{error.filename or out}: {error.strerror}") from error
    print(f"Wrote {out}. Every class was simulated; also measured: {measured}.")


def _recordings(given: list[str], options: SignalOptions) -> dict[str, list[Waveform]]:
    recordings: dict[str, list[Waveform]] = defaultdict(list)
    for entry in given:
        name, _, place = entry.partition("=")
        if name not in CLASSES or not place:
            raise InputError(f"--real {entry}: write CLASS=FILE, with one of {', '.join(CLASSES)}")
        for path in files_in([Path(place)]):
            for capture in read_captures(path, options):
                if len(capture.waveforms) != 1:
                    raise InputError(f"{path}: it has several channels; choose the bearing's with --channel")
                if not np.isfinite(capture.waveforms[0].samples).all():
                    raise InputError(f"{path}: it holds samples that are not finite")
                recordings[name] += capture.waveforms
    return recordings
