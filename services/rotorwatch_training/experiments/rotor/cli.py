"""`rotorwatch reproduce rotor`."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from rotorwatch.cli.signal_options import command_app
from rotorwatch.errors import InputError

if TYPE_CHECKING:
    from rotorwatch_training.experiments.rotor.effort import Effort

app = command_app()


@app.command()
def reproduce(
    out: Annotated[Path, typer.Option(metavar="DIR", help="For the report and its plots.")] = Path(
        "results/reproduce-rotor"
    ),
    data: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Holds the folders wuhan_rotor and shaft_unbalance.")
    ] = None,
    quick: Annotated[
        bool, typer.Option("--quick", help="Small networks and one seed: a few minutes.")
    ] = False,
    seeds: Annotated[
        int | None, typer.Option(min=1, max=999, help="Runs of each classifier.  [default: 10]")
    ] = None,
    iterations: Annotated[
        int | None, typer.Option(min=1, help="Of the generation module.  [default: 400]")
    ] = None,
    updates: Annotated[int | None, typer.Option(min=1, help="Of each classifier.  [default: 2000]")] = None,
    seed: Annotated[int, typer.Option(min=0, max=10**6, help="Chooses the machines and the networks.")] = 0,
) -> None:
    """Repeat the IACWGAN-GP paper as published, with our tables beside its own. A stopped run resumes."""
    from rotorwatch_training.experiments.rotor.effort import AS_PUBLISHED, QUICK

    effort = QUICK if quick else AS_PUBLISHED
    effort = replace(
        effort,
        seeds=seeds or effort.seeds,
        iterations=iterations or effort.iterations,
        updates=updates or effort.updates,
    )
    try:
        print(write_report(out, data, effort, seed))
    except OSError as error:
        raise InputError(f"{error.filename or out}: {error.strerror}") from error
    print(f"Wrote report.md and its plots to {out}")


def write_report(out: Path, data: Path | None, effort: "Effort", seed: int) -> str:
    """Run the six steps on every machine. Returns the tables."""
    import numpy as np
    from rich.console import Console
    from rich.progress import Progress

    from rotorwatch.monitor.history.votes import running_mode
    from rotorwatch_training.experiments.rotor import datasets, figures, results, steps
    from rotorwatch_training.experiments.tables import markdown_table

    real = datasets.recorded(data) if data else []
    out.mkdir(parents=True, exist_ok=True)
    with Progress(console=Console(stderr=True), transient=True) as progress:
        machines = [
            datasets.simulated(unit, effort.records, seed)
            for unit in progress.track(datasets.TABLE_2, description="Simulating")
        ]
        whirl = datasets.growing_whirl(machines[0], 6 * effort.records, seed)
        asked = [results.questions(machines[0], machines) | {figures.GROWING: whirl}]
        asked += [results.questions(dataset, ()) for dataset in machines[1:] + real]
        task = progress.add_task("Training", total=len(asked) * (1 + effort.seeds * len(steps.CONTENDERS)))
        outcomes = [
            steps.run(dataset, questions, effort, seed, out / "parts", lambda: progress.advance(task))
            for dataset, questions in zip(machines + real, asked, strict=True)
        ]
    grades = figures.whirl_grades(whirl, outcomes[0].said[steps.PUBLISHED][0][figures.GROWING])
    figures.draw_losses(out / "losses.png", outcomes)
    figures.draw_samples(out / "samples.png", outcomes)
    figures.draw_confusions(out / "confusion.png", outcomes)
    figures.draw_maps(out / "tsne.png", outcomes, most=6 * effort.records)
    figures.draw_severity(out / "severity.png", whirl, grades)

    changes = [np.count_nonzero(np.diff(running_mode(grades, window))) for window in figures.WINDOWS]
    tables = results.tables(outcomes) | {
        f"Figure 22: severity of a growing whirl over {len(grades)} records (synthetic)": markdown_table(
            ["window", *map(str, figures.WINDOWS)], [["changes of grade", *changes]]
        )
    }
    settings = {
        "seed": seed,
        "filters": effort.size.filters,
        "learning rates over the paper's": f"{effort.haste:g}",
        "generation iterations": effort.iterations,
        "classifier updates": effort.updates,
        "classifier seeds (± is their deviation)": effort.seeds,
    }
    tables = {"Settings": markdown_table(list(settings), [list(settings.values())])} | tables
    report = "".join(f"## {heading}\n\n{table}\n\n" for heading, table in tables.items())
    plots = "".join(
        f"![{name}]({name}.png)\n\n" for name in ("losses", "samples", "confusion", "tsne", "severity")
    )
    (out / "report.md").write_text(
        f"# The rotor paper, repeated\n\n{report}## Plots\n\n{plots}", encoding="utf-8"
    )
    return report
