"""A clean end on SIGTERM and Ctrl-C."""

import signal
import threading

_SIGNALS = (signal.SIGINT, signal.SIGTERM)


def stop_on_signals() -> threading.Event:
    """An event that the first signal sets; a second one ends the process at once. Main thread only."""
    stop = threading.Event()

    def on_signal(*_: object) -> None:
        for number in _SIGNALS:
            signal.signal(number, signal.SIG_DFL)
        # The handler may have interrupted `stop.wait`, which holds the lock that `set` needs.
        threading.Thread(target=stop.set).start()

    for number in _SIGNALS:
        signal.signal(number, on_signal)
    return stop
