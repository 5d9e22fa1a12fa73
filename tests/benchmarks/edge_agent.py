"""The whole agent, from binary HTTP push to outbox: its rate on one core, and one machine's cost.

python -m tests.benchmarks.edge_agent [HOURS OF SOAK]
"""

import sys
import time
from dataclasses import replace
from datetime import UTC, datetime, timedelta

import numpy as np
import psutil

from rotorwatch.formats.packed import pack
from rotorwatch_edge.agent import TEND_EVERY_S
from tests.benchmarks import baseline
from tests.benchmarks.aims import aim, finish
from tests.benchmarks.edge_load import CAPTURE_S, POINTS, POOL, in_real_time, loaded_edge, pool
from tests.edge.agent_rig import Receiver
from tests.servers.processes import Mosquitto

MACHINES = 400
NEEDED_PER_S = MACHINES * POINTS / CAPTURE_S
ROUNDS = 12


def baseline_rate():
    model, waveforms = baseline.paper_size_model(), np.random.default_rng(0).random((5120, 1024), np.float32)
    baseline.classify(model, waveforms[:512])
    started = time.process_time()
    baseline.classify(model, waveforms)
    return len(waveforms) / (time.process_time() - started)


def push_rounds(edge, captures, per_request, rounds):
    """Every machine sends one capture a round, stamped as it would be in real time."""
    start = datetime.now(UTC) - timedelta(hours=1)
    for number in rounds:
        capture, measured_at = captures[number % POOL], start + timedelta(seconds=number * CAPTURE_S)
        for first in range(0, MACHINES, per_request):
            names = [f"K-{index}" for index in range(first, first + per_request)]
            edge.push(
                pack(replace(capture, machine=name, measured_at=measured_at) for name in names), per_request
            )
    edge.catch_up()


def rate_rows(broker, paired, cases):
    with loaded_edge(broker, machines=MACHINES, paired=paired) as edge:
        for thread in edge.process.threads():
            psutil.Process(thread.id).cpu_affinity(edge.process.cpu_affinity()[-1:])
        done = 0
        for title, fault, per_request, rounds in cases:
            captures, settling = pool(paired, fault), 22 if fault else 4
            push_rounds(
                edge, captures, 50, range(done, done := done + settling)
            )  # past any change and its recording
            cpu_s, started = edge.cpu_s(), time.monotonic()
            push_rounds(edge, captures, per_request, range(done, done := done + rounds))
            count = rounds * MACHINES * POINTS
            rate, wall_rate = count / (edge.cpu_s() - cpu_s), count / (time.monotonic() - started)
            print(
                f"| {title} | {rate:,.0f} | {wall_rate:,.0f} | {rate / NEEDED_PER_S:.1f} "
                f"| {rate / baseline_rate():.1f} | {edge.megabytes():.0f} |",
                flush=True,
            )
            aim(f"{title}: {MACHINES} machines on one core", rate >= NEEDED_PER_S)


def one_machine(broker, soak_hours):
    healthy, whirling = pool(True), pool(True, "oil_whirl")
    with loaded_edge(broker) as edge:
        sizes, count = [], int(soak_hours * 3600 / CAPTURE_S) // 40 * 40
        start = datetime.now(UTC) - timedelta(hours=soak_hours)
        for title, captures in (("healthy", healthy), ("oil whirl on every point", whirling)):
            cpu_s, started = edge.cpu_s(), time.monotonic()
            for number in in_real_time(10):
                edge.push(pack([captures[number % POOL]]), 1)
            share = (edge.cpu_s() - cpu_s) / (time.monotonic() - started)
            print(f"| real time, {title} | {share:.1%} | {edge.megabytes():.0f} |", flush=True)
            aim(
                f"one machine, {title}: under 3 % of a core and 150 MB",
                share < 0.03 and edge.megabytes() < 150,
            )
        for first in range(0, count, 10):
            captures = whirling if first * CAPTURE_S % 1800 < 120 else healthy
            times = {n: start + timedelta(seconds=n * CAPTURE_S) for n in range(first, first + 10)}
            edge.push(pack(replace(captures[n % POOL], measured_at=at) for n, at in times.items()), 10)
            if first % 500 == 0 or (first + 10) % (count // 4) == 0:
                edge.catch_up()  # a soak, not a flood
            if (first + 10) % (count // 4) == 0:
                time.sleep(TEND_EVERY_S + 1)  # back to one machine's pace, which has no queue
                sizes.append(f"{edge.megabytes():.0f}")
                aim("the soak: under 150 MB", edge.megabytes() < 150)
        if sizes:
            print(f"| {soak_hours:g} h of captures, sped up, after each quarter | | {', '.join(sizes)} |")


def main():
    with Mosquitto() as server, Receiver(server.url):
        broker = {"url": server.url}
        print(f"{MACHINES} machines make {NEEDED_PER_S:,.0f} waveforms/s.\n")
        print(
            "| load | waveforms a CPU second | a wall second | x needed | x FFT and paper-size network | MB |"
        )
        print("| --- | --- | --- | --- | --- | --- |")
        single = [
            ("single probes, 50 captures a request", None, 50, ROUNDS),
            ("single probes, one capture a request", None, 1, ROUNDS // 4),
            ("single probes, oil whirl on every point", "oil_whirl", 50, ROUNDS // 2),
        ]
        rate_rows(broker, False, single)
        rate_rows(broker, True, [("X/Y pairs, 50 captures a request", None, 50, ROUNDS)])
        print("\n| one machine of six pairs | of a core (under 3 %) | MB (under 150) |\n| --- | --- | --- |")
        one_machine(broker, float(sys.argv[1]) if sys.argv[1:] else 0.0)


if __name__ == "__main__":
    main()
    finish()
