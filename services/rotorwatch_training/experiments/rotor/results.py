"""Our Tables 1, 6, 8, 9, 11 and 12 beside the paper's, and the ablation."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from rotorwatch.signals.spectra import Amplitudes
from rotorwatch_training.experiments.rotor.datasets import Dataset
from rotorwatch_training.experiments.rotor.steps import ABLATIONS, PUBLISHED, RIVALS, Contender, Outcome
from rotorwatch_training.experiments.rotor.virtual import CLASSES, FAULT_ORDERS, line_of
from rotorwatch_training.experiments.tables import markdown_table, mean_and_spread

PAPER_TABLE_1 = {"oil_whirl": (0.818, 0.909), "surge": (0.782, 0.981)}
# PCC and CS, for classes I to V.
PAPER_SIMILARITY = {
    6: ((0.964, 0.965), (0.947, 0.948), (0.995, 0.995), (0.946, 0.947), (0.932, 0.934)),
    8: ((0.922, 0.923), (0.969, 0.969), (0.999, 0.998), (0.984, 0.984), (0.935, 0.935)),
    9: ((0.881, 0.883), (0.955, 0.955), (0.997, 0.996), (0.980, 0.980), (0.927, 0.929)),
}
PAPER_TABLE_11 = (92.7, 97.7, 98.3, 98.7)
PAPER_TABLE_12 = (60.8, 31.8, 77.7, 98.0)
PAPER_FIGURE_18 = (99, 93, 100, 100, 100, 100)


def questions(dataset: Dataset, others: Sequence[Dataset]) -> dict[str, Amplitudes]:
    """What a machine's classifiers are asked, by "test/class". `others` make data set F."""
    asked = {f"own/{label}": spectra for label, spectra in dataset.tests.items()}
    asked |= {f"harder/{label}": spectra for label, spectra in dataset.harder.items()}
    for label in CLASSES if others else ():
        having = [other for other in others if label in other.tests]
        asked[f"scaled/{label}"] = np.concatenate([other.tests[label] for other in having])
        asked[f"raw/{label}"] = np.concatenate([o.tests[label] * (dataset.scale / o.scale) for o in having])
    return asked


def answers(outcomes: Sequence[Outcome], contender: Contender, test: str) -> dict[str, NDArray[np.int64]]:
    """By true class, what was said: shape (seeds, records)."""
    asked = {
        label: [o.said[contender] for o in outcomes if f"{test}/{label}" in o.said[contender][0]]
        for label in CLASSES
    }
    return {
        label: np.hstack([[run[f"{test}/{label}"] for run in runs] for runs in machines])
        for label, machines in asked.items()
        if machines
    }


def accuracy(outcomes: Sequence[Outcome], contender: Contender, test: str) -> dict[str, NDArray[np.float64]]:
    """Percent right by class, for each seed."""
    said = answers(outcomes, contender, test)
    return {label: 100 * (said[label] == CLASSES.index(label)).mean(axis=1) for label in said}


def _mean_accuracy(outcomes: Sequence[Outcome], contender: Contender, test: str) -> str:
    return mean_and_spread(np.mean(list(accuracy(outcomes, contender, test).values()), axis=0))


def similarity(ones: Amplitudes, others: Amplitudes, order: float) -> tuple[float, float]:
    """Mean PCC and CS between single samples, paired by the rank of their line at `order`."""

    def ranked(spectra: Amplitudes) -> Amplitudes:
        ranks = np.linspace(0, len(spectra) - 1, min(len(ones), len(others))).round().astype(int)
        return np.asarray(spectra[np.argsort(spectra[:, line_of(order)])[ranks]])

    def cosine(a: Amplitudes, b: Amplitudes) -> float:
        return float(np.mean((a * b).sum(axis=1) / (np.linalg.norm(a, axis=1) * np.linalg.norm(b, axis=1))))

    a, b = ranked(ones), ranked(others)
    return cosine(a - a.mean(axis=1, keepdims=True), b - b.mean(axis=1, keepdims=True)), cosine(a, b)


def _both(pair: tuple[float, float] | None) -> str:
    return f"{pair[0]:.3f} / {pair[1]:.3f}" if pair else ""


def _named(dataset: Dataset) -> str:
    return f"{dataset.name} (real)" if dataset.real else f"machine {dataset.name} (synthetic)"


def _faults(outcomes: Sequence[Outcome]) -> list[tuple[Outcome, int, Amplitudes]]:
    return [
        (o, i, o.dataset.tests[name])
        for o in outcomes
        for i, name in enumerate(CLASSES[:-1])
        if name in o.dataset.tests
    ]


