"""`python wrong_clock.py FILE ARGUMENT...` runs `rotorwatch` on a clock off by the seconds in FILE."""

import runpy
import sys
import threading
import time
from pathlib import Path

if __name__ == "__main__":
    path, true_time, offset_s = Path(sys.argv.pop(1)), time.time, [0.0]

    def follow():
        while True:
            offset_s[0] = float(path.read_text())
            time.sleep(0.1)

    threading.Thread(target=follow, daemon=True).start()
    time.time = lambda: true_time() + offset_s[0]
    runpy.run_module("rotorwatch", run_name="__main__")
