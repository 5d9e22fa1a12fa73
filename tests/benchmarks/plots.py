"""From a click on an alert to its plots, in Chromium against Postgres, for small records and large ones.

python -m tests.benchmarks.plots
"""

import shutil
import statistics
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import psutil

from rotorwatch_training.experiments.tables import markdown_table
from tests.analyst import machine
from tests.benchmarks.aims import aim, finish
from tests.benchmarks.dashboard import VISIT
from tests.cloud.dashboard.browser import Site, chromium, sign_in
from tests.cloud.rig import HOUR, Rig, new_token
from tests.servers.processes import Postgres
from tests.servers.receivers import serving_webhook

REPEATS = 3
AIM_MS = 1000
PLOTS = {"spectrum": "spectrum", "orbit": "orbit", "coast-down": "bode"}


def _cpu_ms():
    """Of the API, Postgres and the browser together."""
    total, own = 0.0, psutil.Process()
    for process in (own, *own.children(recursive=True)):
        with suppress(psutil.NoSuchProcess):
            total += sum(process.cpu_times()[:4])
    return 1000 * total


def _visit(page, site, kind):
    page.goto(f"{site.url}/#/alerts")
    page.reload()  # so that nothing is remembered
    page.wait_for_function("() => window.Plotly !== undefined")
    before = _cpu_ms()
    wall_ms = page.evaluate(VISIT % f"document.querySelector('.chart.{kind} .main-svg')", "alerts/1")
    return wall_ms, _cpu_ms() - before


def _measure(browser, postgres, revolutions):
    with (
        tempfile.TemporaryDirectory() as folder,
        Rig(database_url=postgres.new_database()) as rig,
        Site(rig.cloud) as site,
        serving_webhook() as webhook,
    ):
        rig.now, shape = time.time() - HOUR, {"revolutions": revolutions}
        watched = machine.Watched(rig, Path(folder), webhook, site.url)
        watched.run(14, **shape)
        watched.run(20, lines=[(0.4375, 16.0)], **shape)
        watched.sweep(machine.RATED, 0, 200)
        started, before = time.perf_counter(), _cpu_ms()
        watched.pipeline.sharing.share()
        sent = f"{1000 * (time.perf_counter() - started):.0f} ({_cpu_ms() - before:.0f})"
        with browser.new_context() as context:
            page, times = context.new_page(), {"(sending and storing the snapshots)": sent}
            sign_in(page, site, new_token(rig.cloud, "viewer"), "alerts")
            for name, kind in PLOTS.items():
                wall_ms, cpu_ms = zip(*(_visit(page, site, kind) for _ in range(REPEATS)), strict=True)
                times[name] = f"{statistics.median(wall_ms):.0f} ({statistics.median(cpu_ms):.0f})"
                met = statistics.median(wall_ms) < AIM_MS
                aim(f"the {name} of {revolutions} revolutions within {AIM_MS} ms", met)
            return times


def main():
    with chromium(shutil.which("chromium")) as browser, Postgres(fsync="off") as postgres:
        small, large = (_measure(browser, postgres.start(), revolutions) for revolutions in (128, 1280))
    rows = [[name, small[name], large[name]] for name in small]
    print(
        markdown_table(
            ["from the alert's click to drawn, ms (CPU ms)", "4,096 samples", "40,960 samples"], rows
        )
    )
    finish()


if __name__ == "__main__":
    main()
