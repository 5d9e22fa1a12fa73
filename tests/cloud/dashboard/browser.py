"""Chromium, kept off the network, and the API served over a rig's database."""

import threading
from contextlib import contextmanager

from playwright.sync_api import sync_playwright

from rotorwatch_cloud.api.app import create_app
from rotorwatch_cloud.api.server import ApiServer
from tests.cloud.rig import Edge
from tests.servers.processes import wait_until

FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]


@contextmanager
def chromium(path):
    with (
        sync_playwright() as playwright,
        playwright.chromium.launch(executable_path=path, args=FLAGS) as browser,
    ):
        yield browser


class Site:
    """The API alone. It can be stopped, and started again on the same port."""

    def __init__(self, cloud):
        self._cloud, self._port = cloud, 0

    def start(self):
        self._stop = threading.Event()
        app = create_app(self._cloud, lambda: True, lambda: True, self._stop)
        server = ApiServer(app, self._cloud.settings.model_copy(update={"port": self._port}))
        self.url, self._port = server.url, int(server.url.rpartition(":")[2])
        self._thread = threading.Thread(target=server.run_until, args=(self._stop,), daemon=True)
        self._thread.start()
        wait_until(lambda: server.started)
        return self

    def stop(self, *_):
        self._stop.set()
        self._thread.join()

    __enter__, __exit__ = start, stop


def sign_in(page, site, token, place="fleet"):
    """By a link, as the demo prints it."""
    page.goto(f"{site.url}/#token={token}")
    page.get_by_role("navigation").wait_for()
    page.goto(f"{site.url}/#/{place}")


def region(page, name):
    return page.get_by_role("region", name=name, exact=True)


def press(within, name):
    within.get_by_role("button", name=name, exact=True).click()


def fill_in(page, verb, **fields):
    """Fill in the open dialog by the names of its fields, and submit it."""
    dialog = page.get_by_role("dialog")
    for name, value in fields.items():
        control = dialog.locator(f"[name={name}]")
        if control.evaluate("control => control.tagName") == "SELECT":
            control.select_option(label=value)
        else:
            control.fill(value)
    press(dialog, verb)


def start(plant, *machines):
    """An edge comes online, and reports two healthy minutes."""
    plant.edge = Edge(machines=machines)
    plant.send(plant.edge.status(plant.now), plant.edge.manifest(plant.now))
    plant.run(2)


def poll(page):
    """Instead of waiting for the next."""
    page.evaluate("dispatchEvent(new Event('online'))")


def drawn(within, kind):
    chart = within.locator(f".chart.{kind}")
    chart.locator(".main-svg").first.wait_for()
    return chart


def trace(chart, name):
    return chart.evaluate("(chart, name) => chart.data.find((trace) => trace.name === name)", name)


def x_range(chart):
    return chart.evaluate("chart => chart.layout.xaxis.range")


def plot_area(chart):
    chart.scroll_into_view_if_needed()
    return chart.locator(".nsewdrag").first.bounding_box()


def zoom(chart, left, right):
    """Drag between two shares of the chart's width."""
    box, mouse = plot_area(chart), chart.page.mouse
    mouse.move(box["x"] + left * box["width"], box["y"] + box["height"] / 2)
    mouse.down()
    mouse.move(box["x"] + right * box["width"], box["y"] + box["height"] / 2, steps=3)
    mouse.up()


def double_click(chart):
    box = plot_area(chart)
    chart.page.mouse.dblclick(box["x"] + 9, box["y"] + 9, delay=20)
