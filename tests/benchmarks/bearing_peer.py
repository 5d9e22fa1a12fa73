"""The open peer's verdicts and CPU time on a pickled list of records. It runs under the peer's own Python."""

import json
import pickle
import sys
import time
from pathlib import Path

if __name__ == "__main__":
    import numpy as np
    from predictive_maintenance_mcp.diagnostics.bearing_analyzer import check_frequency_set

    verdicts, seconds = [], []
    records = pickle.loads(Path(sys.argv[1]).read_bytes())
    for content, rate_hz, rpm, orders in records[:1] + records:  # the first call warms it up
        samples = np.frombuffer(content, np.float32).astype(float)
        frequencies = {name: order * rpm / 60 for name, order in orders.items()}
        start = time.process_time()
        found = check_frequency_set(samples, rate_hz, frequencies, rpm)["most_likely_fault_canonical"]
        seconds.append(time.process_time() - start)
        verdicts.append({"ball": "rolling_element", None: "healthy"}.get(found, found))
    print(json.dumps({"verdicts": verdicts[1:], "seconds": sum(seconds[1:])}))
