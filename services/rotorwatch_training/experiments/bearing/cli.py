"""`rotorwatch reproduce bearing`: the paper's table beside ours."""

import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

import numpy as np
import torch
import typer

from rotorwatch.cli.signal_options import command_app
from rotorwatch.errors import InputError
from rotorwatch.signals.waveform import Samples
from rotorwatch_training.bearing.gan import Method
from rotorwatch_training.experiments.bearing import datasets, figures
from rotorwatch_training.experiments.bearing.datasets import SOURCES, Draw, Split
from rotorwatch_training.experiments.bearing.recordings import load_recordings
from rotorwatch_training.experiments.bearing.study import GAN_STEPS, Outcome, study
from rotorwatch_training.experiments.tables import markdown_table, mean_and_spread

PUBLISHED: dict[Method, tuple[str, str, str]] = {
    "WGAN-GN": ("97.45 ± 0.27", "96.95 ± 0.49", "96.48 ± 0.85"),
    "WGAN": ("91.27 ± 1.01", "90.88 ± 1.05", "90.00 ± 1.01"),
    "GAN": ("81.19 ± 1.49", "81.78 ± 1.16", "81.37 ± 1.61"),
}
SPLITS: dict[Split, str] = {"random": "random windows", "time": "by time"}
MAX_RUNS = 50
CAVEAT = (
    "Per cent of measured test windows, mean ± standard deviation of {runs} runs. B simulates the outer "
    "race and C both races. Each class is one recording, so A shows only that four recordings differ."
)

app = command_app()


@app.command()
def reproduce(
    data: Annotated[
        Path, typer.Option(metavar="DIR", help="Holds CWRU's records 97, 274, 286 and 313, as .mat or .npy.")
    ],
    out: Annotated[Path, typer.Option(metavar="DIR", help="For the table and figures.")] = Path(
        "results/bearing"
    ),
    runs: Annotated[int, typer.Option(min=1, max=MAX_RUNS)] = 20,
    gan_steps: Annotated[int, typer.Option(min=1)] = GAN_STEPS,
    seed: Annotated[int, typer.Option(min=0, max=2**32)] = 0,
) -> None:
    """Repeat the bearing paper: datasets A, B and C by WGAN-GN, WGAN and GAN, with controls."""
    recordings = load_recordings(data)
    try:
        out.mkdir(parents=True, exist_ok=True)
        rows = list(_rows(recordings, runs, gan_steps, seed, out))
        table = f"{markdown_table(['split', 'method', *SOURCES], rows)}\n\n{CAVEAT.format(runs=runs)}\n"
        (out / "accuracy.md").write_text(table, encoding="utf-8")
    except OSError as error:
        raise InputError(f"{error.filename or out}: {error.strerror}") from error
    print(f"{table}\nThe table, tsne.png and spectra.png are in {out}.")


def _rows(recordings: list[Samples], runs: int, gan_steps: int, seed: int, out: Path) -> Iterator[list[str]]:
    torch.set_num_threads(1)  # the networks are too small to gain from more
    torch.manual_seed(seed)
    rng = np.random.default_rng(seed)
    simulated = datasets.simulated_windows(rng, datasets.RIGS_A_DEFECT)
    yield from (["the paper's own", method, *cells] for method, cells in PUBLISHED.items())
    for split, title in SPLITS.items():
        windows = datasets.draw(rng, recordings, simulated, split, runs)
        samples = Draw(*map(datasets.spectra, windows))
        outcomes: dict[str, Outcome] = {}
        for method in PUBLISHED:
            outcomes[method] = study(samples, method, gan_steps)
            yield _row(title, method, outcomes[method])
        yield _row(title, "no GAN", study(samples, None))
        if split == "random":
            figures.plot_tsne(out / "tsne.png", outcomes)
            figures.plot_spectra(out / "spectra.png", samples, outcomes["WGAN-GN"])

    yield _row(SPLITS["time"], "control: level alone", study(Draw(*map(datasets.levels, windows)), None))
    flat = [datasets.equalised(recording) for recording in recordings]
    windows = datasets.draw(rng, flat, datasets.equalised(simulated), "time", runs)
    samples = Draw(*map(datasets.spectra, windows))
    yield _row(SPLITS["time"], "control: same band, shape and level", study(samples, None))


def _row(split: str, method: str, outcome: Outcome) -> list[str]:
    row = [split, method, *(mean_and_spread(values, digits=2) for values in outcome.accuracy.values())]
    print("  ".join(row), file=sys.stderr)  # progress: the whole takes minutes
    return row
