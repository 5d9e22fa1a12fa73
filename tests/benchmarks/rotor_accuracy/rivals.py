"""What may take the shipped network's place, with everything around it unchanged."""

from functools import cache

import numpy as np

from rotorwatch.monitor.models.network import OnnxModel
from rotorwatch.monitor.rotor.analyser import CLASSES
from rotorwatch.monitor.rotor.features import FEATURES_NAME

_FIVE_LINES = {
    "surge": range(1, 10),
    "oil_whirl": range(10, 15),
    "imbalance": (29, 44),
    "misalignment": (30,),
    "rub": (32,),
}
"""Features: the lines in 0.06-0.31X and 0.34-0.47X, 1X's growth and swing, 2X and 4X."""


def constant(features):
    """Every class is as likely as the next, so the naming rules alone decide."""
    return np.full((len(features), len(CLASSES)), 0.9, np.float32)


def five_lines(features):
    """Whichever of the paper's five lines is furthest over its limit."""
    sizes = np.column_stack([features[:, list(cells)].max(axis=1) for cells in _FIVE_LINES.values()])
    columns = np.array([CLASSES.index(name) for name in _FIVE_LINES])
    return np.eye(len(CLASSES), dtype=np.float32)[columns[sizes.argmax(axis=1)]]


@cache
def without_gan(folder):
    """The shipped recipe's samples, network and steps, as a plain classifier. It is trained once and kept."""
    path = folder / f"without-gan-{FEATURES_NAME}.onnx"
    if not path.exists():
        from rich.progress import Progress

        from rotorwatch_training.rotor import stages

        stages.train(path, seed=0, effort=stages.Effort(), progress=Progress(disable=True), gan=False)
    return OnnxModel(path, features=FEATURES_NAME, classes=CLASSES)


RIVALS = {
    "no GAN": without_gan,
    "five lines": lambda _: five_lines,
    "constant": lambda _: constant,
}


def put_in(monitor, scorer):
    """`Monitor` has no option for this, since no user needs one."""
    (rotor,) = [analyser for analyser in monitor._analysers.values() if hasattr(analyser, "compare")]
    rotor.model = scorer
