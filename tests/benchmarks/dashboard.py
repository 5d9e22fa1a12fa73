"""How long the dashboard's pages take in Chromium with 200 machines, beside the same pages with 20.

python -m tests.benchmarks.dashboard
"""

import random
import shutil
import statistics
import tempfile
import time
from contextlib import contextmanager

from rotorwatch.simulation.demo_plant import GEARED_TRAIN
from rotorwatch.verdicts.reading import Vector
from rotorwatch_training.experiments.tables import markdown_table
from tests.benchmarks.aims import aim, finish
from tests.cloud.dashboard.browser import Site, chromium
from tests.cloud.rig import DAY, HOUR, Edge, Rig, new_token, verdict

REPEATS = 3
MACHINES_AN_EDGE = 20
FAULTS = ("oil_whirl", "imbalance", "misalignment", "rub", "surge", "looseness")
CHARTS_DRAWN = "[...document.querySelectorAll('.chart')].filter((c) => c.querySelector('.main-svg'))"
PAGES = {
    "fleet": ("fleet", "document.querySelector('.tiles')"),
    "alert queue, with one open": ("alerts/1", "document.querySelector('.trail')"),
    "edges": ("edges", "document.querySelector('[aria-label=Edge]')"),
    "users": ("users", "document.querySelector('h1')?.textContent == 'Users'"),
    "machine, with its charts": ("machines/1", f"{CHARTS_DRAWN}.length >= 5"),
}
VISIT = """async (place) => {
  const frame = () => new Promise(requestAnimationFrame);
  const started = performance.now();
  location.hash = `#/${place}`;
  do await frame(); while (!(%s));
  await frame();
  return performance.now() - started;
}"""


def _verdicts(number, growth=1.0):
    """One machine in eight has a fault, and a few are stopped or have a bad sensor."""
    dice = random.Random(number)
    if number % 8 == 0:
        grade = 4 if number == 0 else dice.choice((1, 1, 1, 2, 2, 3))
        level = 20 + growth * (4, 15, 35, 52)[grade - 1] * dice.uniform(1, 1.1)
        return [verdict("VT-105X", FAULTS[number // 8 % 6], grade, level=level, two_x=Vector(3.0, 100.0))]
    if number % 23 == 0:
        return [verdict(point.name, "stopped", rpm=0.0) for point in GEARED_TRAIN.points]
    return [verdict("VT-101X", "bad_signal" if number % 61 == 0 else "healthy", level=dice.uniform(20, 24))]


@contextmanager
def plant_of(count):
    """Synthetic 14-point trains. The first has a month of history, and its fault grows over the last week."""
    with tempfile.TemporaryDirectory() as folder, Rig(data_dir=folder) as rig:
        rig.now = time.time()
        for first in range(0, count, MACHINES_AN_EDGE):
            numbers = range(first, min(first + MACHINES_AN_EDGE, count))
            trains = tuple(GEARED_TRAIN.model_copy(update={"name": f"K-{101 + n}"}) for n in numbers)
            edge = Edge(f"house-{first // MACHINES_AN_EDGE + 1}", trains, ("North", "South")[first >= 100])
            reports = [
                edge.report(rig.now - hours * HOUR, *_verdicts(0, 1 - hours / 168) if hours < 168 else ())
                for hours in range(30 * DAY // HOUR if first == 0 else 0, 0, -1)
            ]
            reports += [
                edge.report(rig.now - ago_s, *_verdicts(number), machine=train.name)
                for number, train in zip(numbers, trains, strict=True)
                for ago_s in (60, 0)
            ]
            rig.deliver(edge.status(rig.now), edge.manifest(rig.now), edge=edge)
            for start in range(0, len(reports), 50):  # ingest takes only so much from one edge at a time
                batch = reports[start : start + 50]
                assert len(rig.deliver(*batch, edge=edge).stored) == len(batch)
        rig.settle()
        yield rig


def _measure(browser, count):
    with plant_of(count) as rig, Site(rig.cloud) as site, browser.new_context() as context:
        page, times = context.new_page(), {}
        page.goto(site.url)  # so that the server has answered once
        page.goto(f"{site.url}/#token={new_token(rig.cloud)}")
        page.locator(".tiles").wait_for()
        page.reload()
        page.locator(".tiles").wait_for()
        times["reloading the fleet page"] = page.evaluate("performance.now()")
        place, drawn = PAGES["machine, with its charts"]
        times["the first charts, asked for at once"] = page.evaluate(VISIT % drawn, place)
        page.goto(f"{site.url}/#/fleet")
        page.reload()
        page.wait_for_function("() => window.Plotly !== undefined")
        times["the first charts, after plotly's preload"] = page.evaluate(VISIT % drawn, place)
        for name, (place, shown) in PAGES.items():
            samples = []
            for _ in range(REPEATS):
                page.evaluate(VISIT % "document.querySelector('[aria-label=Routes]')", "notifications")
                samples.append(page.evaluate(VISIT % shown, place))
            times[name] = statistics.median(samples)
        return times


def main():
    with chromium(shutil.which("chromium")) as browser:
        small, large = _measure(browser, 20), _measure(browser, 200)
    rows = [[name, f"{small[name]:.0f}", f"{large[name]:.0f}"] for name in small]
    print(markdown_table(["from click to drawn, ms", "20 machines", "200 machines"], rows))
    for name in PAGES:
        aim(f"{name}: drawn within a second", large[name] < 1000)
    finish()


if __name__ == "__main__":
    main()
