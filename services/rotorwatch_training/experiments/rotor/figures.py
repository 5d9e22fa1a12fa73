"""The paper's Figures 14, 15, 17, 18, 20, 21 and 22, and its step 6."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from rotorwatch.monitor.history.votes import running_mode
from rotorwatch.monitor.rotor.naming import severity
from rotorwatch.signals.spectra import ORDERS, Amplitudes
from rotorwatch_training.experiments.plots import draw_confusion, draw_tsne, figure
from rotorwatch_training.experiments.rotor.results import answers, tests_of
from rotorwatch_training.experiments.rotor.steps import PUBLISHED, Outcome
from rotorwatch_training.experiments.rotor.virtual import CLASSES, FAULT_ORDERS, ONE_X_LINE, line_of

WINDOWS = (1, 5, 15, 50)
GROWING = "growing whirl"
"""The question that machine A is asked for step 6."""
_NAMES = [name.replace("_", " ") for name in CLASSES]


def draw_losses(path: Path, outcomes: Sequence[Outcome]) -> None:
    with figure(path, 1, 2) as panels:
        for column, (axes, network) in enumerate(zip(panels, ("discriminator", "generator"), strict=True)):
            for outcome in outcomes:
                axes.plot(outcome.losses[:, column], linewidth=0.8, label=outcome.dataset.name)
            axes.set(title=f"Generation module: {network}", xlabel="iteration", ylabel="loss")
            axes.set_yscale("symlog", linthresh=10)
        panels[0].legend(ncols=2, fontsize="small")


def draw_samples(path: Path, outcomes: Sequence[Outcome]) -> None:
    """For each machine's own fault, the sample of each kind whose fault line is the median."""
    with figure(path, 3, len(FAULT_ORDERS), panel_inches=(3.2, 2.0)) as panels:
        for index, (outcome, order) in enumerate(zip(outcomes, FAULT_ORDERS, strict=False)):
            kinds = {
                "simulated fault": outcome.dataset.tests[CLASSES[index]],
                "virtual": outcome.virtual[index],
                "generated": outcome.generated[index],
            }
            for axes, (kind, spectra) in zip(panels[index :: len(FAULT_ORDERS)], kinds.items(), strict=True):
                axes.plot(
                    ORDERS, spectra[np.argsort(spectra[:, line_of(order)])[len(spectra) // 2]], linewidth=0.8
                )
                axes.set(
                    title=f"{outcome.dataset.name}: {_NAMES[index]}, {kind}", xlim=(0, 8), xlabel="order"
                )


def draw_confusions(path: Path, outcomes: Sequence[Outcome]) -> None:
    tests = tests_of(outcomes)
    with figure(path, -(-len(tests) // 2), 2, panel_inches=(5.5, 4.6)) as panels:
        for axes, (name, some, test) in zip(panels, tests, strict=False):
            said = answers(some, PUBLISHED, test)
            truth = np.concatenate([np.full(said[label].size, CLASSES.index(label)) for label in said])
            draw_confusion(axes, truth, np.concatenate([each.ravel() for each in said.values()]), _NAMES)
            axes.set_title(name)
        for axes in panels[len(tests) :]:
            axes.set_axis_off()


def draw_maps(path: Path, outcomes: Sequence[Outcome], most: int) -> None:
    """The complete training sets A* to E*."""
    with figure(path, 1, len(FAULT_ORDERS), panel_inches=(3.4, 3.4)) as panels:
        for axes, outcome in zip(panels, outcomes, strict=False):
            parts = [*outcome.generated, outcome.dataset.healthy]
            labels = np.repeat(np.arange(len(parts)), [len(part) for part in parts])
            draw_tsne(axes, np.concatenate(parts), labels, _NAMES, most=most)
            axes.set_title(f"{outcome.dataset.name}* (synthetic)")


def whirl_grades(spectra: Amplitudes, said: NDArray[np.int64]) -> list[int]:
    """Step 6: Algorithm 2 on the records that step 5 called whirl, and 0 for the rest."""
    return [
        severity(spectrum[line_of(FAULT_ORDERS[0])], spectrum[ONE_X_LINE])
        if CLASSES[named] == "oil_whirl"
        else 0
        for spectrum, named in zip(spectra, said.tolist(), strict=True)
    ]


def draw_severity(path: Path, spectra: Amplitudes, grades: list[int]) -> None:
    with figure(path, 1 + len(WINDOWS), 1, panel_inches=(9, 1.6)) as (ratio, *panels):
        ratio.plot(spectra[:, line_of(FAULT_ORDERS[0])] / spectra[:, ONE_X_LINE], linewidth=0.6)
        ratio.set(title="Growing oil whirl on machine A (synthetic)", ylabel="0.375X over 1X")
        for axes, window in zip(panels, WINDOWS, strict=True):
            axes.step(range(len(grades)), running_mode(grades, window), linewidth=0.8)
            axes.set(ylabel=f"grade, window {window}", yticks=(0, 1, 2), ylim=(-0.2, 2.2))
        panels[-1].set_xlabel("record")
