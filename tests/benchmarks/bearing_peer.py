"""The open peer's verdicts and CPU time on a pickled list of records. It runs under the peer's own Python."""

import json
import pickle
import sys
import time
from pathlib import Path

PASSES = 5


def best_pass(job):
    """The job's result and its least CPU time. Both sides are timed so."""
    seconds = []
    for _ in range(PASSES):
        start = time.process_time()
        result = job()
        seconds.append(time.process_time() - start)
    return result, min(seconds)


if __name__ == "__main__":
    import numpy as np
    from predictive_maintenance_mcp.diagnostics.bearing_analyzer import check_frequency_set

    calls = [
        (
            np.frombuffer(content, np.float32).astype(float),
            rate_hz,
            {k: order * rpm / 60 for k, order in orders.items()},
            rpm,
        )
        for content, rate_hz, rpm, orders in pickle.loads(Path(sys.argv[1]).read_bytes())
    ]
    found, seconds = best_pass(
        lambda: [check_frequency_set(*call)["most_likely_fault_canonical"] for call in calls]
    )
    verdicts = [{"ball": "rolling_element", None: "healthy"}.get(name, name) for name in found]
    print(json.dumps({"verdicts": verdicts, "seconds": seconds}))
