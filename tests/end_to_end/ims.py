"""The IMS run to failure, through a real edge, broker and cloud."""

import numpy as np

from rotorwatch.formats.options import SignalOptions
from rotorwatch.formats.reading import read_captures
from rotorwatch.monitor.commissioning import commission
from rotorwatch.plant.schema import Plant

INTERVAL_S = 2400
"""The recording holds every fourth of the ten-minute snapshots."""
FIRST_DAY = 36
OPTIONS = {"rpm": 2000, "sample_rate": 20480, "unit": "g", "point": "bearing 1"}


def edge_config(recordings, folder):
    """Commissioned on the first day. The rig has no setpoints, so they are 2 and 4 times that day's level."""
    file = recordings / "ims_run_to_failure" / "bearing1.npy"
    records = np.load(file)
    baseline = float(records[:FIRST_DAY].std(axis=1).mean())
    point = {
        "name": OPTIONS["point"],
        "unit": "g",
        "bearing": {"bpfo": 7.092, "bpfi": 8.908, "bsf": 4.197, "ftf": 0.443},
        "limits": {"alert": 2 * baseline, "danger": 4 * baseline},
    }
    plant = {"machines": [{"name": "IMS rig", "shafts": [{"rpm": 2000}], "points": [point]}]}
    parsed = Plant.model_validate(plant)
    captures = read_captures(file, SignalOptions(**OPTIONS), plant=parsed)
    commission(parsed.machines[0], [next(captures) for _ in range(FIRST_DAY)]).profile.save(
        folder / "ims.json"
    )
    source = {"type": "replay", "files": [str(file)], "options": OPTIONS, "interval_s": INTERVAL_S}
    return {
        "plant": plant,
        "profiles": {"IMS rig": "ims.json"},
        # Each snapshot is a second long and 40 minutes from the next, so it stands by itself.
        "reporting": {"smoothing_window": 1, "summary_interval_s": INTERVAL_S},
        "sources": [source | {"backdate_s": INTERVAL_S * len(records)}],
    }