def _table_1(outcomes: Sequence[Outcome]) -> str:
    rows = []
    for outcome, index, faulty in _faults(outcomes):
        healthy, order = outcome.dataset.healthy, FAULT_ORDERS[index]
        without, around = faulty.copy(), slice(line_of(order) - 2, line_of(order) + 3)
        without[:, around] = healthy[:, around].mean(axis=0)
        ours = (similarity(faulty, healthy, 1)[0], similarity(without, healthy, 1)[0])
        rows.append(
            [_named(outcome.dataset), CLASSES[index], _both(ours), _both(PAPER_TABLE_1.get(CLASSES[index]))]
        )
    return markdown_table(["data", "fault", "ours", "paper"], rows)


def _table_6(outcomes: Sequence[Outcome]) -> str:
    rows = [["paper", *map(_both, PAPER_SIMILARITY[6])]] + [
        [
            _named(o.dataset),
            *(_both(similarity(*each)) for each in zip(o.virtual, o.generated, FAULT_ORDERS, strict=True)),
        ]
        for o in outcomes
    ]
    return markdown_table(["data", *CLASSES[:-1]], rows)


def _tables_8_and_9(outcomes: Sequence[Outcome]) -> str:
    rows = [
        [
            _named(outcome.dataset),
            CLASSES[i],
            _both(similarity(outcome.virtual[i], faulty, FAULT_ORDERS[i])),
            _both(PAPER_SIMILARITY[8][i]),
            _both(similarity(outcome.generated[i], faulty, FAULT_ORDERS[i])),
            _both(PAPER_SIMILARITY[9][i]),
        ]
        for outcome, i, faulty in _faults(outcomes)
    ]
    return markdown_table(
        ["data", "fault", "virtual", "paper's Table 8", "generated", "paper's Table 9"], rows
    )


def tests_of(outcomes: Sequence[Outcome]) -> list[tuple[str, list[Outcome], str]]:
    """Table 11's rows: a name, the machines and their test."""
    synthetic = [outcome for outcome in outcomes if not outcome.dataset.real]
    return [
        ("machines A-E (synthetic)", synthetic, "own"),
        ("A-E, all faults at any order (synthetic)", synthetic, "harder"),
        *[(_named(outcome.dataset), [outcome], "own") for outcome in outcomes if outcome.dataset.real],
    ]


def tables(outcomes: Sequence[Outcome]) -> dict[str, str]:
    """By heading."""
    methods, ablated, tests = (*RIVALS, PUBLISHED), (PUBLISHED, *ABLATIONS), tests_of(outcomes)
    across = [
        ("A on A-E, each scaled to its own healthy 1X (synthetic)", [outcomes[0]], "scaled"),
        ("A on A-E, all in micrometres (synthetic)", [outcomes[0]], "raw"),
    ]

    def scores(
        contenders: Sequence[Contender], rows: list[tuple[str, list[Outcome], str]]
    ) -> list[list[object]]:
        return [[name, *(_mean_accuracy(some, c, test) for c in contenders)] for name, some, test in rows]

    def cpu_s(contender: Contender) -> str:
        seconds = np.mean([run["seconds"] for o in outcomes for run in o.said[contender]])
        generating = np.mean([o.generation_s for o in outcomes]) * (contender.trained_on == "generated")
        return f"{seconds + generating:.0f}"

    by_class = [
        [name, *(mean_and_spread(found[label]) if label in found else "" for label in CLASSES)]
        for name, some, test in tests
        for found in [accuracy(some, PUBLISHED, test)]
    ]
    header = ["data", *(contender.method for contender in methods)]
    return {
        "Table 1: PCC of a fault with healthy data, as it is / with its line removed": _table_1(outcomes),
        "Table 6: virtual against generated samples, PCC / CS": _table_6(outcomes),
        "Tables 8 and 9: virtual and generated samples against the faults, PCC / CS": _tables_8_and_9(
            outcomes
        ),
        "Table 11: accuracy, mean over classes, %": markdown_table(
            header, [["paper", *PAPER_TABLE_11], *scores(methods, tests)]
        ),
        "Figure 18: IACWGAN-GP by class, %": markdown_table(
            ["data", *CLASSES], [["paper", *PAPER_FIGURE_18], *by_class]
        ),
        "Table 12: accuracy across machines, %": markdown_table(
            header, [["paper", *PAPER_TABLE_12], *scores(methods, across)]
        ),
        "Ablation: what the GANs add, %": markdown_table(
            ["data", *(f"{c.method} on {c.trained_on}" for c in ablated)],
            [*scores(ablated, tests + across), ["CPU seconds a machine", *map(cpu_s, ablated)]],
        ),
    }
