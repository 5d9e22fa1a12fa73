"""`python -m rotorwatch_cloud.demo.tether ARGS` runs `rotorwatch ARGS` until its standard input closes.

The system closes the pipe however the parent ends, so not even `kill -9` leaves this child behind.
"""

import os
import signal
import threading
import time

from rotorwatch.cli import main

LAST_WORDS_S = 5.0


def _end_with_the_parent() -> None:
    os.read(0, 1)
    os.kill(os.getpid(), signal.SIGTERM)
    time.sleep(LAST_WORDS_S)
    os._exit(1)


if __name__ == "__main__":
    threading.Thread(target=_end_with_the_parent, daemon=True).start()
    main()
