"""Results as Markdown."""

from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import ArrayLike


def markdown_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join(
        "| " + " | ".join(str(cell).replace("|", r"\|") for cell in line) + " |" for line in lines
    )


def mean_and_spread(values: ArrayLike, *, digits: int = 1) -> str:
    """Such as "97.4 ± 0.6": the mean and the sample standard deviation, which one value does not have."""
    runs = np.ravel(np.asarray(values, dtype=float))
    spread = f" ± {runs.std(ddof=1):.{digits}f}" if len(runs) > 1 else ""
    return f"{runs.mean():.{digits}f}{spread}"
