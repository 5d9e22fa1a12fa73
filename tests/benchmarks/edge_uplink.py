"""Bytes on the wire between a 12-point machine's edge and a TLS broker, in real time. Linux only.

python -m tests.benchmarks.edge_uplink [MINUTES]
"""

import select
import socket
import struct
import sys
import tempfile
import threading
import uuid
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

import numpy as np

from rotorwatch.formats.packed import pack
from tests.benchmarks.aims import aim, finish
from tests.benchmarks.edge_load import (
    CAPTURE_S,
    POINTS,
    POOL,
    RAW_BYTES_PER_S,
    in_real_time,
    loaded_edge,
    pool,
)
from tests.edge.agent_rig import Receiver
from tests.protocol.certificates import TlsBroker

HEADER_BYTES = 14 + 20 + 32
"""Ethernet, IPv4, and TCP with timestamps."""
SEGMENT_BYTES = 1448
_SEGMENTS_IN_TCP_INFO = struct.Struct("136xII")


class Tap(threading.Thread):
    """Relays one connection, and counts its bytes and the kernel's segments, acknowledgements included."""

    def __init__(self, broker_port):
        super().__init__(daemon=True)
        self._listener, self._broker_port = socket.create_server(("127.0.0.1", 0)), broker_port
        self._listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_MAXSEG, SEGMENT_BYTES)
        self.port, self._payload_bytes, self._edge = self._listener.getsockname()[1], 0, None
        self.start()

    def run(self):
        self._edge, broker = (
            self._listener.accept()[0],
            socket.create_connection(("127.0.0.1", self._broker_port)),
        )
        while True:
            for side in select.select([self._edge, broker], [], [])[0]:
                try:
                    data = side.recv(SEGMENT_BYTES)
                    (broker if side is self._edge else self._edge).sendall(data)
                except OSError:
                    return
                if not data:
                    return
                self._payload_bytes += len(data)

    def wire_bytes(self):
        info = self._edge.getsockopt(socket.IPPROTO_TCP, socket.TCP_INFO, _SEGMENTS_IN_TCP_INFO.size)
        return self._payload_bytes + HEADER_BYTES * sum(_SEGMENTS_IN_TCP_INFO.unpack(info))


def scenarios():
    """For each, which bearings whirl at a given second."""
    rng, bearings = np.random.default_rng(0), np.arange(POINTS // 2)
    return {
        "healthy": lambda second: bearings < 0,
        "oil whirl on every point": lambda second: bearings >= 0,
        "flickering: each record whirls by a coin's toss": lambda second: rng.random(len(bearings)) < 0.5,
        "flickering: each bearing in turn, 3 s in every 42": lambda second: (second + 7 * bearings) % 42 < 3,
    }


def mixed(number, whirling):
    healthy, faulty = pool(True)[number % POOL], pool(True, "oil_whirl")[number % POOL]
    waveforms = [(faulty if whirling[i // 2] else healthy).waveforms[i] for i in range(POINTS)]
    return replace(healthy, waveforms=waveforms)


def up_and_down(number, seconds):
    """A start and a stop, each in a third of the time, with a step for every half per cent of speed."""
    share = float(np.interp(number * CAPTURE_S / seconds, [0, 0.33, 0.4, 0.73], [0.03, 1, 1, 0.03]))
    capture = pool(True)[number % POOL]
    slower = [replace(w, rpm=w.rpm * share, samples=w.samples * share) for w in capture.waveforms]
    return replace(capture, waveforms=slower)


def main():
    seconds = 60 * (float(sys.argv[1]) if sys.argv[1:] else 5.0)
    with ExitStack() as stack:
        broker = stack.enter_context(TlsBroker(Path(stack.enter_context(tempfile.TemporaryDirectory()))))
        stack.enter_context(Receiver(broker.settings("cloud"))).epoch = str(uuid.uuid4())
        runs = []
        for index, (title, whirling) in enumerate([*scenarios().items(), ("", None)]):
            tap, name = Tap(broker.port), f"edge-{index}"
            edge = stack.enter_context(loaded_edge(broker.settings(name, tap.port), name=name))
            runs.append((title, whirling, tap, edge))
        for number in in_real_time(seconds):
            for _, whirling, _, edge in runs:
                made = (
                    mixed(number, whirling(number * CAPTURE_S)) if whirling else up_and_down(number, seconds)
                )
                edge.push(pack([made]), 1)
        start_and_stop = runs.pop()[2].wire_bytes() - runs[0][2].wire_bytes()
        print(f"A start and a stop take {start_and_stop / 1e6:.2f} MB, which every row has once a day.")
        print(f"Raw data: {RAW_BYTES_PER_S * 86_400 / 1e9:.1f} GB a day. Run for {seconds / 60:g} minutes.\n")
        print("| machine | changes | summaries | MB a day | times less than raw (1,000 needed) |")
        print("| --- | --- | --- | --- | --- |")
        for title, _, tap, edge in runs:
            changes, summaries = (
                edge.metric(f'reports_total{{kind="{kind}"}}') for kind in ("change", "summary")
            )
            assert edge.metric("backlog") <= 1
            per_s = tap.wire_bytes() / seconds + start_and_stop / 86_400
            aim(f"{title}: 1,000 times less than raw", RAW_BYTES_PER_S / per_s >= 1000)
            print(
                f"| {title} | {changes:.0f} | {summaries:.0f} | {per_s * 86_400 / 1e6:.1f} "
                f"| {RAW_BYTES_PER_S / per_s:,.0f} |"
            )


if __name__ == "__main__":
    main()
    finish()
