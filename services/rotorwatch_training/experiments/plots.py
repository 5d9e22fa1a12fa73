"""The figures that both papers use. Each function draws on the axes it is given."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from numpy.typing import ArrayLike


@contextmanager
def figure(
    path: Path, rows: int = 1, columns: int = 1, *, panel_inches: tuple[float, float] = (5.0, 3.8)
) -> Iterator[list[Axes]]:
    """Gives the panels in reading order and saves them to `path` on leaving. It needs no display."""
    sheet = Figure(figsize=(panel_inches[0] * columns, panel_inches[1] * rows), layout="constrained")
    yield list(sheet.subplots(rows, columns, squeeze=False).flat)
    path.parent.mkdir(parents=True, exist_ok=True)
    sheet.savefig(path, dpi=100)


def draw_confusion(axes: Axes, truth: ArrayLike, said: ArrayLike, names: Sequence[str]) -> None:
    """Percent of each true class, from indices into `names`. A class with no samples gets no row."""
    counts = np.zeros((len(names), len(names)))
    np.add.at(counts, (np.asarray(truth), np.asarray(said)), 1)
    present = np.flatnonzero(counts.sum(axis=1))
    percent = 100 * counts[present] / counts[present].sum(axis=1, keepdims=True)
    axes.imshow(percent, cmap="Blues", vmin=0, vmax=100)
    for (row, column), value in np.ndenumerate(percent):
        if value:
            axes.text(column, row, f"{value:.1f}", ha="center", va="center", color="w" if value > 60 else "k")
    axes.set_xticks(range(len(names)), names, rotation=35, ha="right")
    axes.set_yticks(range(len(present)), [names[index] for index in present.tolist()])
    axes.set(xlabel="said", ylabel="true")


def draw_tsne(
    axes: Axes,
    features: ArrayLike,
    labels: ArrayLike,
    names: Sequence[str],
    *,
    seed: int = 0,
    most: int = 900,
) -> None:
    """A t-SNE map of up to `most` rows of (n, width) features, coloured by their indices into `names`."""
    from sklearn.manifold import TSNE

    rows = np.random.default_rng(seed).permutation(len(np.asarray(labels)))[:most]
    mapper = TSNE(perplexity=min(30, (len(rows) - 1) / 3), max_iter=500, random_state=seed)
    places, chosen = mapper.fit_transform(np.asarray(features)[rows]), np.asarray(labels)[rows]
    for index in np.unique(chosen):
        x, y = places[chosen == index].T
        axes.scatter(x, y, s=8, color=f"C{index}", label=names[index])
    axes.set(xticks=[], yticks=[])
    axes.legend(fontsize="small", markerscale=2, ncols=2, loc="upper center", bbox_to_anchor=(0.5, 0))
