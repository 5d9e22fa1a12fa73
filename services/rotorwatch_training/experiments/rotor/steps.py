"""The paper's steps 1 to 5 on one machine. Each finished part is kept, so an interrupted run resumes."""

import hashlib
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray

from rotorwatch.signals.spectra import LINES, Amplitudes
from rotorwatch_training.experiments.rotor.classifiers import Method, one_hot, train_classifier
from rotorwatch_training.experiments.rotor.datasets import Dataset
from rotorwatch_training.experiments.rotor.effort import Effort
from rotorwatch_training.experiments.rotor.virtual import CLASSES, FAULT_ORDERS, HEALTHY, virtual_samples
from rotorwatch_training.rotor.networks import Discriminator, Generator
from rotorwatch_training.rotor.trainer import train_gan

GENERATED_A_CLASS = 200
Arrays = dict[str, NDArray[Any]]


class Contender(NamedTuple):
    method: Method
    trained_on: str = "generated"


PUBLISHED = Contender("IACWGAN-GP")
RIVALS = (Contender("MLP"), Contender("IA-CNN"), Contender("IA-ACGAN"))
ABLATIONS = (
    Contender("IACWGAN-GP", "virtual"),
    Contender("discriminator alone"),
    Contender("discriminator alone", "virtual"),
)
CONTENDERS = (*RIVALS, PUBLISHED, *ABLATIONS)


@dataclass
class Outcome:
    dataset: Dataset
    virtual: Amplitudes
    """Shape (5, 100, 512), as `generated` is (5, 200, 512)."""
    generated: Amplitudes
    losses: NDArray[np.float64]
    """The generation module's, by iteration: the discriminator's and the generator's."""
    generation_s: float
    said: dict[Contender, list[Arrays]]
    """For each seed: the class index of every record by question, and "seconds" of CPU for the training."""


def _kept(folder: Path, inputs: tuple[Any, ...], make: Callable[[], Arrays]) -> Arrays:
    """`make()`, or what it gave before for the same inputs."""
    digest = hashlib.sha256(version("rotorwatch").encode())
    for part in inputs:
        digest.update(part.tobytes() if isinstance(part, np.ndarray) else repr(part).encode())
    path = folder / f"{digest.hexdigest()[:20]}.npz"
    if not path.exists():
        started = time.process_time()
        arrays = make() | {"seconds": np.array(time.process_time() - started)}
        folder.mkdir(parents=True, exist_ok=True)
        np.savez(partial_path := path.with_suffix(".partial.npz"), allow_pickle=False, **arrays)
        partial_path.replace(path)
    with np.load(path) as stored:
        return dict(stored)


def _labels(per_class: int) -> torch.Tensor:
    return torch.arange(len(FAULT_ORDERS)).repeat_interleave(per_class)


def _generate(virtual: Amplitudes, effort: Effort, seed: int) -> Arrays:
    """Steps 2 and 3."""
    torch.manual_seed(seed)
    generator = Generator(LINES, len(CLASSES), effort.size)
    losses = train_gan(
        generator,
        Discriminator(LINES, len(CLASSES), effort.size),
        torch.from_numpy(virtual).flatten(0, 1),
        one_hot(_labels(virtual.shape[1])),
        effort.recipe(effort.iterations),
    )
    with torch.no_grad():
        generated = generator(one_hot(_labels(GENERATED_A_CLASS))).numpy()
    return {"generated": generated.reshape(len(virtual), -1, LINES), "losses": np.array(losses)}


def _diagnose(
    method: Method,
    faulty: Amplitudes,
    healthy: Amplitudes,
    questions: Mapping[str, Amplitudes],
    effort: Effort,
    seed: int,
) -> Arrays:
    """Steps 4 and 5. The healthy records are repeated until they are as many as a fault's samples."""
    torch.manual_seed(seed)
    count = faulty.shape[1]
    spectra = torch.from_numpy(np.concatenate([*faulty, np.resize(healthy, (count, LINES))]))
    labels = torch.cat([_labels(count), torch.full((count,), HEALTHY)])
    network = train_classifier(method, spectra, labels, effort)
    with torch.no_grad():
        return {
            name: network(torch.from_numpy(asked)).argmax(dim=1).numpy() for name, asked in questions.items()
        }


def run(
    dataset: Dataset,
    questions: Mapping[str, Amplitudes],
    effort: Effort,
    seed: int,
    kept_in: Path,
    on_part: Callable[[], None],
) -> Outcome:
    """One generation module, then every contender once for each seed, each answering all the `questions`."""
    virtual = np.stack([virtual_samples(dataset.healthy, order) for order in FAULT_ORDERS])
    made = _kept(
        kept_in,
        (virtual, effort.size, effort.iterations, seed, effort.haste),
        partial(_generate, virtual, effort, seed),
    )
    on_part()
    generated = made["generated"].clip(0)  # an amplitude is never negative
    said: dict[Contender, list[Arrays]] = {contender: [] for contender in CONTENDERS}
    for contender in CONTENDERS:
        faulty = generated if contender.trained_on == "generated" else virtual
        for own_seed in range(seed * 1000 + 1, seed * 1000 + 1 + effort.seeds):
            inputs = (
                contender,
                faulty,
                *questions,
                *questions.values(),
                effort.size,
                effort.updates,
                own_seed,
                effort.haste,
            )
            answer = partial(
                _diagnose, contender.method, faulty, dataset.healthy, questions, effort, own_seed
            )
            said[contender].append(_kept(kept_in, inputs, answer))
            on_part()
    return Outcome(dataset, virtual, generated, made["losses"], float(made["seconds"]), said)
