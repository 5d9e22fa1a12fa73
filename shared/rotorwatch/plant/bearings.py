"""Rolling-bearing geometry."""

from rotorwatch.config import Strict


class RollingBearing(Strict):
    """Fault frequencies as orders of the shaft. `bsf` is the plain spin order."""

    bpfo: float
    bpfi: float
    bsf: float
    ftf: float
