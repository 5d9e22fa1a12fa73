"""`make bench`: every speed benchmark, each in a process of its own. Names as arguments run only those."""

import os
import subprocess
import sys

SPEED = (
    "monitor_speed",
    "edge_agent",
    "files",
    "backtest",
    "plant",
    "cloud_throughput",
    "cloud_queries",
    "backlog",
    "dashboard",
    "plots",
    "edge_uplink",
)
ONE_THREAD = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}

failed = []
for name in sys.argv[1:] or SPEED:
    print(f"\n## {name}\n", flush=True)
    if subprocess.run(
        [sys.executable, "-m", f"tests.benchmarks.{name}"], env=os.environ | ONE_THREAD
    ).returncode:
        failed.append(name)
sys.exit(f"failed: {', '.join(failed)}" if failed else 0)
